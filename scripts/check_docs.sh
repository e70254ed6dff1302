#!/usr/bin/env bash
# Checks that docs/ops.md is current, and runs the samples of every page, or of those named.
. "$(dirname "$0")/python.sh"

build_release declops describe_ops
build/release/scripts/describe_ops reference | diff docs/ops.md - ||
  fail "docs/ops.md is out of date; run ./dev refresh docs"

use_python dev
use_package
[ $# -gt 0 ] || set -- --expect-samples README.md docs/*.md
python scripts/run_samples.py build/release "$@"
