"""The ops under jit and eagerly: their bits, their arguments and their errors."""

import inspect
import re
import threading
from functools import partial

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import declops
import declops.jax as dj
from array_kinds import BUILT_IN, DTYPES, assert_same, run_python
from jax_cases import CASES, on_cases

pytestmark = pytest.mark.usefixtures("device")

# Which of the two JAX raises depends on whether the call was dispatched ahead.
XLA_ERRORS = (jax.errors.JaxRuntimeError, ValueError)


def assert_all_same(found, expected):
    for each, other in zip(found, expected, strict=True):
        assert_same(np.asarray(each), other)


def big_sum(dtype, rows=3000, entries=60000, width=33):
    random = np.random.default_rng(0)
    dest = random.normal(size=(rows, width)).astype(dtype)
    index = (random.random(entries) ** 3 * rows).astype(np.int32)
    return dest, index, random.normal(size=(entries, width)).astype(dtype)


@on_cases(CASES)
def test_it_has_the_bits_of_a_plain_call(case, device):
    batches = [case.operands(dtype) for dtype in (np.float32, ml_dtypes.bfloat16)]
    found = jax.jit(lambda batches: [case(dj, *operands) for operands in batches])(batches)
    for results, operands in zip(found, batches, strict=True):
        assert results[0].devices() == {device}
        assert_all_same(results, case.plain(*operands))


def test_every_op_is_a_function_with_the_plain_parameters():
    for op in BUILT_IN:
        plain = list(inspect.signature(getattr(declops, op)).parameters)
        assert [*inspect.signature(getattr(dj, op)).parameters, "out", "check"] == plain
        assert op in dir(dj)
    with pytest.raises(AttributeError, match="push_rows"):
        dj.scatter_upd  # noqa: B018


@pytest.mark.usefixtures("x64")
def test_every_dtype_is_moved():
    tables = [np.arange(6).reshape(3, 2).astype(dtype) for dtype in DTYPES]
    found = jax.jit(lambda tables: [dj.pull_rows(each, [2, 0]) for each in tables])(tables)
    assert_all_same(found, [each[[2, 0]] for each in tables])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("width", [1, 33, 256])
def test_large_calls_keep_their_bits_on_any_thread_count(dtype, width):
    dest, index, src = big_sum(dtype, entries=2_000_000 // (width + 7), width=width)

    def calls(package, dest, index, src):
        order, offsets = package.group_index(index, size=len(dest))
        pooled = package.pool_rows(src, order, offsets)
        return pooled, *(package.push_rows(dest, index, src, reduce=r) for r in ("add", "mean"))

    expected = calls(declops, dest, index, src)
    try:
        # The workspace is sized when the function is compiled, here for the fewest threads.
        declops.set_num_threads(1)
        compiled = jax.jit(partial(calls, dj))
        for threads in (1, 2, 16):
            declops.set_num_threads(threads)
            assert_all_same(compiled(dest, index, src), expected)
    finally:
        declops.set_num_threads(0)


def test_subnormals_survive_though_xla_flushes_them():
    dest, index, src = big_sum(np.float32)
    dest, src = dest * np.float32(1e-42), src * np.float32(1e-42)
    expected = declops.push_rows(dest, index, src, reduce="add")
    assert expected.any()
    assert_same(np.asarray(dj.push_rows(dest, index, src, reduce="add")), expected)


def test_many_threads_may_call_at_once():
    operands = big_sum(np.float16)
    expected = declops.push_rows(*operands, reduce="add").tobytes()
    operands = jax.device_put(operands)
    compiled = jax.jit(partial(dj.push_rows, reduce="add"))
    found = []

    def work():
        found.extend(np.asarray(compiled(*operands)).tobytes() == expected for _ in range(3))

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [True] * 18


def test_calls_that_cannot_fail_repeat_with_new_data():
    """On a GPU, XLA records these in a CUDA graph."""
    dest, index, src = big_sum(np.float32)

    def step(package, table, index, src):
        for _ in range(4):
            table = package.push_rows(table, index, src, reduce="add", index_mode="skip")
            src = package.pull_rows(table, index, index_mode="skip")
        return table

    compiled = jax.jit(partial(step, dj))
    for shift in range(4):
        operands = dest, np.roll(index, shift) - shift, src
        assert_same(np.asarray(compiled(*operands)), step(declops, *operands))
        declops.empty_cache()


def test_it_runs_under_scan_cond_and_checkpoint():
    table, index, src = big_sum(np.float32, 5, 12, 3)
    index, src = index.reshape(4, 3), src.reshape(4, 3, 3)

    def run(push, table, src):
        @jax.checkpoint
        def step(table, update):
            pushed = jax.lax.cond(update[0][0] >= 0, push, lambda t, *_: t, table, *update)
            return jnp.tanh(pushed), None

        return jax.lax.scan(step, table, (index, src))[0].sum()

    ours, theirs = (
        jax.jit(jax.value_and_grad(partial(run, push), (0, 1)))(table, src)
        for push in (partial(dj.push_rows, reduce="add"), lambda t, i, s: t.at[i].add(s))
    )
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-6), ours, theirs)


class TestDestination:
    push = staticmethod(partial(dj.push_rows, reduce="add"))

    def test_a_donated_one_is_updated_in_place(self):
        dest, index, src = jnp.zeros((1000, 8)), jnp.array([3, 3]), jnp.ones((2, 8))
        compiled = jax.jit(self.push, donate_argnums=0).lower(dest, index, src).compile()
        assert not re.search(r"f32\[1000,8\]\S* (copy|fusion)\(", compiled.as_text())
        address = dest.unsafe_buffer_pointer()
        out = compiled(dest, index, src)
        assert out.unsafe_buffer_pointer() == address
        assert out.sum() == 16

    def test_any_other_is_left_as_it_was(self):
        dest = jnp.zeros(3)
        for push in (self.push, jax.jit(self.push)):
            assert push(dest, jnp.array([1]), jnp.ones(1)).tolist() == [0, 1, 0]
            assert dest.tolist() == [0, 0, 0]

    @pytest.mark.parametrize("donated", [(), (0,)])
    def test_it_may_also_be_the_source_or_the_index(self, donated):
        def twice(x):
            x = x + 1
            return self.push(x, jnp.array([1, 2, 0]), x)

        assert jax.jit(twice, donate_argnums=donated)(jnp.arange(3.0)).tolist() == [4, 3, 5]
        thrice = jax.jit(lambda x: self.push(x, x, x), donate_argnums=donated)
        assert thrice(jnp.array([1, 2, 0])).tolist() == [1, 3, 2]


class TestArguments:
    def test_lists_numbers_and_tuples_stand_for_arrays(self):
        x = jnp.arange(6, dtype=jnp.bfloat16).reshape(2, 3)
        assert dj.pull_rows(x, [1]).tolist() == [[3, 4, 5]]
        assert dj.gather_nd(x, (jnp.array([0, 1]), 2)).tolist() == [2, 5]
        assert dj.pool_rows(x, jnp.array([0, 1]), [0, 2]).tolist() == [[3, 5, 7]]
        assert jax.jit(lambda i: dj.pull_rows(x, [i, 0]))(1).tolist() == [[3, 4, 5], [0, 1, 2]]

        def floor(limit):
            return dj.where(dj.scalar_bool(x, limit, op="lt"), limit, x)

        for call in (floor, jax.jit(floor)):
            assert_same(np.asarray(call(2.5)), np.maximum(np.asarray(x), x.dtype.type(2.5)))

    @pytest.mark.usefixtures("x64")
    def test_attributes_arrive_exactly(self):
        fills = {
            np.float32: [0, 0.0, -0.0, np.inf, -np.inf, np.nan, 1e-45],
            np.float64: [0.1, 5e-324],
            np.int64: [-(2**63), 2**53 + 1],
            np.uint64: [2**64 - 1],
            np.complex64: [1 - 2j, 2 + 2j],
            np.bool_: [True],
        }
        calls = [(np.zeros(1, dtype), fill) for dtype in fills for fill in fills[dtype]]

        def filled(package):
            return [package.pull_rows(x, [9], index_mode="skip", fill=fill) for x, fill in calls]

        assert_all_same(jax.jit(partial(filled, dj))(), filled(declops))

    def test_lists_of_ints_may_be_empty_or_all_alike(self):
        x = jnp.arange(4).reshape(2, 2)
        assert dj.pull_rows(x, [3], along=[]).tolist() == [3]
        assert [each.tolist() for each in dj.split(x, sizes=[1, 1])] == [[[0, 1]], [[2, 3]]]

    def test_there_may_be_many_operands_or_none(self):
        x = jnp.arange(100)
        assert jax.jit(lambda x: dj.stack(dj.unstack(x)))(x).tolist() == x.tolist()
        assert dj.unstack(jnp.zeros((0, 2))) == ()
        assert dj.push_rows(x, [], x[:0]).tolist() == x.tolist()

    def test_it_runs_with_jit_disabled(self):
        with jax.disable_jit():
            assert dj.pull_rows(jnp.arange(3), [2]).tolist() == [2]

    @pytest.mark.parametrize(
        ("call", "error", "message"),
        [
            (lambda x: dj.pull_rows(x, [0], axis=2), ValueError, "axis"),
            (lambda x: dj.pull_rows(x, x), TypeError, "index"),
            (lambda x: dj.pull_rows(x, [0], out=x), TypeError, "pull_rows: .*'out'"),
            (lambda x: dj.pull_rows(x, [0], fill=x[0]), TypeError, "fill is traced"),
            (lambda x: dj.pull_rows(x, np.array([2**32])), ValueError, "does not fit in int32"),
            (lambda x: dj.pull_rows(x.astype(jnp.int4), [0]), TypeError, "int4"),
            (lambda x: dj.pull_rows({1.0}, [0]), TypeError, "x must be a JAX or NumPy array"),
            (lambda x: dj.where(x > 0, x.astype(jnp.int8), 300), ValueError, "300"),
            (lambda x: dj.push_rows(x, [0], x, reduce="avg"), ValueError, "mean"),
            (lambda x: declops.pull_rows(x, [0]), TypeError, r"use declops\.jax"),
            (lambda x: declops.pull_rows(np.ones(1), [x[0]]), TypeError, r"use declops\.jax"),
        ],
    )
    def test_a_mistake_is_named_while_tracing(self, call, error, message):
        with pytest.raises(error, match=message):
            jax.eval_shape(call, jnp.zeros(3))


BAD_CALLS = {
    "read": lambda x, i: dj.pull_rows(x, i),
    "write": lambda x, i: dj.push_rows(x, i, x[:2], reduce="add"),
    "offsets": lambda x, i: dj.pool_rows(x, jnp.array([0, 1]), i, index_mode="skip"),
    "vmap": lambda x, i: jax.vmap(dj.pull_rows)(jnp.stack([x, x]), i),
    "vmap of a write": lambda x, i: jax.vmap(dj.push_rows, (None, 0, 0))(x, i, x[:2]),
    "scan": lambda x, i: jax.lax.map(partial(dj.pull_rows, x), i),
    # These gradients do not need the call's own result, so XLA drops it.
    "gradient of a read": lambda x, i: jax.grad(lambda x: dj.pull_rows(x, i).sum())(x),
    "gradient of a pool": lambda x, i: jax.grad(lambda x: dj.pool_rows(x, i, [0, 2]).sum())(x),
    # And these need no index at all, or not this entry of it.
    **{
        f"gradient of the destination of {op}": lambda x, i, op=op: jax.grad(
            lambda dest: dj.run(
                op, dest, i[:, None] if op == "scatter_nd" else i, x[:2], reduce="sub"
            ).sum()
        )(x)
        for op in ("push_rows", "scatter", "scatter_nd")
    },
    "gradient of a dot": lambda x, i: jax.grad(
        lambda a: dj.dot_rows(a, [0, -1], x[:, None], i, index_mode="padded").sum()
    )(x[:, None]),
    # XLA would put a constant in place of an empty result.
    "empty rows": lambda x, i: dj.pull_rows(jnp.zeros((3, 0)), i),
    "a sum of empty rows": lambda x, i: x + dj.pull_rows(jnp.zeros((3, 0)), i).sum(),
    "a write of empty rows": lambda x, i: dj.push_rows(jnp.zeros((3, 0)), i, jnp.zeros((2, 0))),
    "no bags": lambda x, i: dj.segment_reduce(x, i[1:]),
    "vmap with no bags": lambda x, i: jax.vmap(dj.segment_reduce, (None, 0))(x, i[:, None]),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_index_raises_and_the_device_goes_on(name):
    call, x = jax.jit(BAD_CALLS[name]), jnp.arange(3.0)
    good = call(x, jnp.array([0, 2])).tolist()
    for _ in range(2):
        with pytest.raises(XLA_ERRORS, match="4321"):
            call(x, jnp.array([0, 4321])).block_until_ready()
        assert call(x, jnp.array([0, 2])).tolist() == good


@on_cases([each for each in CASES if each.may_fail and each.has_derivative])
def test_each_derivative_by_itself_meets_a_bad_index(case):
    """Its program holds nothing else, not even the call."""
    operands = case.operands()
    floats = [i for i, each in enumerate(operands) if each.dtype.kind == "f"]
    # pool_matches only compares its other floats, so nothing depends on them.
    for place in floats[2 if case.op == "pool_matches" else 0 :]:

        def total(x, *operands, place=place):
            return case(dj, *operands[:place], x, *operands[place + 1 :])[0].sum()

        forward = jax.jit(lambda x, *rest: jax.jvp(lambda x: total(x, *rest), (x,), (x,))[1])
        for derivative in (forward, jax.jit(jax.grad(total))):
            for spoiled in set(range(len(operands))) - set(floats):
                bad = [
                    np.full_like(each, 4321) if i == spoiled else each
                    for i, each in enumerate(operands)
                ]
                with pytest.raises(XLA_ERRORS, match="4321"):
                    derivative(operands[place], *bad).block_until_ready()


def test_importing_declops_needs_no_jax():
    run_python("import sys, declops; assert 'jax' not in sys.modules")
