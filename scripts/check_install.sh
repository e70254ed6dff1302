#!/usr/bin/env bash
# Uses the library as another project would: installed and then moved, through CMake and through
# pkg-config, shared and static; and through add_subdirectory.
. "$(dirname "$0")/common.sh"

need clang
make_scratch
build_release declops declops_static
quietly cmake --install build/release --prefix "$scratch/first"
prefix=$scratch/moved
mv "$scratch/first" "$prefix"

say "The headers compile alone, as C99 and as C++"
for header in include/declops/*.h; do
  for compiler in "gcc -xc -std=c99" "clang -xc -std=c99" "g++ -xc++ -std=c++11" \
    "clang++ -xc++ -std=c++20"; do
    echo "#include <${header#include/}>" |
      $compiler -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -
  done
done
if command -v nvcc >/dev/null; then
  echo "#include <declops/device.cuh>" >"$scratch/device.cu"
  nvcc -I"$prefix/include" -c "$scratch/device.cu" -o "$scratch/device.o"
fi

# try_project FOLDER CMAKE OPTION...
try_project() {
  quietly cmake -S tests/install -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:2}"
  quietly cmake --build "$1"
  quietly ctest --test-dir "$1" --output-on-failure --no-tests=error
}
say "find_package"
try_project "$scratch/found" -DCMAKE_PREFIX_PATH="$prefix"

say "pkg-config"
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name declops.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir declops)
read -ra flags < <(pkg-config --cflags --libs declops)
cc -shared -fPIC examples/leaky_relu.c "${flags[@]}" -o "$scratch/op.so"
cc tests/install/user.c "${flags[@]}" -o "$scratch/shared"
LD_LIBRARY_PATH=$libdir "$scratch/shared" "$scratch/op.so"
rm "$libdir"/libdeclops.so*
read -ra flags < <(pkg-config --static --cflags --libs declops)
cc -DOP_IS_LINKED tests/install/user.c examples/leaky_relu.c "${flags[@]}" -o "$scratch/static"
"$scratch/static"

say "add_subdirectory"
try_project build/subdirectory -DDECLOPS_SOURCE="$root" -DDECLOPS_CUDA="${DECLOPS_CUDA:-AUTO}" \
  -DDECLOPS_WERROR=$werror
