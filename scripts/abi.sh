# shellcheck shell=bash
# Sourced by the scripts that check and refresh the baselines in abi/.
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Writes this checkout's library.abi, symbols.txt, constants.txt and ops.txt into a folder.
dump_interface() {
  need abigail-tools binutils
  build_cpu declops describe_ops
  abidw --headers-dir include/declops --drop-private-types --exported-interfaces-only \
    --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash \
    --short-locs build/cpu/libdeclops.so >"$1/library.abi"
  exported_symbols build/cpu/libdeclops.so >"$1/symbols.txt"
  # The macros and the record of device.cuh are compiled into a caller, and abidiff sees neither.
  {
    gcc -E -dM -Iinclude include/declops/op.h | grep '^#define DOP_' |
      grep -v -e DOP_API -e DOP_IMPL_ -e DOP_VERSION_MINOR -e DOP_VERSION_PATCH
    # Of the macros for kernels, only the names and parameters are promised.
    gcc -E -dM -Iinclude include/declops/shape_info.h |
      grep -oE '^#define DOP_[A-Z0-9_]+\([^)]*\)' | grep -v -e DOP_IMPL_ -e ' DOP_DTYPE('
    gcc -E -P -xc -Iinclude include/declops/device.cuh | tr -s ' \n' ' ' |
      grep -o 'struct dop_index_record {[^}]*}'
  } | LC_ALL=C sort >"$1/constants.txt"
  build/cpu/scripts/describe_ops promises | LC_ALL=C sort >"$1/ops.txt"
}

# Lists a dump's fields and enumerators. abidiff takes a renamed field and a new enumerator for
# harmless, but a caller's source names them.
members() {
  awk -F "'" '/<(class|enum)-decl / { type = $2 } /<(var-decl|enumerator) / { print type " has " $2 }' \
    "$1" | LC_ALL=C sort -u
}
