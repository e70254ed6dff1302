# shellcheck shell=bash
# Sourced by every script: moves to the project's root, and knows how to install and to build.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs
# A user's newer compiler may warn of more, which must not stop a build outside CI.
werror=OFF
if [ "${CI:-}" = true ]; then werror=ON; fi

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}

# Sets $scratch to a folder outside the checkout, which goes when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# Lists the project's files that match the patterns, new ones too.
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
c_sources() { sources '*.c' '*.h' '*.cu' '*.cuh'; }

# Installs the Debian packages that are missing. Where it cannot, the tools may still be there by
# another route, so it says so and goes on.
need() {
  local package missing=() sudo=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    say "There is no apt here. Going on in the hope that you have: ${missing[*]}"
    return 0
  fi
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  say "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  # One unreachable source makes the update fail, though the others were read. The lock is for CI,
  # which runs two scripts at once.
  flock "$root/dev" "${sudo[@]}" apt-get update -qq >&2 || true
  quietly flock "$root/dev" "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}" ||
    say "That failed. Going on in the hope that you have them."
}

# The build folders are all at one depth, so that ccache compiles each kernel once for them all.
need_toolchain() {
  need gcc g++ libc6-dev cmake ninja-build ccache pkg-config check
  # Otherwise pip would call the same compiler by another name, and miss the cache.
  export CC=${CC:-cc}
  if command -v ccache >/dev/null; then
    export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
    export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}
  fi
}

# configure NAME [CMAKE OPTION...] prepares build/NAME.
configure() {
  need_toolchain
  quietly cmake -S . -B "build/$1" -G Ninja -DDECLOPS_TESTS=ON -DDECLOPS_WERROR=$werror \
    -DDECLOPS_ONNXRUNTIME_INCLUDE= -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
}

# compile NAME [TARGET...] builds in build/NAME, by default everything.
compile() {
  say "Building in build/$1"
  local command=(ninja -C "build/$1" -j "$jobs" "${@:2}")
  if [ -t 2 ]; then
    "${command[@]}" >&2
  else
    "${command[@]}" | sed -E '/^(\[[0-9]+\/[0-9]+\] |ninja: (Entering|no work))/d' >&2
  fi
}

# run_suite NAME [CTEST OPTION...] runs the C tests of build/NAME.
run_suite() {
  ctest --test-dir "build/$1" --output-on-failure --no-tests=error -j "$jobs" "${@:2}"
}

# build_release [TARGET...]: what a user gets, with the CUDA kernels if nvcc is found.
build_release() {
  configure release -DDECLOPS_CUDA="${DECLOPS_CUDA:-AUTO}"
  if [ ! -f build/release/libdeclops.so ] && grep -q CUDA_COMPILER build/release/build.ninja; then
    say "The first build of the CUDA kernels takes some minutes. DECLOPS_CUDA=OFF leaves them out."
  fi
  compile release "$@"
}

# The same without CUDA, and with the debug information that abidiff reads.
configure_cpu() { configure cpu -DDECLOPS_CUDA=OFF -DCMAKE_C_COMPILER=gcc -DCMAKE_C_FLAGS=-g; }

build_cpu() {
  configure_cpu
  compile cpu "$@"
}

# configure_sanitized NAME FLAGS [CMAKE OPTION...]
configure_sanitized() {
  need clang libclang-rt-dev libomp-dev llvm
  configure "$1" -DDECLOPS_CUDA=OFF -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_FLAGS="-O1 -gline-tables-only $2 -fno-sanitize-recover=all" "${@:3}"
  export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
  export LSAN_OPTIONS=suppressions=$root/scripts/leaks.supp
}

# build_asan [TARGET...] serves the C suite and the fuzzers. Tracing comparisons would slow both,
# and bring addresses into the fuzzers' choices, so that a seeded run could not be repeated.
build_asan() {
  configure_sanitized asan \
    "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth" \
    -DDECLOPS_FUZZERS=ON
  compile asan "$@"
}

exported_symbols() { nm --dynamic --defined-only --format=just-symbols "$1" | LC_ALL=C sort; }
