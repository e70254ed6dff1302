"""The segment functions, against those of jax.ops. The data are whole, so any order is exact."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import declops
import declops.jax as dj
from array_kinds import assert_same

pytestmark = pytest.mark.usefixtures("device")
on_each_function = pytest.mark.parametrize("name", ["segment_sum", "segment_max", "segment_min"])

IDS = np.array([0, 5, -1, 2, 2, -7, 0, 4], np.int32)
DATA = np.arange(-7, 9, dtype=np.float32).reshape(8, 2)
CALLS = [
    *((DATA.astype(dtype), IDS, {}) for dtype in (np.float32, jnp.bfloat16, np.int8, np.uint16)),
    *((DATA, IDS.astype(dtype), {}) for dtype in (np.int8, np.uint8, np.uint32)),
    *((DATA, IDS, {"mode": mode}) for mode in ("drop", "fill", "clip")),
    (DATA, IDS, {"mode": jax.lax.GatherScatterMode.CLIP, "bucket_size": 3}),
    (DATA, IDS, {"bucket_size": 3}),
    (DATA[:, 0], np.sort(IDS), {"indices_are_sorted": True}),
    (DATA[:1], IDS, {}),
    (DATA[:4], IDS.reshape(2, 4), {}),
    (DATA[:0], IDS[:0], {}),
    (DATA, IDS, {"num_segments": 0}),
]


@on_each_function
def test_it_means_what_jax_ops_means(name):
    def results(function):
        return [function(data, ids, **{"num_segments": 4} | more) for data, ids, more in CALLS]

    ours, theirs = (jax.jit(lambda p=p: results(getattr(p, name)))() for p in (dj, jax.ops))
    for found, expected in zip(ours, theirs, strict=True):
        assert_same(np.asarray(found), expected)
    parameters = [list(inspect.signature(getattr(p, name)).parameters) for p in (dj, jax.ops)]
    assert parameters[0][: len(parameters[1])] == parameters[1]


@on_each_function
def test_its_gradient_is_that_of_jax_ops(name):
    def gradient(function):
        loss = jax.grad(lambda data: jnp.tanh(function(data, IDS, 4) / 8).sum())
        return jax.jit(loss)(np.abs(DATA + 2))

    np.testing.assert_allclose(gradient(getattr(dj, name)), gradient(getattr(jax.ops, name)), 1e-5)


def test_numbers_bools_fp8_and_complex_numbers_are_taken():
    summed = 1, DATA.astype(jnp.float8_e4m3fn), DATA * np.complex64(1 - 2j)
    for name, data in ("segment_min", DATA > 0), *(("segment_sum", each) for each in summed):
        ours, theirs = (getattr(package, name)(data, IDS, 4) for package in (dj, jax.ops))
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_the_count_comes_from_ids_that_are_known():
    assert jax.jit(lambda data: dj.segment_sum(data, IDS))(DATA).shape == (6, 2)
    with pytest.raises(jax.errors.ConcretizationTypeError, match="num_segments"):
        jax.jit(dj.segment_sum)(DATA, IDS)


def test_a_sum_of_half_types_is_rounded_once():
    data, ids = np.full(4000, 0.1, jnp.bfloat16), np.zeros(4000, np.int32)
    expected = declops.push_rows(np.zeros(1, data.dtype), ids, data, reduce="add")
    assert expected[0] == 400
    assert_same(np.asarray(dj.segment_sum(data, ids, 1)), expected)
