"""An index seen as a link between a table and the items that it names.

gather and scatter, pull_rows and push_rows, gather_nd and scatter_nd each read and write through
one kind of link, so their derivatives are written once, in terms of it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from .._batching import indexed_axes, with_batch_coordinates
from .._call import Call
from .._tensors import Shape
from ._arrays import ARRAYS, roomy
from ._primitive import can_fail, run


def widened(x: Array) -> Array:
    """Narrow floats as f32, which holds the counts, sums and quotients that they cannot."""
    return x.astype(jnp.float32) if x.dtype.itemsize < 4 else x


def counting_dtype(most: int) -> Any:
    return jnp.int32 if most < 2**31 else jnp.int64


@dataclass(frozen=True)
class Link:
    reader: str
    writer: str
    index: Array
    attributes: Mapping[str, Any]
    # The table's shape with 1 for each axis along which all elements meet the same indices.
    slots: Shape

    def read(self, table: Array, fill: int | None = None) -> Array:
        return run(self.reader, table, self.index, fill=fill, **self.attributes)

    def write(self, table: Array, items: Array, reduce: str, include_self: bool = True) -> Array:
        attributes = {**self.attributes, "reduce": reduce, "include_self": include_self}
        return run(self.writer, table, self.index, items, **attributes)

    def sum(self, items: Array, shape: Shape) -> Array:
        """The transpose of a read: each item added to where it came from."""
        if jnp.iscomplexobj(items):
            return jax.lax.complex(self.sum(items.real, shape), self.sum(items.imag, shape))
        # fp8 can only be moved.
        terms = widened(items) if items.dtype.itemsize == 1 else items
        return self.write(jnp.zeros(shape, terms.dtype), terms, "add").astype(items.dtype)

    def _filled(self, value: int) -> Array:
        return jnp.full(self.slots, value, counting_dtype(self.index.size))

    def kept(self) -> Array:
        """For each item, whether its index is used rather than skipped."""
        return self.read(self._filled(1)) != 0

    def checked(self, value: Array) -> Array:
        """For a derivative that needs no index. XLA would drop the call, and its check with it."""
        if not can_fail(Call(self.reader, self.attributes)):
            return value
        # A read that fails gives -1, if anything.
        return jnp.where((self.read(self._filled(0)) == 0).all(), value, jnp.zeros((), value.dtype))

    def counts(self) -> Array:
        """For each slot, how many items it receives."""
        return self.sum(self.read(self._filled(1)), self.slots)

    def last_writers(self) -> Array:
        """For each item, whether it is the last to be written to its slot."""
        nobody = self._filled(-1)
        shape = jax.eval_shape(self.read, nobody).shape
        serials = jnp.arange(math.prod(shape), dtype=nobody.dtype).reshape(shape)
        return self.read(self.write(nobody, serials, "none"), fill=-1) == serials


def elements(shape: Shape, index: Array, call: Call) -> Link:
    attributes = {"axis": call["axis"], "index_mode": call["index_mode"]}
    return Link("gather", "scatter", index, attributes, shape)


def rows(shape: Shape, index: Array, call: Call) -> Link:
    indexed = indexed_axes(len(shape), call)
    slots = tuple(extent if dim in indexed else 1 for dim, extent in enumerate(shape))
    attributes = {name: call.given.get(name) for name in ("axis", "along", "index_mode")}
    return Link("pull_rows", "push_rows", index, attributes, slots)


def tuples(shape: Shape, index: Array, call: Call) -> Link:
    index = with_batch_coordinates(ARRAYS, index, call["batch_dims"] or 0)
    depth = index.shape[-1]
    slots = (*shape[:depth], *[1] * (len(shape) - depth))
    return Link("gather_nd", "scatter_nd", index, {"index_mode": call["index_mode"]}, slots)


MakeLink = Callable[[Shape, Array, Call], Link]
READS: dict[str, MakeLink] = {"gather": elements, "pull_rows": rows, "gather_nd": tuples}
WRITES: dict[str, MakeLink] = {
    "scatter": elements,
    "scatter_add": elements,
    "push_rows": rows,
    "scatter_nd": tuples,
}


def bags(shape: Shape, index: Array, offsets: Array, mode: str) -> tuple[Link, Link]:
    """For pool_rows, the links from the positions in the index to the rows and to the bags.

    Their indices are both -1 where a position takes no part.
    """
    row_count, bag_count = shape[0], len(offsets) - 1
    dtype = counting_dtype(max(row_count, bag_count, len(index)))
    # XLA drops a call whose result the gradient does not need, so this one reports a bad index.
    has_rows = run("pool_rows", jnp.ones(row_count, bool), index, offsets, index_mode=mode)
    starts = jnp.ones(len(offsets), dtype)
    marks = run("scatter_add", jnp.zeros(len(index), dtype), offsets, starts, index_mode="skip")
    bag = jnp.cumsum(marks, dtype=dtype) - 1

    if mode == "signed" and jnp.issubdtype(index.dtype, jnp.signedinteger):
        index = jnp.where(index < 0, roomy(index) + row_count, index)
    lenient = "clamp" if mode == "clamp" and row_count else "skip"
    row = run("pull_rows", jnp.arange(row_count, dtype=dtype), index, index_mode=lenient, fill=-1)
    used = (row >= 0) & run("pull_rows", has_rows, bag, index_mode="skip")
    skipping = Call("pull_rows", {"index_mode": "skip"})
    return (
        rows(shape, jnp.where(used, row, -1), skipping),
        rows((bag_count, *shape[1:]), jnp.where(used, bag, -1), skipping),
    )
