"""segment_sum, segment_max and segment_min, with the arguments and meaning of those in jax.ops."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy
from jax import Array
from jax.extend.core import concrete_or_error
from jax.lax import GatherScatterMode
from jax.typing import ArrayLike

from . import _arguments
from ._arrays import ARRAYS
from ._links import widened
from ._primitive import run


def _identity(reduce: str, dtype: Any) -> Any:
    if reduce == "add":
        return 0
    if dtype == jnp.bool_:
        return reduce == "min"
    if jnp.issubdtype(dtype, jnp.integer):
        return numpy.iinfo(dtype).max if reduce == "min" else numpy.iinfo(dtype).min
    return numpy.inf if reduce == "min" else -numpy.inf


def _as_index(ids: Array, role: str) -> Array:
    if not jnp.issubdtype(ids.dtype, jnp.integer):
        raise TypeError(f"{role} must hold ints, not {ids.dtype}")
    return ids


def _reduced(reduce: str, data: Array, ids: Array, count: int, mode: str) -> Array:
    row = data.shape[ids.ndim :]
    start = jnp.full((count, *row), _identity(reduce, data.dtype), data.dtype)
    return run("push_rows", start, ids, data, reduce=reduce, index_mode=mode)


def _summed_in_buckets(data: Array, ids: Array, count: int, mode: str, bucket_size: int) -> Array:
    """Each run of `bucket_size` rows is summed apart, and then the runs, in their order."""
    ids = ARRAYS.counting(ids, len(ids))
    buckets = -(-len(ids) // bucket_size)
    terms = widened(data) if jnp.issubdtype(data.dtype, jnp.floating) else data
    pairs = jnp.stack([jnp.arange(len(ids), dtype=ids.dtype) // bucket_size, ids], -1)
    start = jnp.zeros((buckets, count, *data.shape[1:]), terms.dtype)
    sums = run("scatter_nd", start, pairs, terms, reduce="add", index_mode=mode)
    return _reduced("add", sums, jnp.zeros(buckets, jnp.int32), 1, "skip")[0].astype(data.dtype)


def _summed(data: Array, ids: Array, count: int, mode: str, bucket_size: int | None) -> Array:
    if jnp.iscomplexobj(data):
        parts = (_summed(part, ids, count, mode, bucket_size) for part in (data.real, data.imag))
        return jax.lax.complex(*parts)
    if bucket_size is None or not ids.size:
        return _reduced("add", data, ids, count, mode)
    rows = data.reshape(ids.size, *data.shape[ids.ndim :])
    return _summed_in_buckets(rows, ids.ravel(), count, mode, bucket_size)


def _segment_function(name: str, reduce: str, what: str) -> Callable[..., Array]:
    def function(
        data: ArrayLike,
        segment_ids: ArrayLike,
        num_segments: int | None = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        bucket_size: int | None = None,
        mode: GatherScatterMode | str | None = None,
        out_sharding: Any = None,
    ) -> Array:
        role = f"{name}: segment_ids"
        is_number = isinstance(data, int | float | complex)
        values = jnp.asarray(data) if is_number else _arguments.array(data, f"{name}: data")
        dtype, ids = (
            values.dtype,
            _as_index(_arguments.array(segment_ids, role, is_index=True), role),
        )
        if num_segments is None:
            hint = f"{name} needs num_segments where segment_ids is traced."
            num_segments = int(concrete_or_error(numpy.asarray, segment_ids, hint).max()) + 1
        count = concrete_or_error(int, num_segments, f"{name} needs a static num_segments.")
        if count < 0:
            raise ValueError(f"{name}: num_segments is {count}, and must be 0 or more")
        if bucket_size is not None and bucket_size < 1:
            raise ValueError(f"{name}: bucket_size is {bucket_size}, and must be 1 or more")
        clips = mode is not None and GatherScatterMode.from_any(mode) == GatherScatterMode.CLIP
        index_mode = "clamp" if clips and count else "skip"
        if jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize == 1:
            values = widened(values)  # The ops can only move fp8.
        values = jnp.broadcast_to(values, (*ids.shape, *values.shape[1:]))
        if reduce == "add":
            out = _summed(values, ids, count, index_mode, bucket_size)
        else:
            out = _reduced(reduce, values, ids, count, index_mode)
        out = out.astype(dtype)
        placed: Array = out if out_sharding is None else jax.reshard(out, out_sharding)
        return placed

    function.__name__ = function.__qualname__ = name
    function.__module__ = "declops.jax"
    function.__doc__ = f"""The {what} of the rows that share an id, as in `jax.ops.{name}`.

    Rows combine in their order, so the result has the same bits in every run and on every device.
    An id outside [0, num_segments) is dropped, or with `mode="clip"` taken as the nearest one.
    `indices_are_sorted` and `unique_indices` are hints that this function does not need.
    """
    return function


segment_sum = _segment_function("segment_sum", "add", "sum")
segment_max = _segment_function("segment_max", "max", "maximum")
segment_min = _segment_function("segment_min", "min", "minimum")
