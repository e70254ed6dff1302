"""Hypothesis strategies for arrays, layouts and indices."""

import numpy as np
from hypothesis import strategies as st

from array_kinds import FLOATS

INDEX_MODES = ["strict", "signed", "padded", "clamp", "skip"]

index_modes = st.sampled_from(INDEX_MODES)
index_dtypes = st.sampled_from([np.dtype(np.int64), np.dtype(np.int32)])
extents = st.sampled_from([2, 3, 1, 4, 5, 0, 9])
generators = st.integers(0, 2**16).map(np.random.default_rng)


def shapes(least_rank=0, most_rank=3):
    return st.lists(extents, min_size=least_rank, max_size=most_rank).map(tuple)


def axes(rank):
    return st.integers(-rank, rank - 1)


def dtypes(kind, among=None):
    return st.sampled_from([each for each in kind.dtypes if among is None or each in among])


@st.composite
def laid_out(draw, values, writable=False):
    """The values in some layout. Unless it is to be writable, some may repeat by a stride of 0."""
    layout = draw(st.sampled_from(["c", "permuted", "stepped", "reversed", "broadcast"]))
    if values.ndim == 0 or layout == "c":
        return values
    axis = draw(st.integers(0, values.ndim - 1))
    before = (slice(None),) * axis
    if layout == "permuted":
        order = draw(st.permutations(range(values.ndim)))
        return values.transpose(order).copy().transpose(np.argsort(order))
    if layout == "stepped":
        return np.repeat(values, 2, axis)[(*before, slice(1, None, 2))]
    if layout == "reversed":
        return np.flip(np.flip(values, axis).copy(), axis)
    return values if writable else np.broadcast_to(values[(*before, slice(0, 1))], values.shape)


@st.composite
def bit_patterns(draw, shape, dtype, writable=False):
    """Arrays of any bits, NaN payloads too, for the ops that only move data."""
    size = int(np.prod(shape)) * dtype.itemsize
    data = draw(generators).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return draw(laid_out(data.view(dtype).reshape(shape), writable))


@st.composite
def numbers(draw, shape, dtype, writable=False):
    """Finite, non-zero floats whose sum depends on its order; or any integers."""
    if dtype not in FLOATS:
        return draw(bit_patterns(shape, dtype, writable))
    generator = draw(generators)
    values = np.asarray(generator.uniform(0.3, 3, shape) * generator.choice([-1, 1], shape))
    return draw(laid_out(values.astype(dtype), writable))


def accepted_range(mode, extent):
    """Indices that the mode accepts, as [low, high)."""
    low = {"strict": 0, "signed": -extent}.get(mode, -3)
    return low, extent + (3 if mode in ("clamp", "skip") else 0)


@st.composite
def indices(draw, shape, extent, mode, dtype=None):
    """`extent` is not 0. It may be a list, with one for each place on the last axis."""
    low, high = accepted_range(mode, np.asarray(extent))
    values = np.asarray(draw(generators).integers(low, high, shape))
    writable = np.ndim(extent) > 0  # or one component would stand for another
    return draw(laid_out(values.astype(dtype or draw(index_dtypes)), writable))


def with_extent(shape, axis, extent):
    changed = list(shape)
    changed[axis] = extent
    return tuple(changed)


@st.composite
def indexed_shapes(draw, most_rank=3):
    """A shape, and one of its axes that is not empty."""
    shape = draw(shapes(1, most_rank))
    axis = draw(axes(len(shape)))
    return with_extent(shape, axis, max(shape[axis], 1)), axis
