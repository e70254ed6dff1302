#!/usr/bin/env bash
# ./dev bench [cpu|cuda] [FILTER] [OPTION...], with the options of python -m bench
# ./dev bench jit|models [cpu|cuda] [FILTER] [OPTION...], with those of bench.jit or bench.models
. "$(dirname "$0")/python.sh"

use_python bench
use_package
if [[ ${1:-} =~ ^(jit|models)$ ]]; then exec python -m "bench.$1" "${@:2}"; fi
build_release tiny_call

device=()
baseline=
rest=()
arguments=("$@")
while [ $# -gt 0 ]; do
  case $1 in
    cpu | cuda) device=("$1") ;;
    --baseline) baseline=${2:?--baseline takes a folder} && shift ;;
    *) rest+=("$1") ;;
  esac
  shift
done
# The C benchmark is part of a full run, and is all that the filter tiny_call selects.
if [ "${rest[*]}" != tiny_call ]; then python -m bench "${arguments[@]}"; fi
if [[ ${#rest[@]} = 0 || ${rest[*]} = tiny* ]]; then
  build/release/bench/tiny_call "${device[@]}"
  if [ -n "$baseline" ]; then
    say "The baseline"
    LD_PRELOAD=$(realpath "$baseline"/declops/libdeclops.so.1) \
      build/release/bench/tiny_call "${device[@]}"
  fi
fi
