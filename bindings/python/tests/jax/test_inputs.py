"""Input as people hold it, in declops.jax: results and derivatives, under jit."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import declops.jax as dj
from array_kinds import assert_same
from input_cases import INDEXED_CALLS, NUMBER_WRITES, REDUCING_CALLS, SYNONYMS, WIDER_SUMS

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


@pytest.mark.parametrize(
    "name", ["gather_nd", "pool_rows", "segment_reduce in order", "segment_softmax", "dot_rows"]
)
def test_an_index_of_any_integer_dtype_has_the_same_derivatives(name):
    def under(dtype, x):
        return derivatives(
            lambda x: INDEXED_CALLS[name](dj, x, lambda ids: np.array(ids, dtype)), x
        )

    each = jax.jit(lambda x: [under(dtype, x) for dtype in (np.int32, np.int8, np.uint32)])
    expected, *others = each(jnp.linspace(0, 2, 600).reshape(300, 2))
    assert_alike(others, [expected] * 2)


def test_group_index_counts_in_the_widest_dtype_that_jax_has():
    ids = jnp.array([[1, 0], [0, 0]], jnp.uint8)
    for is_wide, dtype in ((False, np.int32), (True, np.int64)):
        with jax.enable_x64(is_wide):
            found = jax.vmap(lambda ids: dj.group_index(ids, size=2))(ids[None])
            assert_alike(found, (np.array([[1, 2, 3, 0]], dtype), np.array([[0, 3, 4]], dtype)))


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("narrow", "wide"), WIDER_SUMS)
def test_a_sum_into_a_wider_dest_has_the_derivatives_of_a_cast(narrow, wide):
    def under(convert, dest, src):
        def add(dest, src):
            return dj.push_rows(dest, [2, 0, 2, 2], convert(src), reduce="sum")

        return (
            derivatives(lambda src: add(dest, src), src),
            jax.jvp(lambda dest: add(dest, src), (dest,), (dest,)),
            jax.jvp(add, (dest, src), (dest, src)),
        )

    both = jax.jit(lambda *two: [under(each, *two) for each in (lambda x: x, getattr(jnp, wide))])
    assert_alike(*both(jnp.linspace(-1, 2, 3, dtype=wide), jnp.linspace(0, 1, 4, dtype=narrow)))
