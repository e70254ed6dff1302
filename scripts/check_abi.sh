#!/usr/bin/env bash
# Compares the C ABI, the macros and the op schemas with the baselines in abi/. A break fails, and
# an addition does not.
. "$(dirname "$0")/abi.sh"

need python3
make_scratch
mkdir "$scratch/new"
dump_interface "$scratch/new"

broken=0
# keeps_lines OLD NEW
keeps_lines() {
  LC_ALL=C comm --check-order -23 "$1" "$2" >"$scratch/gone"
  sed 's/^/no longer so: /' "$scratch/gone"
  [ ! -s "$scratch/gone" ] || broken=1
}
# abidiff takes a renamed field for harmless, but a caller's source would no longer compile.
fields() {
  awk -F "'" '/<class-decl / { type = $2 } /<var-decl / { print type " has the field " $2 }' "$1" |
    LC_ALL=C sort -u
}

python3 scripts/trim_growth.py abi/library.abi "$scratch/new/library.abi" >"$scratch/trimmed"
abidiff --no-added-syms abi/library.abi "$scratch/trimmed" || broken=1
fields abi/library.abi >"$scratch/old_fields"
fields "$scratch/new/library.abi" >"$scratch/new_fields"
keeps_lines "$scratch/old_fields" "$scratch/new_fields"
for list in symbols constants ops; do keeps_lines "abi/$list.txt" "$scratch/new/$list.txt"; done
[ $broken = 0 ] || fail "this breaks programs that were written for the last release"
diff -rq abi "$scratch/new" >/dev/null ||
  say "The interface has grown. ./dev refresh abi makes the additions part of the promise."
say "Nothing in the interface is broken"
