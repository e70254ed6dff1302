#!/usr/bin/env bash
# ./dev lint: the quick checks of the source, each of which runs even if another fails.
# clang-tidy is in check_tidy.sh.
. "$(dirname "$0")/python.sh"

need git clang-format shellcheck
use_python dev
mapfile -t c_files < <(c_sources)
mapfile -t shell_files < <(sources '*.sh' dev .ci/run)

# A kernel may be started while the one before it runs, and would race with it if it did not wait.
kernels_await() {
  local file
  for file in $(sources 'loops/cuda/*.cu' 'loops/cuda/*.cuh'); do
    [ "$(grep -c __global__ "$file")" = "$(grep -c 'await_previous_kernel();' "$file")" ] ||
      { say "a kernel in $file does not call await_previous_kernel" && return 1; }
  done
}

failed=()
run() {
  say "$1"
  "${@:2}" || failed+=("$1")
}
run clang-format clang-format --dry-run --Werror "${c_files[@]}"
run layers python scripts/check_layers.py includes "${c_files[@]}"
run kernels kernels_await
run shellcheck shellcheck --external-sources --source-path=SCRIPTDIR "${shell_files[@]}"
run "ruff check" ruff check
run "ruff format" ruff format --check
run mypy mypy --strict
[ ${#failed[@]} = 0 ] || fail "faults were found by: ${failed[*]}"
