"""A user's ops, in a process of their own, since a library is loaded for good."""

import os
import subprocess
from pathlib import Path

import declops
from array_kinds import run_python

SCRIPT = """
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import declops
import declops.jax as dj

jax.config.update("jax_platforms", "cpu")
declops.load_ops(sys.argv[1])
x = np.zeros((2, 3), np.float32)
given = {"lambda_": 2, "steps": [1, 2, 3], "label": "\\xe9" * 200, "value": 3j, "check_": True}


def echo(x):
    return dj.echo(x, [x, x], **given)


with pytest.raises(TypeError, match="jax_enable_x64"):
    echo(x)
jax.config.update("jax_enable_x64", True)

expected = declops.echo(x, [x, x], **given).tolist()
assert jax.jit(echo)(x).tolist() == expected
assert jax.jit(jax.vmap(echo))(x).tolist() == [expected] * 2
assert dj.run("devices", x, x, lambda_=1)[0] == 2
listed, count = jax.jit(lambda: dj.listed(values=[0.25, 4]))()
assert (listed.tolist(), count) == ([0.25, 4], 2)

with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="negative lambda"):
    dj.echo(x, [x], lambda_=-1).block_until_ready()
whole, mesh = jax.sharding.PartitionSpec(), jax.make_mesh((2,), ("shards",))
with jax.set_mesh(mesh):
    for mapped in (jax.jit, lambda f: jax.jit(jax.shard_map(f, out_specs=whole))):
        assert mapped(echo)(x).tolist() == expected
        assert mapped(lambda: dj.listed(values=[4])[0])().tolist() == [4]
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="negative lambda"):
            mapped(lambda x: dj.echo(x, [x], lambda_=-1))(x).block_until_ready()
for derive in (jax.jacfwd, jax.jacrev):
    with pytest.raises(NotImplementedError, match="no derivative of echo"):
        derive(echo)(x)

ruled = jax.custom_jvp(echo)
ruled.defjvp(lambda primals, tangents: (ruled(*primals), jnp.full(7, tangents[0].sum(), float)))
assert (jax.grad(lambda x: ruled(x).sum())(x) == 7).all()
"""


def test_they_run_map_and_refuse_a_derivative_that_they_lack(tmp_path):
    library, source = tmp_path / "libuser.so", Path(__file__).parents[1] / "user_ops.c"
    options = ["-shared", "-fPIC", "-I", declops.get_include(), "-o", library]
    subprocess.run(
        [os.environ.get("CC", "cc"), *options, source, declops.get_library()], check=True
    )
    run_python(SCRIPT, library)
