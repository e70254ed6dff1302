#!/usr/bin/env bash
# ./dev refresh [--check] [docs|python|abi] writes again what is derived from the registry and the
# headers: by default, all of it. With --check, it then fails if any file was stale.
. "$(dirname "$0")/abi.sh"
. "$root/scripts/python.sh"

refresh_docs() {
  build_cpu describe_ops
  build/cpu/scripts/describe_ops reference >docs/ops.md
}

refresh_python() {
  use_python dev
  use_package
  python bindings/python/tools/generate.py
}

refresh_abi() {
  mkdir "$scratch/abi"
  dump_interface "$scratch/abi"
  cp "$scratch"/abi/*.txt abi/
  # The dump's text varies with the tools and the files' layout, so only its meaning counts.
  if ! abidiff {,"$scratch"/}abi/library.abi >/dev/null ||
    [ "$(members abi/library.abi)" != "$(members "$scratch/abi/library.abi")" ]; then
    cp "$scratch/abi/library.abi" abi/
  fi
}

checksums() { sources | xargs -d '\n' sha1sum 2>/dev/null || true; }

check=false
[ "${1:-}" != --check ] || { check=true && shift; }
[[ $* =~ ^(docs|python|abi|)$ ]] || fail "usage: ./dev refresh [--check] [docs|python|abi]"
[ $# -gt 0 ] || set -- docs python abi

need git
make_scratch
checksums >"$scratch/before"
for part; do "refresh_$part"; done
stale=$(checksums | { grep -vxFf "$scratch/before" || true; } | cut -c 43- | xargs)
say "Rewritten: ${stale:-nothing}"
if $check && [ -n "$stale" ]; then fail "those files were stale; run ./dev refresh, and commit them"; fi
