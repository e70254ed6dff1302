#!/usr/bin/env bash
# Builds for AArch64 and runs the C suite under qemu-user.
. "$(dirname "$0")/common.sh"

export DECLOPS_TEST_PERCENT=${DECLOPS_TEST_PERCENT:-15}
export DECLOPS_TEST_MAX_ELEMENTS=${DECLOPS_TEST_MAX_ELEMENTS:-300000}
need gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Check for arm64 is only unpacked, from package lists of our own, so the system gains no
# foreign architecture.
arm64=$root/build/arm64-packages
if [ ! -d "$arm64" ]; then
  say "Downloading Check for arm64 into build/arm64-packages"
  make_scratch
  mkdir -p "$scratch/lists/partial" build
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::Lists="$scratch/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$scratch"
    -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update || true
  (cd "$scratch" && "${apt[@]}" download check libsubunit-dev)
  for package in "$scratch"/*.deb; do dpkg-deb --extract "$package" "$scratch/tree"; done
  mv "$scratch/tree" "$arm64"
fi

export PKG_CONFIG_SYSROOT_DIR=$arm64 PKG_CONFIG_LIBDIR=$arm64/usr/lib/aarch64-linux-gnu/pkgconfig
export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1
configure aarch64 --toolchain cmake/aarch64-qemu.cmake -DDECLOPS_CUDA=OFF
compile aarch64
run_suite aarch64
