"""JAX, for the rules that it shares with PyTorch."""

import jax
import jax.numpy as jnp
import numpy
from jax import Array

from .._batching import Arrays
from ._primitive import bind


def roomy(index: Array) -> Array:
    """In a dtype that holds any coordinate."""
    return index.astype(jnp.int32) if index.dtype.itemsize < 4 else index


def _counting(index: Array, most: int) -> Array:
    widest = jax.dtypes.canonicalize_dtype(jnp.int64)
    if most > numpy.iinfo(widest).max:
        raise TypeError(f"an index of {widest} cannot count to {most}; set jax_enable_x64")
    if most < 2**31 and jnp.can_cast(index.dtype, jnp.int32):
        return index.astype(jnp.int32)
    if jnp.issubdtype(index.dtype, jnp.unsignedinteger) and index.dtype.itemsize == widest.itemsize:
        index = jnp.minimum(index, jnp.array(numpy.iinfo(widest).max, index.dtype))
    return index.astype(widest)


ARRAYS = Arrays(
    xp=jnp,
    run=bind,
    counting=_counting,
    arange=lambda count, like: jnp.arange(count, dtype=like.dtype),
    zeros=lambda shape, _: jnp.zeros(shape, jnp.float32),
)
