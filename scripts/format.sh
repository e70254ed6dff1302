#!/usr/bin/env bash
# ./dev format
. "$(dirname "$0")/python.sh"

need git clang-format
use_python lint
sources '*.c' '*.h' '*.cu' '*.cuh' '*.inc' | xargs clang-format -i
ruff check --quiet --fix-only
ruff format --quiet
