#!/bin/sh
# Prints the folder of ONNX Runtime's C headers, for DECLOPS_ONNXRUNTIME_INCLUDE. The first call
# gets them from conda-forge into build/. If it cannot, it says why on stderr and exits with 1.
set -eu

# The oldest release that the provider supports: what is built on its headers loads in later ones.
version=1.24.2
package="onnxruntime-cpp=$version=*_cpu"
headers="$(cd "$(dirname "$0")/../.." && pwd)/build/onnxruntime-$version-headers"

skip() {
  echo "Skipping the ONNX Runtime provider: $1." >&2
  exit 1
}

if [ ! -f "$headers/onnxruntime_c_api.h" ]; then
  tool=$(command -v micromamba || command -v conda) ||
    skip "its headers come through micromamba or conda, and neither is installed"
  mkdir -p "$(dirname "$headers")"
  scratch=$(mktemp -d "$headers.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  echo "Getting $package (20 MB) from conda-forge, for its headers." >&2
  "$tool" create --yes --quiet --no-deps --override-channels --channel conda-forge \
    --prefix "$scratch/env" "$package" >&2 || skip "$tool could not get $package"
  found=$(find "$scratch/env/include" -name onnxruntime_ep_c_api.h | head -n 1)
  [ -n "$found" ] || skip "$package holds no onnxruntime_ep_c_api.h"
  # One rename, so that an interrupted run never leaves half of the headers in place.
  mkdir "$scratch/headers"
  cp "$(dirname "$found")"/*.h "$scratch/headers"
  rm -rf "$headers"
  mv "$scratch/headers" "$headers"
fi
echo "$headers"
