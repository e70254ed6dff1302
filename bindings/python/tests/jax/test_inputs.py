"""Input as people hold it, in declops.jax: results and derivatives, under jit."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import declops.jax as dj
from array_kinds import assert_same
from input_cases import NUMBER_WRITES, REDUCING_CALLS, SYNONYMS

pytestmark = pytest.mark.usefixtures("device")


def derivatives(call, x):
    """The result, and the gradient of its squares' sum."""
    return call(x), jax.grad(lambda x: jnp.square(call(x)).sum())(x)


def assert_alike(found, expected):
    jax.tree.map(lambda a, b: assert_same(np.asarray(a), b), found, expected)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("op", ["push_rows", "pool_rows", "segment_reduce", "segment_arg"])
def test_pytorchs_names_have_the_same_derivatives(op):
    @jax.jit
    def under(x):
        return [
            [derivatives(lambda x, n=n: REDUCING_CALLS[op](dj, x, n), x) for n in names]
            for names in (SYNONYMS[op].keys(), SYNONYMS[op].values())
        ]

    assert_alike(*under(jnp.array([3.0, 1.0, 2.0])))


@pytest.mark.parametrize(("op", "index", "keywords", "shape"), NUMBER_WRITES)
def test_a_number_as_src_is_every_update(op, index, keywords, shape):
    dest = jnp.arange(12, dtype=jnp.float16).reshape(3, 4) / 4

    def write(src):
        return dj.run(op, dest, index, src, **keywords)

    @jax.jit
    def three_ways(number):
        full = derivatives(lambda one: write(jnp.full(shape, one, dest.dtype)), number)
        return write(2), derivatives(write, number), full

    constant, traced, full = three_ways(2.0)
    assert_alike((constant, traced), (full[0], full))


def test_columns_and_lists():
    frame = pd.DataFrame({"id": [1, 0, 1], "price": [0.5, 2.0, 4.0]}, index=[7, 1, 0])
    assert dj.segment_sum(frame["price"], frame["id"]).tolist() == [2, 4.5]
    assert dj.push_rows([0.0, 1.0], frame["id"], frame["price"], reduce="sum").tolist() == [2, 5.5]
    with pytest.raises(ValueError, match="index has missing values"):
        dj.pull_rows(jnp.ones(2), pd.array([1, None]))


def test_a_mask_as_an_index_names_nonzero():
    x = jnp.ones(2)
    for call in (dj.pull_rows, lambda x, mask: dj.gather_nd(x, (mask,))):
        with pytest.raises(TypeError, match="nonzero"):
            call(x, x > 0)
