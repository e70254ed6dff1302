# shellcheck shell=bash
# Sourced by the scripts that use Python: the virtual environment, and the package built for it.
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

venv=${DECLOPS_VENV:-$root/.venv}

make_venv() {
  local python=${PYTHON:-python3}
  command -v "$python" >/dev/null || need python3
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "$python is older than 3.11. Name a newer one, as in PYTHON=python3.12 ./dev test"
  # Debian packs these two apart from the interpreter.
  if [[ $("$python" -c 'import sys; print(sys.base_prefix)') == /usr ]]; then
    local name
    name=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
    need "$name-venv" "$name-dev"
  fi
  say "Making a virtual environment in .venv"
  "$python" -m venv --clear "$venv"
  # Dependency groups came with pip 25.1.
  "$venv/bin/python" -m pip install --quiet 'pip>=25.1'
  touch "$venv/made"
}

# pip_install_once NAME PIP ARGUMENT... does nothing while pyproject.toml stays as it was.
pip_install_once() {
  local stamp=$venv/installed-$1.toml
  if [ -n "${DECLOPS_VENV:-}" ] || cmp -s pyproject.toml "$stamp"; then return; fi
  say "Installing the $1 dependencies into .venv"
  python -m pip install --no-compile --progress-bar off "${@:2}" |
    { grep -E '^(Collecting|Installing)' || true; } >&2
  cp pyproject.toml "$stamp"
}

# use_python build|GROUP puts the environment on the PATH, with what builds the package, and with a
# dependency group of pyproject.toml. An environment named by DECLOPS_VENV is used as it is.
use_python() {
  if [ -n "${DECLOPS_VENV:-}" ]; then
    [ -x "$venv/bin/python" ] || fail "DECLOPS_VENV is $venv, which has no bin/python"
  elif [ ! -f "$venv/made" ]; then
    make_venv
  fi
  export PATH=$venv/bin:$PATH
  local requirements
  mapfile -t requirements < <(python -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")')
  pip_install_once build "${requirements[@]}"
  if [ "$1" != build ]; then pip_install_once "$1" --group "$1"; fi
}

# Builds the one wheel in build/wheel/, with the ONNX Runtime provider if its headers can be had.
build_wheel() {
  need_toolchain
  local headers
  headers=$(bindings/onnxruntime/fetch_headers.sh) || [ "${CI:-}" != true ] ||
    fail "CI must build the ONNX Runtime provider"
  say "Building the Python package in build/python"
  rm -rf build/wheel
  quietly python -m pip wheel --no-build-isolation --no-deps --wheel-dir build/wheel . \
    --config-settings build-dir=build/python \
    --config-settings cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON \
    --config-settings cmake.define.DECLOPS_CUDA="${DECLOPS_CUDA:-AUTO}" \
    --config-settings cmake.define.DECLOPS_WERROR=$werror \
    --config-settings cmake.define.DECLOPS_ONNXRUNTIME_INCLUDE="$headers"
}

# Makes `import declops` find this checkout's package, and leaves the environment as it is.
use_package() {
  build_wheel
  rm -rf build/site
  quietly python -m pip install --no-deps --no-index --target build/site build/wheel/*.whl
  export PYTHONPATH=$root/build/site${PYTHONPATH:+:$PYTHONPATH}
}
