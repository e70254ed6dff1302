#!/usr/bin/env bash
# ./dev wheel
. "$(dirname "$0")/python.sh"

[ $# = 0 ] || fail "usage: ./dev wheel"
use_python build
build_wheel
mkdir -p dist
cp build/wheel/*.whl dist/
echo "dist/$(basename build/wheel/*.whl)"
