#!/usr/bin/env bash
# test_byte_pairs.sh COMMAND... tries the demo on files whose answers are known.
set -euo pipefail
demo=("$@")
file=$(mktemp)
trap 'rm -f "$file"' EXIT

# expect LINE... runs the demo on $file.
expect() {
  local output line
  output=$("${demo[@]}" "$file")
  for line; do
    grep -qxF -- "$line" <<<"$output" || {
      printf 'expected the line\n%s\nin\n%s\n' "$line" "$output"
      exit 1
    }
  done
}

expect "pairs: 0" "distinct pairs: 0"

printf a >"$file"
expect "pairs: 0" "distinct pairs: 0"

printf abracadabra >"$file"
expect "pairs: 10" "distinct pairs: 7" \
  "  after 'a'   'b'  50.0%   'c'  25.0%   'd'  25.0%" "  after 'b'   'r' 100.0%" \
  "a draw from the model guesses the next byte 75.00% of the time (float sum 7.5)"

printf '\0\377\0\377\200\0' >"$file"
expect "distinct pairs: 4" "  after x00   xFF 100.0%" "  after xFF   x00  50.0%   x80  50.0%"

# Several chunks, one of which ends between the only x and the only y.
{
  head -c $((2 ** 20 - 1)) /dev/zero
  printf xyz
  head -c $((2 ** 20)) /dev/zero
} >"$file"
expect "pairs: $((2 ** 21 + 1))" "distinct pairs: 5" \
  "  after 'x'   'y' 100.0%" "  after 'y'   'z' 100.0%"

seq 200000 >"$file"
checksum() { OMP_NUM_THREADS=$1 "${demo[@]}" "$file" | grep -o 'checksum .*'; }
one_thread=$(checksum 1)
three_threads=$(checksum 3)
[ "$one_thread" = "$three_threads" ] || {
  echo "the checksum depends on the number of threads"
  exit 1
}

if "${demo[@]}" "$file.missing" 2>/dev/null; then
  echo "a missing file was accepted"
  exit 1
fi
