"""The rules in which an op's own axes carry the batch, so that each index keeps its own range."""

import math
from collections.abc import Callable

from .._call import Call
from .._registry import describe
from .._signatures import takes_list
from .layouts import index_axes, indexed_axes, with_batch_coordinates
from .operands import Array, Batched, Operand


def _behind_batch(axis: int) -> int:
    return axis + 1 if axis >= 0 else axis


def on_next_axis(call: Call, *operands: Operand) -> Batched:
    if call["axis"] is not None:
        call = call.replace(axis=_behind_batch(call["axis"]))
    return operands[0].arrays.run(call, *(each.at(0) for each in operands)), 0


def gather(call: Call, x: Operand, index: Operand) -> Batched:
    if x.is_mapped:
        return on_next_axis(call, x, index)
    # The examples follow each other on the axis, so x is not repeated.
    axis, shape = call["axis"] % x.rank, index.shape
    apart = index.at(axis)
    joined = apart.reshape(*shape[:axis], index.size * shape[axis], *shape[axis + 1 :])
    return [x.arrays.run(call, x.array, joined)[0].reshape(apart.shape)], axis


def gather_nd(call: Call, x: Operand, index: Operand) -> Batched:
    shared = call["batch_dims"]
    if not x.is_mapped:
        return x.arrays.run(call, x.array, index.at(shared)), shared
    return x.arrays.run(call.replace(batch_dims=shared + 1), x.at(0), index.at(0)), 0


def scatter_nd(call: Call, dest: Operand, index: Operand, src: Operand) -> Batched:
    tuples = with_batch_coordinates(dest.arrays, index.at(0), 1)
    return dest.arrays.run(call, dest.at(0), tuples, src.at(0)), 0


class _Rows:
    """Where pull_rows and push_rows have a table's slots, and the index's axes in the values."""

    def __init__(self, call: Call, table: Operand, index: Operand) -> None:
        self.call, self.table, self.index = call, table, index
        indexed = indexed_axes(table.rank, call)
        self.first = indexed[0] if call["along"] is None else 0
        # Behind the batch: where those axes are, and where they are when they come first.
        self.slots = tuple(dim + 1 for dim in indexed)
        self.leading_slots = tuple(range(1, len(indexed) + 1))
        self.entries = tuple(dim + 1 for dim in index_axes(call, table.rank, index.rank))
        self.leading_entries = tuple(range(1, index.rank + 1))

    def with_batch_in_rows(self) -> tuple[Call, int]:
        """For one index and a table with its batch first; also the batch's place in the values."""
        if self.call["along"] is None:
            return self.call.replace(axis=self.first + 1), 0
        along = (0, *map(_behind_batch, self.call["along"]))
        return self.call.replace(along=along), self.index.rank

    def slots_first(self) -> Array:
        """The table as [batch, the indexed axes..., the row...]."""
        return self.table.arrays.xp.moveaxis(self.table.at(0), self.slots, self.leading_slots)

    def flat_table(self) -> Array:
        """The table as [batch, slots, the row...]."""
        table, end = self.slots_first(), len(self.slots) + 1
        return table.reshape(self.table.size, math.prod(table.shape[1:end]), *table.shape[end:])

    def as_tuples(self, op: str) -> Call:
        return self.call.replace(op, axis=None, along=None)


def pull_rows(call: Call, x: Operand, index: Operand) -> Batched:
    """Without out_along."""
    rows, arrays = _Rows(call, x, index), x.arrays
    if not x.is_mapped:
        return arrays.run(call, x.array, index.at(0)), rows.first
    if not index.is_mapped:
        call, place = rows.with_batch_in_rows()
        return arrays.run(call, x.at(0), index.array), place
    call = rows.as_tuples("gather_nd").replace(batch_dims=1)
    (out,) = arrays.run(call, rows.flat_table(), index.at(0)[..., None])
    return [arrays.xp.moveaxis(out, rows.leading_entries, rows.entries)], 0


def push_rows(call: Call, dest: Operand, index: Operand, src: Operand) -> Batched:
    rows, arrays = _Rows(call, dest, index), dest.arrays
    if not index.is_mapped:
        call, place = rows.with_batch_in_rows()
        return arrays.run(call, dest.at(0), index.array, src.at(place)), 0
    tuples = with_batch_coordinates(arrays, index.at(0)[..., None], 1)
    items = arrays.xp.moveaxis(src.at(0), rows.entries, rows.leading_entries)
    (out,) = arrays.run(rows.as_tuples("scatter_nd"), rows.flat_table(), tuples, items)
    out = out.reshape(rows.slots_first().shape)
    return [arrays.xp.moveaxis(out, rows.leading_slots, rows.slots)], 0


def within_rows_or(otherwise: Callable[..., Batched]) -> Callable[..., Batched]:
    """For the ops on bags and pairs of rows. If the examples share their indices and offsets, the
    batch becomes a row's first axis."""

    def rule(call: Call, *operands: Operand) -> Batched:
        pairs = list(zip(operands, map(takes_list, describe(call.op).inputs), strict=False))
        if any(each.is_mapped and is_index for each, is_index in pairs):
            return otherwise(call, *operands)
        given = (each.array if is_index else each.at(1) for each, is_index in pairs)
        return operands[0].arrays.run(call, *given), 1

    return rule


def scalar_bool(call: Call, x: Operand, scalar: Operand | None = None) -> Batched:
    if scalar is None:
        return x.arrays.run(call, x.at(0)), 0
    spanned = range(x.rank) if call["along"] is None else {dim % x.rank for dim in call["along"]}
    tads = math.prod(extent for dim, extent in enumerate(x.shape) if dim not in spanned)
    scalars = scalar.at(0).reshape(x.size, math.prod(scalar.shape))
    scalars = x.arrays.xp.broadcast_to(scalars, (x.size, tads)).reshape(x.size * tads)
    along = tuple(dim + 1 for dim in spanned)
    return x.arrays.run(call.replace(along=along), x.at(0), scalars), 0


def where(call: Call, *operands: Operand) -> Batched:
    rank = max(each.rank for each in operands)
    aligned = (
        each.at(0).reshape(each.size, *[1] * (rank - each.rank), *each.shape)
        if each.is_mapped
        else each.array
        for each in operands
    )
    return operands[0].arrays.run(call, *aligned), 0
