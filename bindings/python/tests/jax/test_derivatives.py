from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import declops
import declops.jax as dj
from array_kinds import assert_same
from jax_cases import CASES, on_cases

pytestmark = pytest.mark.usefixtures("device")

DIFFERENTIABLE = [
    each
    for each in CASES
    if each.op not in ("group_index", "nonzero", "segment_arg", "scalar_bool")
]


def of_floats(case, operands):
    """The call as a function of its floats alone, and those."""
    places = [i for i, each in enumerate(operands) if each.dtype.kind == "f"]

    def function(*floats):
        given = dict(zip(places, floats, strict=True))
        return case(dj, *(given.get(i, each) for i, each in enumerate(operands)))

    return function, [operands[i] for i in places]


def assert_close(found, expected):
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6), found, expected)


@pytest.mark.usefixtures("x64")
@on_cases(DIFFERENTIABLE)
def test_two_orders_agree_with_finite_differences(case):
    function, floats = of_floats(case, case.operands(np.float64))

    @jax.jit
    def value_and_gradients(*floats):
        results, pull_back = jax.vjp(function, *floats)
        return results, pull_back(tuple(map(jnp.sin, results)))

    # The results give the first order, in both modes, and their gradients the second.
    with jax.numpy_dtype_promotion("strict"):
        check_grads(value_and_gradients, floats, order=1, eps=1e-6)


@pytest.mark.usefixtures("x64")
def test_a_third_order_agrees_too():
    def function(x, weights):
        pooled = dj.pool_rows(x, [0, 2, 2, 1], [0, 3, 4], weights)
        return dj.push_rows(x, [1, 1], pooled, reduce="mul")

    floats = np.array([0.5, -1.5, 2.0]), np.array([1.0, 0.7, -0.3, 1.2])
    check_grads(jax.jit(function), floats, order=3, modes=["rev"], eps=1e-6)


@pytest.mark.parametrize("reduce", ["add", "max", "min"])
def test_jacobians_and_ties_are_those_of_jax_numpy(reduce):
    dest, index = jnp.array([1.0, 5.0, 2.0, 0.0]), jnp.array([0, 0, 1, 2, 2, 2])
    src = jnp.array([1.0, 1.0, 3.0, 4.0, 4.0, -1.0])

    def derivatives(push):
        squares = jax.hessian(lambda *floats: (push(*floats) ** 2).sum(), (0, 1))
        kinds = jax.jacfwd(push, (0, 1)), jax.jacrev(push, (0, 1)), jax.jacrev(push, 1), squares
        return jax.jit(lambda *floats: [kind(*floats) for kind in kinds])(dest, src)

    assert_close(
        derivatives(lambda dest, src: dj.push_rows(dest, index, src, reduce=reduce)),
        derivatives(lambda dest, src: getattr(dest.at[index], reduce)(src)),
    )


@pytest.mark.parametrize("terms", [[0.0, 2.0, 3.0], [0.0, 0.0, 3.0]])
def test_a_product_with_zeros_has_two_derivatives(terms):
    def derivatives(product):
        return jax.jit(lambda x: (jax.grad(product)(x), jax.hessian(product)(x)))(jnp.array(terms))

    assert_close(
        derivatives(lambda x: dj.push_rows(jnp.full(1, 2.0), [0, 0, 0], x, reduce="mul")[0]),
        derivatives(lambda x: 2 * x[0] * x[1] * x[2]),
    )


@pytest.mark.parametrize("reduce", ["none", "add", "mul", "div", "max", "mean"])
def test_a_skipped_nan_stays_out_of_the_gradient(reduce):
    def total(dest, src):
        return dj.push_rows(dest, [0, -1], src, reduce=reduce, index_mode="skip").sum()

    for_dest, for_src = jax.jit(jax.grad(total, (0, 1)))(jnp.ones(1), jnp.array([2, jnp.nan]))
    assert np.isfinite([*for_dest, *for_src]).all()
    assert for_src[1] == 0


@pytest.mark.parametrize("which", [0, 1])
def test_a_weighted_pool_may_be_differentiated_in_one_input(which):
    x, weights = jnp.arange(6.0).reshape(3, 2), jnp.array([0.5, 2.0, -1.0])
    index, bag = jnp.array([2, 0, 2]), jnp.array([0, 0, 1])
    ours, theirs = (
        jax.jit(jax.jacrev(pool, which))(x, weights)
        for pool in (
            lambda x, weights: dj.pool_rows(x, index, [0, 2, 3], weights),
            lambda x, weights: jax.ops.segment_sum(x[index] * weights[:, None], bag, 2),
        )
    )
    assert_close(ours, theirs)


def test_the_gradient_of_a_read_is_the_ordered_sum():
    random = np.random.default_rng(0)
    index = random.integers(0, 3, 5000, np.int32)
    grad = random.normal(size=(5000, 4)).astype(jnp.bfloat16)
    table = np.zeros((3, 4), jnp.bfloat16)
    (found,) = jax.vjp(lambda x: dj.pull_rows(x, index), table)[1](jnp.asarray(grad))
    assert_same(np.asarray(found), declops.push_rows(table, index, grad, reduce="add"))


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_half_types_count_past_their_range(reduce):
    count = 2**17
    index = jnp.zeros(count, int)

    def total(src):
        return dj.push_rows(src[:1], index, src, reduce=reduce, include_self=False)[0] * 1024

    assert (jax.jit(jax.grad(total))(jnp.ones(count, jnp.float16)) == 1024 / count).all()


def test_complex_numbers_have_gradients():
    x, index = jnp.array([1 + 2j, 3 - 1j]), jnp.array([1, 1, 0])
    ours, theirs = (
        jax.jit(jax.grad(lambda x, read=read: jnp.abs(read(x, index) ** 2).sum()))(x)
        for read in (dj.pull_rows, jnp.take)
    )
    assert_close(ours, theirs)


def test_a_comparison_passes_no_gradient_and_stops_none():
    def relu(x):
        return dj.where(dj.scalar_bool(x, 0, op="gt"), x, 0).sum()

    assert jax.grad(relu)(jnp.array([-1.0, 2.0])).tolist() == [0, 1]


def test_a_write_that_is_not_linear_has_no_transpose():
    x = jnp.ones(2)
    with pytest.raises(NotImplementedError, match="transpose"):
        jax.linear_transpose(lambda src: dj.push_rows(x, [0, 1], src, reduce="max"), x)(x)


@pytest.mark.usefixtures("x64")
def test_an_arg_and_a_cast_pass_gradients_to_what_they_kept():
    x = jnp.array([5.0, 5.0, -1e9])
    assert jax.grad(lambda x: dj.segment_arg(x, [0, 0, 3])[0].sum())(x).tolist() == [1, 0, 0]
    narrowed = jax.grad(lambda x: dj.cast(x, dtype=jnp.float16, saturate=True).sum())
    assert narrowed(x).tolist() == [1, 1, 0]
    assert [each.tolist() for each in dj.nonzero(x > 0)] == [[0, 1, -1], 2]
