#!/usr/bin/env bash
# Installs the package in new environments outside the checkout: from the wheel of ./dev wheel, and
# from the last commit as `pip install git+file://...` does.
. "$(dirname "$0")/python.sh"

need git binutils
make_scratch
wheel=$root/$(./dev wheel)
use_python build

# try_install NAME URL
try_install() {
  say "Installing $2"
  python -m venv "$scratch/$1"
  quietly "$scratch/$1/bin/pip" install --no-compile "declops[jax] @ $2"
  (cd "$scratch" && "$1/bin/python" -I -) <<'END'
import sys

import declops
import numpy as np

assert declops.__file__.startswith(sys.prefix), declops.__file__
rows = declops.pull_rows(np.arange(6).reshape(3, 2), [2, 0])
assert rows.tolist() == [[4, 5], [0, 1]], rows
assert "jax" not in sys.modules

import declops.jax
import jax

counts = jax.jit(jax.grad(lambda x: declops.jax.pull_rows(x, [2, 0, 2]).sum()))(np.zeros(3))
assert counts.tolist() == [1, 0, 2], counts
print(f"{len(declops.ops())} ops on", *declops.devices())
END
}

[[ $wheel == *-manylinux_* ]] || fail "$wheel has no manylinux tag"
try_install wheel "file://$wheel"
[ -z "$(find "$scratch"/wheel/lib -path '*/declops.libs/*')" ] ||
  fail "the wheel bundles a library of the system"
for library in "$scratch"/wheel/lib/*/site-packages/declops/*.so*; do
  grep -q NODELETE <(readelf --dynamic "$library") ||
    fail "$library can be unloaded under its threads"
done
if command -v nvcc >/dev/null && [ "${DECLOPS_CUDA:-}" != OFF ]; then
  grep -rq --include='*.so*' nv_fatbin "$scratch"/wheel/lib/*/site-packages/declops ||
    fail "the wheel holds no CUDA kernels"
fi
# No cache serves a clone in another place, so this one is spared the CUDA kernels.
# An older pip takes a named URL only if it has a host.
CMAKE_ARGS=-DDECLOPS_CUDA=OFF try_install clone "git+file://localhost$root"
