#!/usr/bin/env bash
# ./dev wheel
. "$(dirname "$0")/python.sh"

[ $# = 0 ] || fail "usage: ./dev wheel"
use_python wheel
build_wheel
make_scratch
# This finds the oldest glibc that the wheel runs on, and tags it so. The OpenMP runtime stays the
# system's: a bundled one would run a second team of threads beside PyTorch's.
quietly auditwheel repair --exclude 'libgomp.so*' --exclude 'libomp.so*' --wheel-dir "$scratch" \
  build/wheel/*.whl
mkdir -p dist
cp "$scratch"/*.whl dist/
echo "dist/$(basename "$scratch"/*.whl)"
