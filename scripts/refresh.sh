#!/usr/bin/env bash
# ./dev refresh [docs|abi]
. "$(dirname "$0")/abi.sh"

case "${1:-docs}" in
  docs)
    build_cpu describe_ops
    build/cpu/scripts/describe_ops reference >docs/ops.md
    ;;
  abi) dump_interface abi ;;
  *) fail "usage: ./dev refresh [docs|abi]" ;;
esac
