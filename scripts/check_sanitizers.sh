#!/usr/bin/env bash
# Runs the C suite under ASan and UBSan, and its threaded cases under ThreadSanitizer. These are
# also the builds that hold the code to clang's warnings.
. "$(dirname "$0")/common.sh"

export DECLOPS_TEST_PERCENT=${DECLOPS_TEST_PERCENT:-30}

build_asan all
run_suite asan

# ThreadSanitizer cannot see the locks inside an OpenMP runtime.
configure_sanitized tsan -fsanitize=thread -DDECLOPS_OPENMP=OFF -DDECLOPS_EXAMPLES=OFF
compile tsan
run_suite tsan -L threads
