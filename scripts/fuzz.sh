#!/usr/bin/env bash
# ./dev fuzz [SECONDS] [TARGET]. With --seeded for SECONDS, it is CI's short, repeatable run.
. "$(dirname "$0")/common.sh"

length=${1:-600}
[[ $length =~ ^([1-9][0-9]*|--seeded)$ ]] || fail "usage: ./dev fuzz [SECONDS] [TARGET]"
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(shape_info context)

build_asan "${targets[@]/#/fuzz_}"

for target in "${targets[@]}"; do
  say "Fuzzing $target"
  mkdir -p "build/fuzz/$target"
  # A shapeInfo buffer can be long. For calls, mutations do more in a short input.
  [ "$target" = context ] && bytes=256 || bytes=1024
  # The entropic schedule spends, on every input, time that grows with the number of rare features.
  # The library has tens of thousands, so that soon takes most of a run.
  fuzzer=("build/asan/tests/fuzz/fuzz_$target" -timeout=20 "-max_len=$bytes" -len_control=0
    -use_cmp=0 -entropic=0 "-artifact_prefix=build/fuzz/$target-")
  if [ "$length" = --seeded ]; then
    "${fuzzer[@]}" -seed=1 -runs=30000 -verbosity=0 -print_funcs=0 -print_final_stats=1
  else
    "${fuzzer[@]}" "-max_total_time=$length" "build/fuzz/$target"
  fi
done
