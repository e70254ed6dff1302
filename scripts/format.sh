#!/usr/bin/env bash
# ./dev format
. "$(dirname "$0")/python.sh"

need git clang-format
use_python lint
c_sources | xargs clang-format -i
ruff check --quiet --fix-only
ruff format --quiet
