#!/usr/bin/env bash
# ./dev bench [cpu|cuda] [FILTER]
. "$(dirname "$0")/python.sh"

use_python dev
use_package
build_release tiny_call

device=()
rest=("$@")
if [[ ${1:-} =~ ^(cpu|cuda)$ ]]; then
  device=("$1")
  rest=("${@:2}")
fi
# The C benchmark is part of a full run, and is all that the filter tiny_call selects.
if [ "${rest[*]}" != tiny_call ]; then python -m bench "$@"; fi
if [[ ${#rest[@]} = 0 || ${rest[*]} = tiny* ]]; then
  build/release/bench/tiny_call "${device[@]}"
fi
