#!/usr/bin/env bash
# Runs the default suites with a process for each op, several at a time, so that a kernel's fault
# costs only its own op's results. Each log goes to the folder LOGS.
#
#   tests/side_by_side.sh PROGRAM LOGS [CHECKER...]
#
# With a checker, such as `compute-sanitizer --error-exitcode 1`, it runs under that only `paths`
# and the first samples to reach each path, going by the ledger that a plain run left in LOGS.
set -uo pipefail

program=${1:?the path of declops_tests}
logs=${2:?a folder for the logs}
checker=("${@:3}")
jobs=${DECLOPS_TEST_JOBS:-$(nproc)}
export DECLOPS_TEST_LEDGER=$logs/ledger
read -ra suites < <("$program" --help 2>&1 | sed -n 's/^default suites: //p')
read -ra ops < <("$program" --help 2>&1 | sed -n 's/^ops: //p')
ops+=(other)
[[ -n ${DECLOPS_TEST_OP:-} ]] && IFS=, read -ra ops <<<"$DECLOPS_TEST_OP"

mkdir -p "$logs"
if ((${#checker[@]} > 0)); then
  export DECLOPS_TEST_PER_PATH=${DECLOPS_TEST_PER_PATH:-2}
  suites=(paths samples)
  logs=$(mktemp -d "$logs/checked.XXXX")
else
  : >"$DECLOPS_TEST_LEDGER"
  read -ra suites < <(printf '%s\n' "${suites[@]}" | grep -vx -e far -e coverage | xargs)
fi

# run NAME OPS SUITE...
run() {
  local start=$SECONDS status=0
  DECLOPS_TEST_OP=$2 "${checker[@]}" "$program" "${@:3}" >"$logs/$1.log" 2>&1 || status=$?
  ((status == 77)) && status=0
  echo "$1: $(grep ' skipped$' "$logs/$1.log" || echo 'did not finish'), in $((SECONDS - start)) s"
  ((status == 0)) || echo "$1" >>"$logs/failed"
}

rm -f "$logs"/*.log "$logs/failed"
# One process takes all of `far`, which holds 17 GiB of a GPU.
run far "${DECLOPS_TEST_OP:-}" far &
for op in "${ops[@]}"; do
  [[ $op == other && ${#checker[@]} -gt 0 ]] && continue
  while (($(jobs -rp | wc -l) >= jobs)); do wait -n; done
  run "$op" "$op" "${suites[@]}" &
done
wait
if ((${#checker[@]} == 0)) && [[ -z ${DECLOPS_TEST_OP:-} ]]; then
  run coverage "" coverage
  grep '^runs of' "$logs/coverage.log"
fi

if [[ -f $logs/failed ]]; then
  while read -r name; do
    printf '\n== %s\n' "$logs/$name.log"
    grep -v -e ' 0 failed' -e '^skipped' "$logs/$name.log" | head -n 12
  done <"$logs/failed"
  echo "failed: $(xargs <"$logs/failed")"
fi
# A run in which all is skipped, as with no GPU in sight, proves nothing and fails.
awk '/^[0-9]+ passed, / { p += $1; f += $3; s += $5 }
  END { printf "%d passed, %d failed, %d skipped\n", p, f, s; exit p == 0 }' "$logs"/*.log &&
  [[ ! -f $logs/failed ]]
