#!/usr/bin/env bash
# Compares the C ABI, the macros and the op schemas with those of the last release. A break fails,
# and an addition does not. Then runs that release's programs, built against its headers, on today's
# library.
. "$(dirname "$0")/abi.sh"

last_release=60b13d5

need python3 git
if ! git cat-file -e "$last_release^{commit}" 2>/dev/null; then
  say "This clone lacks the release $last_release, so the baselines in abi/ stand in for it"
  last_release=HEAD
fi
make_scratch
old=$scratch/released
mkdir "$scratch/new" "$old"
git archive "$last_release" abi examples include tests/install | tar -x -C "$old"
dump_interface "$scratch/new"

broken=0
# keeps_lines OLD NEW
keeps_lines() {
  LC_ALL=C comm --check-order -23 "$1" "$2" >"$scratch/gone"
  sed 's/^/no longer so: /' "$scratch/gone"
  [ ! -s "$scratch/gone" ] || broken=1
}

python3 scripts/trim_growth.py "$old/abi/library.abi" "$scratch/new/library.abi" >"$scratch/trimmed"
abidiff --no-added-syms "$old/abi/library.abi" "$scratch/trimmed" || broken=1
members "$old/abi/library.abi" >"$scratch/old_members"
members "$scratch/new/library.abi" >"$scratch/new_members"
keeps_lines "$scratch/old_members" "$scratch/new_members"
for list in symbols constants ops; do
  keeps_lines "$old/abi/$list.txt" "$scratch/new/$list.txt"
done
[ $broken = 0 ] || fail "this breaks programs that were written for the last release"

# link_old OUTPUT ARGUMENT...
link_old() {
  gcc -O1 -I"$old/include" -o "$scratch/$1" "${@:2}" -L"$root/build/cpu" -ldeclops -lm \
    -Wl,-rpath,"$root/build/cpu"
}
link_old op.so -shared -fPIC "$old/examples/leaky_relu.c"
link_old user "$old/tests/install/user.c"
link_old executor "$old"/examples/{executor,leaky_relu}.c
link_old byte_pairs "$old"/examples/{byte_pairs,arrays}.c
quietly "$scratch/user" "$scratch/op.so"
quietly "$scratch/executor"
quietly "$old/examples/test_byte_pairs.sh" "$scratch/byte_pairs"
say "Nothing in the interface is broken, and the programs of $last_release run"
