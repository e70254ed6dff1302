#!/usr/bin/env bash
# ./dev slow
. "$(dirname "$0")/common.sh"

build_release all
ctest --test-dir build/release --verbose --no-tests=error -C slow -L slow "$@"
