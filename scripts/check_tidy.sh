#!/usr/bin/env bash
# Runs clang-tidy on every C file, or on those named.
. "$(dirname "$0")/python.sh"

need git clang-tidy libomp-dev
use_python build
build_wheel
configure cpu -DDECLOPS_CUDA=OFF
files=("$@")
[ $# -gt 0 ] || mapfile -t files < <(sources '*.c')

# The bindings need the headers of Python and ONNX Runtime. For a file that a build leaves out,
# clang-tidy borrows the flags of its nearest neighbour.
for file in "${files[@]}"; do
  if [[ $file == bindings/* ]]; then echo "-p build/python $file"; else echo "-p build/cpu $file"; fi
done | xargs -L 1 -P "$jobs" clang-tidy --quiet --extra-arg=-fno-caret-diagnostics \
  --extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Wno-unused-command-line-argument
say "clang-tidy passed ${#files[@]} files"
