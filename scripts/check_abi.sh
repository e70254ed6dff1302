#!/usr/bin/env bash
# Compares the C ABI, the macros and the op schemas with the baselines in abi/. A break fails, and
# an addition does not.
. "$(dirname "$0")/abi.sh"

need python3
make_scratch
dump_interface "$scratch"

broken=0
python3 scripts/trim_growth.py abi/library.abi "$scratch/library.abi" >"$scratch/trimmed"
abidiff --no-added-syms abi/library.abi "$scratch/trimmed" || broken=1
for list in symbols constants ops; do
  LC_ALL=C comm --check-order -23 "abi/$list.txt" "$scratch/$list.txt" >"$scratch/gone"
  sed 's/^/no longer so: /' "$scratch/gone"
  [ ! -s "$scratch/gone" ] || broken=1
done
[ $broken = 0 ] || fail "this breaks programs that were written for the last release"
diff -rq -x trimmed -x gone abi "$scratch" >/dev/null ||
  say "The interface has grown. ./dev refresh abi makes the additions part of the promise."
say "Nothing in the interface is broken"
