#!/usr/bin/env bash
# Checks the shared library with and without CUDA: what it exports, what it needs, its size, and
# that its calls point down the layers.
. "$(dirname "$0")/common.sh"

need binutils python3
make_scratch
# The limit on the size is for one architecture.
export CUDAARCHS=${CUDAARCHS:-90}
DECLOPS_CUDA=ON build_release declops byte_pairs
build_cpu declops declops_static

# check NAME LIMIT_IN_MEGABYTES
check() {
  local library=build/$1/libdeclops.so bytes
  exported_symbols "$library" | diff abi/symbols.txt - ||
    fail "$library does not export exactly abi/symbols.txt"
  readelf --dynamic "$library" >"$scratch/dynamic"
  if grep 'NEEDED.*libcu' "$scratch/dynamic"; then
    fail "$library would not load without CUDA installed"
  fi
  python3 scripts/check_layers.py symbols "build/$1/CMakeFiles/declops_objects.dir"
  strip -o "$scratch/stripped" "$library"
  bytes=$(stat -c %s "$scratch/stripped")
  say "$library is $bytes bytes when stripped; the limit is $2 MB"
  [ "$bytes" -lt $(($2 * 1000000)) ] || fail "$library is too large"
}
check cpu 3
check release 15

nm --extern-only --defined-only --format=just-symbols build/cpu/libdeclops.a >"$scratch/names"
if grep -v -e '^dop_' -e '^$' -e ':$' "$scratch/names"; then
  fail "these names in the static library could clash with a program's own"
fi

grep -q nv_fatbin <(readelf --sections build/release/libdeclops.so) ||
  fail "the CUDA build holds no kernels"
CUDA_VISIBLE_DEVICES='' build/release/examples/byte_pairs dev >"$scratch/demo"
grep '^cpu' "$scratch/demo"
say "The CUDA build loads and runs with no GPU"
