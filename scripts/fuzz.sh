#!/usr/bin/env bash
# ./dev fuzz [SECONDS] [TARGET]. With --seeded for SECONDS, it is CI's short, repeatable run.
. "$(dirname "$0")/common.sh"

length=${1:-600}
[[ $length =~ ^([1-9][0-9]*|--seeded)$ ]] || fail "usage: ./dev fuzz [SECONDS] [TARGET]"
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(shape_info context)

configure_sanitized fuzz address,undefined,fuzzer-no-link \
  -DDECLOPS_FUZZERS=ON -DDECLOPS_OPENMP=OFF
compile fuzz "${targets[@]/#/fuzz_}"

for target in "${targets[@]}"; do
  say "Fuzzing $target"
  fuzzer=("build/fuzz/tests/fuzz/fuzz_$target" -timeout=20 -max_len=1024 -len_control=0
    "-artifact_prefix=build/fuzz/$target-")
  if [ "$length" = --seeded ]; then
    quietly "${fuzzer[@]}" -seed=1 -runs=30000
  else
    mkdir -p "build/fuzz/corpus/$target"
    "${fuzzer[@]}" "-max_total_time=$length" "build/fuzz/corpus/$target"
  fi
done
