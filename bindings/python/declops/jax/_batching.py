"""Each op under vmap: as one call where its own axes can carry the batch, and else as a loop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.interpreters import batching

from .._registry import describe
from .._signatures import takes_list
from ._call import Call
from ._library import Spec, infer
from ._links import indexed_axes, with_batch_coordinates
from ._primitive import bind, primitive


@dataclass(frozen=True)
class Operand:
    array: Array
    dim: int | None  # where the batch is, if it has one
    size: int  # of the batch

    @property
    def is_mapped(self) -> bool:
        return self.dim is not None

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one example."""
        return tuple(extent for dim, extent in enumerate(self.array.shape) if dim != self.dim)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, place: int) -> Array:
        """With the batch on that axis; repeated, if it has none."""
        if self.dim is not None:
            return jnp.moveaxis(self.array, self.dim, place)
        shape = (*self.shape[:place], self.size, *self.shape[place:])
        return jnp.broadcast_to(jnp.expand_dims(self.array, place), shape)


# The results, and the axis on which all of them have the batch.
Batched = tuple[list[Array], int]


def _in_a_loop(call: Call, *operands: Operand) -> Batched:
    def one(examples: list[Array]) -> list[Array]:
        mapped = iter(examples)
        return bind(call, *(next(mapped) if each.is_mapped else each.array for each in operands))

    return jax.lax.map(one, [each.at(0) for each in operands if each.is_mapped]), 0


def _behind_batch(axis: int) -> int:
    return axis + 1 if axis >= 0 else axis


def _on_next_axis(call: Call, *operands: Operand) -> Batched:
    if call["axis"] is not None:
        call = call.replace(axis=_behind_batch(call["axis"]))
    return bind(call, *(each.at(0) for each in operands)), 0


def _gather(call: Call, x: Operand, index: Operand) -> Batched:
    if x.is_mapped:
        return _on_next_axis(call, x, index)
    # The examples follow each other on the axis, so x is not repeated.
    axis, shape = call["axis"] % x.rank, index.shape
    apart = index.at(axis)
    joined = apart.reshape(*shape[:axis], index.size * shape[axis], *shape[axis + 1 :])
    return [bind(call, x.array, joined)[0].reshape(apart.shape)], axis


def _gather_nd(call: Call, x: Operand, index: Operand) -> Batched:
    shared = call["batch_dims"]
    if not x.is_mapped:
        return bind(call, x.array, index.at(shared)), shared
    return bind(call.replace(batch_dims=shared + 1), x.at(0), index.at(0)), 0


def _scatter_nd(call: Call, dest: Operand, index: Operand, src: Operand) -> Batched:
    return bind(call, dest.at(0), with_batch_coordinates(index.at(0), 1), src.at(0)), 0


class _Rows:
    """Where pull_rows and push_rows have a table's slots, and the index's axes in the values."""

    def __init__(self, call: Call, table: Operand, index: Operand) -> None:
        self.call, self.table, self.index = call, table, index
        self.indexed = indexed_axes(table.rank, call)
        self.first = self.indexed[0] if call["along"] is None else 0

    def with_batch_in_rows(self) -> tuple[Call, int]:
        """For one index and a table with its batch first; also the batch's place in the values."""
        if self.call["along"] is None:
            return self.call.replace(axis=self.first + 1), 0
        along = (0, *map(_behind_batch, self.call["along"]))
        return self.call.replace(along=along), self.index.rank

    def slots_first(self) -> Array:
        """The table as [batch, the indexed axes..., the row...]."""
        places = range(1, len(self.indexed) + 1)
        return jnp.moveaxis(self.table.at(0), [dim + 1 for dim in self.indexed], places)

    def flat_table(self) -> Array:
        """The table as [batch, slots, the row...]."""
        table, end = self.slots_first(), len(self.indexed) + 1
        return table.reshape(len(table), math.prod(table.shape[1:end]), *table.shape[end:])

    def index_axes(self, first: int) -> list[int]:
        return [1 + first + dim for dim in range(self.index.rank)]

    def as_tuples(self, op: str) -> Call:
        return self.call.replace(op, axis=None, along=None)


def _pull_rows(call: Call, x: Operand, index: Operand) -> Batched:
    rows = _Rows(call, x, index)
    if not x.is_mapped:
        return bind(call, x.array, index.at(0)), rows.first
    if not index.is_mapped:
        call, place = rows.with_batch_in_rows()
        return bind(call, x.at(0), index.array), place
    call = rows.as_tuples("gather_nd").replace(batch_dims=1)
    (out,) = bind(call, rows.flat_table(), index.at(0)[..., None])
    return [jnp.moveaxis(out, rows.index_axes(0), rows.index_axes(rows.first))], 0


def _push_rows(call: Call, dest: Operand, index: Operand, src: Operand) -> Batched:
    rows = _Rows(call, dest, index)
    if not index.is_mapped:
        call, place = rows.with_batch_in_rows()
        return bind(call, dest.at(0), index.array, src.at(place)), 0
    tuples = with_batch_coordinates(index.at(0)[..., None], 1)
    items = jnp.moveaxis(src.at(0), rows.index_axes(rows.first), rows.index_axes(0))
    (out,) = bind(rows.as_tuples("scatter_nd"), rows.flat_table(), tuples, items)
    places = range(1, len(rows.indexed) + 1)
    out = out.reshape(rows.slots_first().shape)
    return [jnp.moveaxis(out, places, [dim + 1 for dim in rows.indexed])], 0


def _within_rows(call: Call, *operands: Operand) -> Batched:
    """For the ops on bags and pairs of rows, where the batch becomes a row's first axis."""
    pairs = list(zip(operands, map(takes_list, describe(call.op).inputs), strict=False))
    if any(each.is_mapped and is_index for each, is_index in pairs):
        # Examples that were joined could not each have their own offsets checked.
        return _in_a_loop(call, *operands)
    return bind(call, *(each.array if is_index else each.at(1) for each, is_index in pairs)), 1


def _scalar_bool(call: Call, x: Operand, scalar: Operand | None = None) -> Batched:
    if scalar is None:
        return bind(call, x.at(0)), 0
    spanned = range(x.rank) if call["along"] is None else {dim % x.rank for dim in call["along"]}
    tads = math.prod(extent for dim, extent in enumerate(x.shape) if dim not in spanned)
    scalars = scalar.at(0).reshape(x.size, math.prod(scalar.shape))
    scalars = jnp.broadcast_to(scalars, (x.size, tads)).ravel()
    return bind(call.replace(along=tuple(dim + 1 for dim in spanned)), x.at(0), scalars), 0


def _where(call: Call, *operands: Operand) -> Batched:
    rank = max(each.rank for each in operands)
    aligned = (
        jnp.expand_dims(each.at(0), range(1, 1 + rank - each.rank))
        if each.is_mapped
        else each.array
        for each in operands
    )
    return bind(call, *aligned), 0


_RULES: dict[str, Callable[..., Batched]] = {
    **dict.fromkeys(("cast", "concat", "copy", "split", "stack", "unstack"), _on_next_axis),
    **dict.fromkeys(("scatter", "scatter_add", "scatter_fill"), _on_next_axis),
    **dict.fromkeys(("segment_arg", "segment_reduce", "segment_softmax"), _within_rows),
    **dict.fromkeys(("dot_rows", "pool_rows"), _within_rows),
    "gather": _gather,
    "gather_nd": _gather_nd,
    "pull_rows": _pull_rows,
    "push_rows": _push_rows,
    "scalar_bool": _scalar_bool,
    "scatter_nd": _scatter_nd,
    "where": _where,
}


def _batch(arrays: Sequence[Array], dims: Sequence[int | None], *, call: Call) -> tuple[Any, Any]:
    pairs = list(zip(arrays, dims, strict=True))
    size = next(array.shape[dim] for array, dim in pairs if dim is not None)
    operands = [Operand(array, dim, size) for array, dim in pairs]
    # The rules take the call to be valid, and a mistake is best told in one example's shapes.
    infer(call, tuple(Spec(each.shape, each.array.dtype) for each in operands))
    results, place = _RULES.get(call.op, _in_a_loop)(call, *operands)
    return results, [place] * len(results)


batching.primitive_batchers[primitive] = _batch
