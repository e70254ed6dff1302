#!/usr/bin/env bash
# ./dev test [c|python] [ARGS]
. "$(dirname "$0")/python.sh"

part=${1:-all}
[[ $part =~ ^(c|python)$ || $# = 0 ]] || fail "usage: ./dev test [c|python] [ARGS]"

if [ "$part" != python ]; then
  build_release all
  run_suite release "${@:2}"
fi
if [ "$part" != c ]; then
  use_python dev
  use_package
  python -m pytest "${@:2}"
fi
