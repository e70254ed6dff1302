import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import declops.jax as dj
from array_kinds import assert_same
from jax_cases import CASES, on_cases

pytestmark = pytest.mark.usefixtures("device")

BATCH = 3


def mappings(case):
    """Each choice of the operands that have a batch."""
    return [each for each in itertools.product([False, True], repeat=len(case.draws)) if any(each)]


def mapped(case, mapping, *examples):
    """The batch is the last axis, where no rule wants it."""
    operands = [
        jnp.stack(each, -1) if is_mapped else each[0]
        for is_mapped, each in zip(mapping, zip(*examples, strict=True), strict=True)
    ]
    axes = [-1 if is_mapped else None for is_mapped in mapping]
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        return jax.vmap(partial(case, dj), axes)(*operands)


@on_cases(CASES)
def test_each_example_has_the_bits_of_its_own_call(case):
    examples = [case.operands(seed=seed) for seed in range(BATCH)]
    found = jax.jit(lambda: [mapped(case, each, *examples) for each in mappings(case)])()
    for mapping, results in zip(mappings(case), found, strict=True):
        for i in range(BATCH):
            operands = [examples[i * is_mapped][j] for j, is_mapped in enumerate(mapping)]
            for result, expected in zip(results, case.plain(*operands), strict=True):
                assert_same(np.asarray(result)[i], expected)


@on_cases(CASES)
def test_a_batch_is_one_call(case):
    """And one more, which checks a single example, where the examples are laid end to end."""
    may_join = case.op.startswith(("pool", "segment", "dot", "group"))
    may_fail = case.attributes.get("index_mode") != "skip" or case.op == "pool_rows"
    is_index = [each.dtype.kind == "i" for each in case.operands()]
    for mapping in mappings(case):
        is_checked = may_join and may_fail and any(itertools.compress(mapping, is_index))
        program = str(jax.make_jaxpr(partial(mapped, case, mapping))(*[case.operands()] * 2))
        assert program.count("declops[") == 1 + is_checked
        assert "scan" not in program or case.op == "nonzero"  # whose binary search is one


@pytest.mark.parametrize("read", [dj.gather, dj.gather_nd, dj.pull_rows])
def test_a_shared_table_is_not_repeated(read):
    table, index = jnp.zeros((1000, 1)), jnp.zeros((7, 2, 1), int)
    assert "7,1000" not in str(jax.make_jaxpr(jax.vmap(read, (None, 0)))(table, index))


def test_batches_nest_and_may_be_empty():
    x = np.arange(24.0, dtype=np.float32).reshape(2, 3, 4)
    index = np.arange(30, dtype=np.int32).reshape(2, 3, 5) % 4
    read = jax.jit(jax.vmap(jax.vmap(dj.pull_rows)))
    assert_same(np.asarray(read(x, index)), np.take_along_axis(x, index, 2))
    assert read(x[:0], index[:0]).shape == (0, 3, 5)


def test_an_example_cannot_reach_its_neighbour():
    push = jax.vmap(partial(dj.push_rows, reduce="add", index_mode="skip"))
    assert not push(jnp.zeros((2, 3)), jnp.array([[3], [-1]]), jnp.ones((2, 1))).any()


@pytest.mark.parametrize(("index", "end", "value"), [(4, 1, 4), (0, 2, 2)])
def test_a_value_that_only_its_neighbour_could_hold_is_named(index, end, value):
    operands = jnp.ones((2, 3)), jnp.array([[index], [0]]), jnp.array([[0, end], [1, 1]])
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=f"value {value} "):
        jax.jit(jax.vmap(dj.pool_rows))(*operands).block_until_ready()


def test_a_mistake_is_told_in_the_shapes_of_one_example():
    with pytest.raises(ValueError, match="axis"):
        jax.vmap(partial(dj.unstack, axis=-2))(jnp.zeros((2, 3)))
