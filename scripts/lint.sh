#!/usr/bin/env bash
# ./dev lint: the quick checks of the source, each of which runs even if another fails.
# clang-tidy is in check_tidy.sh.
. "$(dirname "$0")/python.sh"

need git clang-format shellcheck
use_python dev
mapfile -t c_files < <(c_sources)
mapfile -t shell_files < <(sources '*.sh' dev .ci/run)

failed=()
run() {
  say "$1"
  "${@:2}" || failed+=("$1")
}
run clang-format clang-format --dry-run --Werror "${c_files[@]}"
run layers python scripts/check_layers.py includes "${c_files[@]}"
run shellcheck shellcheck --external-sources --source-path=SCRIPTDIR "${shell_files[@]}"
run "ruff check" ruff check
run "ruff format" ruff format --check
run mypy mypy --strict
[ ${#failed[@]} = 0 ] || fail "faults were found by: ${failed[*]}"
