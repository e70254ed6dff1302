#!/usr/bin/env bash
# ./dev demo [FILE]
caller=$PWD
. "$(dirname "$0")/common.sh"

[ $# -le 1 ] || fail "usage: ./dev demo [FILE]"
file=${1:-$root/README.md}
(cd "$caller" && [ -r "$file" ]) || fail "cannot read $file"
build_release byte_pairs
cd "$caller"
exec "$root/build/release/examples/byte_pairs" "$file"
