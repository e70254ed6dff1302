#!/usr/bin/env bash
# Runs the samples of every page, or of those named.
. "$(dirname "$0")/python.sh"

build_release declops
use_python dev
use_package
[ $# -gt 0 ] || set -- --expect-samples README.md docs/*.md
python scripts/run_samples.py build/release "$@"
