#!/usr/bin/env bash
# Compares the C ABI, the macros and the op schemas with the baselines in abi/. A break fails, and
# an addition does not.
. "$(dirname "$0")/abi.sh"

make_scratch
dump_interface "$scratch"

broken=0
abidiff --no-added-syms --suppressions abi/may_grow.suppr abi/library.abi "$scratch/library.abi" ||
  broken=1
for list in symbols constants ops; do
  if LC_ALL=C comm -23 "abi/$list.txt" "$scratch/$list.txt" | sed 's/^/no longer so: /' | grep .; then
    broken=1
  fi
done
[ $broken = 0 ] || fail "this breaks programs that were written for the last release"
diff -rq -x '*.suppr' abi "$scratch" >/dev/null ||
  say "The interface has grown. ./dev refresh abi makes the additions part of the promise."
say "Nothing in the interface is broken"
