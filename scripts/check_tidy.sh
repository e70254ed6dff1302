#!/usr/bin/env bash
# Runs clang-tidy on every C file, or on those named.
. "$(dirname "$0")/python.sh"

need git clang-tidy libomp-dev
files=("$@")
[ $# -gt 0 ] || mapfile -t files < <(sources '*.c')
configure_cpu
if [[ " ${files[*]}" == *" bindings/"* ]]; then
  use_python build
  build_wheel
fi

# For a file that a build leaves out, clang-tidy borrows the flags of its nearest neighbour.
flags=(-Wno-ignored-optimization-argument -Wno-unused-command-line-argument -fno-caret-diagnostics)
if nvcc=$(command -v nvcc); then flags+=("-isystem$(dirname "$nvcc")/../include"); fi

for file in "${files[@]}"; do
  # The bindings need the headers of Python and ONNX Runtime.
  [[ $file == bindings/* ]] && folder=python || folder=cpu
  echo "-p build/$folder $file"
done | xargs -L 1 -P "$jobs" clang-tidy --quiet "${flags[@]/#/--extra-arg=}"
say "clang-tidy passed ${#files[@]} files"
