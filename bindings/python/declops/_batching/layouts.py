"""Where the indexed ops have their axes, which derivatives need to know too."""

from collections.abc import Sequence

from .._call import Call
from .._tensors import Shape
from .operands import Array, Arrays


def indexed_axes(rank: int, call: Call) -> list[int]:
    """Of the table of pull_rows or push_rows."""
    if call["along"] is None:
        return [call["axis"] % rank]
    spanned = {dim % rank for dim in call["along"]}
    return [dim for dim in range(rank) if dim not in spanned]


def index_axes(call: Call, table_rank: int, index_rank: int) -> tuple[int, ...]:
    """Of the rows that pull_rows gives and push_rows takes: those that are the index's."""
    first = call["axis"] % table_rank if call["along"] is None else 0
    return tuple(range(first, first + index_rank))


def into_tads(
    arrays: Arrays, rows: Array, leading: tuple[int, ...], shape: Shape, out_along: Sequence[int]
) -> Array:
    """Lays out a result of pull_rows, whose `leading` axes number the rows, as out_along would."""
    rows = arrays.xp.moveaxis(rows, leading, tuple(range(len(leading))))
    spanned = sorted({dim % len(shape) for dim in out_along})
    order = (*(dim for dim in range(len(shape)) if dim not in spanned), *spanned)
    rows = rows.reshape([shape[dim] for dim in order])
    return arrays.xp.moveaxis(rows, tuple(range(len(order))), order)


def with_batch_coordinates(arrays: Arrays, tuples: Array, batch_dims: int) -> Array:
    """scatter_nd has no batch_dims, so each tuple gets its batch's coordinates in front."""
    if not batch_dims:
        return tuples
    tuples, parts = arrays.counting(tuples, sum(tuples.shape[:batch_dims])), []
    for dim, extent in enumerate(tuples.shape[:batch_dims]):
        line = arrays.arange(extent, tuples).reshape(extent, *[1] * (tuples.ndim - dim - 1))
        parts.append(arrays.xp.broadcast_to(line, (*tuples.shape[:-1], 1)))
    return arrays.xp.concatenate([*parts, tuples], -1)
