"""From a workload's sizes to its Case, and to the words that describe its input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from .case import Case, Reduce, as_given
from .cases import dense, reads, segments, writes
from .inputs import Inputs, K, M


class Big(int):
    """An extent that is cut down on a CPU."""


class Medium(int):
    """An extent that both devices take whole by default."""


Shape = tuple[int, ...]


@dataclass(frozen=True)
class Recipe:
    describe: Callable[[Inputs], str]
    build: Callable[[Inputs], Case]
    # For a sum of rows by one index, the number of elements in a row.
    summed_width: int | None = None


@dataclass(frozen=True)
class Ids:
    """How ids are drawn: draw(inputs, limit, count)."""

    label: str
    draw: Callable[[Inputs, int, int], Tensor]


def zipf(exponent: float) -> Ids:
    return Ids(f", Zipf {exponent:g}", lambda make, limit, n: make.zipf(limit, exponent, n))


UNIFORM = Ids("", lambda make, limit, n: make.uniform(limit, n))
NARROW = Ids(", i32 ids", lambda make, limit, n: make.uniform(limit, n).int())
SORTED = Ids(", sorted", lambda make, limit, n: make.uniform(limit, n).sort().values)
DISTINCT = Ids(", distinct", lambda make, limit, n: make.permutation(limit)[:n].clone())
DISTINCT_SORTED = Ids(
    ", distinct, sorted", lambda make, limit, n: make.permutation(limit)[:n].sort().values
)
IN_BLOCKS = Ids(
    ", in blocks of 32 that come in order",
    lambda make, limit, n: make.uniform(limit // 32, n).sort().values * 32 + make.uniform(32, n),
)
EVEN = Ids(", as many each", lambda make, limit, n: make.permutation(n) % limit)
CLUSTERED = Ids(", all in the first 1/256", lambda make, limit, n: make.uniform(limit // 256, n))
HALF_HOT = Ids(
    ", half to one row",
    lambda make, limit, n: make.uniform(limit, n).masked_fill_(make.values(torch.bool, n), 7),
)


def _extent(make: Inputs, extent: int) -> int:
    """A plain int, since some versions of torch.compile take no subclass."""
    if isinstance(extent, Medium):
        return int(make.medium(extent))
    return int(make.big(extent) if isinstance(extent, Big) else extent)


def _shape(make: Inputs, shape: Shape) -> Shape:
    return tuple(_extent(make, extent) for extent in shape)


def _values(make: Inputs, dtype: torch.dtype, shape: Shape) -> Tensor:
    return make.values(dtype, *_shape(make, shape))


def _with(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _words(make: Inputs, item: Any) -> str:
    if isinstance(item, torch.dtype):
        name = str(item).removeprefix("torch.")
        return name.replace("float", "f").replace("uint", "u").replace("int", "i")
    if isinstance(item, tuple):
        return f"[{','.join(_words(make, extent) for extent in item)}]"
    if isinstance(item, int):
        n = _extent(make, item)
        return f"{n // M}M" if n and n % M == 0 else f"{n // K}K" if n and n % K == 0 else str(n)
    return item.label if isinstance(item, Ids) else str(item)


def _recipe(build: Callable[[Inputs], Case], text: str, *items: Any) -> Recipe:
    return Recipe(lambda make: text.format(*(_words(make, item) for item in items)), build)


def pull(dtype: torch.dtype, shape: Shape, n: int, ids: Ids = UNIFORM, axis: int = 0) -> Recipe:
    def build(make: Inputs) -> Case:
        x = _values(make, dtype, shape)
        return reads.pull_rows(x, ids.draw(make, x.shape[axis], _extent(make, n)), axis)

    return _recipe(build, "{} {}, {} ids on axis {}{}", dtype, shape, n, axis, ids)


def _lane_index(make: Inputs, shape: Shape, axis: int, n: int | None) -> Tensor:
    """n uniform ids in each lane; with None, a permutation of each row."""
    shape = _shape(make, shape)
    if n is None:
        return make.distinct_per_row(shape[1], *shape)
    return make.uniform(shape[axis], *_with(shape, axis, _extent(make, n)))


def _lane_words(shape: Shape, axis: int, n: int | None) -> Shape | str:
    return "permuting each row" if n is None else _with(shape, axis, n)


def gather(
    dtype: torch.dtype, shape: Shape, axis: int, n: int | None, *, allocate: bool = False
) -> Recipe:
    def build(make: Inputs) -> Case:
        index = _lane_index(make, shape, axis, n)
        return reads.gather(_values(make, dtype, shape), index, axis, allocate=allocate)

    return _recipe(
        build, "{} {}, index {}, axis {}", dtype, shape, _lane_words(shape, axis, n), axis
    )


def gather_expanded(dtype: torch.dtype, shape: Shape, n: int) -> Recipe:
    def build(make: Inputs) -> Case:
        x = _values(make, dtype, shape)
        return reads.gather_expanded(x, make.uniform(x.shape[1], len(x), n))

    return _recipe(build, "{} {}, index {} expanded, axis 1", dtype, shape, (shape[0], n))


def scatter(dtype: torch.dtype, shape: Shape, axis: int, n: int | None, reduce: Reduce) -> Recipe:
    def build(make: Inputs) -> Case:
        index = _lane_index(make, shape, axis, n)
        src = make.values(dtype, *index.shape)
        return writes.scatter(_values(make, dtype, shape), index, src, axis, reduce)

    index = _lane_words(shape, axis, n)
    return _recipe(build, "into {} {}, index {}, axis {}", dtype, shape, index, axis)


def histogram(dtype: torch.dtype, bins: int, n: int, ids: Ids) -> Recipe:
    def build(make: Inputs) -> Case:
        index = ids.draw(make, _extent(make, bins), _extent(make, n))
        src = make.values(dtype, *index.shape)
        return writes.scatter(_values(make, dtype, (bins,)), index, src, 0, "add")

    recipe = _recipe(build, "into {} {}, index {}{}", dtype, (bins,), (n,), ids)
    return replace(recipe, summed_width=1)


def fill(dtype: torch.dtype, shape: Shape, n: int) -> Recipe:
    def build(make: Inputs) -> Case:
        dest = _values(make, dtype, shape)
        return writes.scatter_fill(dest, make.distinct_per_row(dest.shape[1], len(dest), n))

    return _recipe(build, "{} {}, {} distinct ids a row", dtype, shape, n)


def push(
    dtype: torch.dtype,
    shape: Shape,
    rows: int,
    reduce: Reduce,
    ids: Ids = UNIFORM,
    *,
    expanded: bool = False,
) -> Recipe:
    def build(make: Inputs) -> Case:
        src, dest = _values(make, dtype, shape), _values(make, dtype, _with(shape, 0, rows))
        op = writes.scatter_expanded if expanded else writes.push_rows
        return op(dest, ids.draw(make, len(dest), len(src)), src, reduce)

    note = ", index expanded" if expanded else ""
    recipe = _recipe(build, "{} {} into {} rows{}{}", dtype, shape, rows, ids, note)
    return replace(recipe, summed_width=shape[1] if reduce == "add" else None)


def nd(dtype: torch.dtype, shape: Shape, n: int, reduce: Reduce | None = None) -> Recipe:
    """gather_nd by pairs of ids, or with a reduction scatter_nd."""

    def build(make: Inputs) -> Case:
        x, count = _values(make, dtype, shape), _extent(make, n)
        pairs = torch.stack([make.uniform(limit, count) for limit in x.shape[:2]], 1)
        if reduce is None:
            return reads.gather_nd(x, pairs)
        return writes.scatter_nd(x, pairs, make.values(dtype, count, *x.shape[2:]), reduce)

    return _recipe(build, "{} {}, {} pairs of ids", dtype, shape, n)


def pool(
    dtype: torch.dtype,
    shape: Shape,
    bags: int,
    length: int,
    ids: Ids = UNIFORM,
    *,
    ragged: bool = False,
    weighted: bool = False,
) -> Recipe:
    def build(make: Inputs) -> Case:
        x, count = _values(make, dtype, shape), _extent(make, bags)
        n = count * length
        lengths = torch.bincount(
            (UNIFORM if ragged else EVEN).draw(make, count, n), minlength=count
        )
        weights = make.values(dtype, n) if weighted else None
        return reads.pool_rows(x, ids.draw(make, len(x), n), lengths, weights)

    note = " on average" * ragged + ", weighted" * weighted
    return _recipe(build, "{} {}, {} bags of {}{}{}", dtype, shape, bags, length, note, ids)


def group(n: int, size: int, ids: Ids = UNIFORM) -> Recipe:
    def build(make: Inputs) -> Case:
        limit = _extent(make, size)
        return reads.group_index(ids.draw(make, limit, _extent(make, n)), limit)

    return _recipe(build, "{} ids below {}{}", n, size, ids)


def segment(op: str, shape: Shape, size: int, ids: Ids) -> Recipe:
    """`op` is a reduction, "positive add", "arg", or a "softmax", "sorted" or "ungrouped"."""

    def build(make: Inputs) -> Case:
        x, limit = _values(make, torch.float32, shape), _extent(make, size)
        drawn = ids.draw(make, limit, len(x))
        if op.endswith("softmax"):
            drawn = drawn.sort().values if op == "sorted softmax" else drawn
            return segments.segment_softmax(x, drawn, limit, grouped=op != "ungrouped softmax")
        if op == "arg":
            return segments.segment_arg(x, drawn.sort().values, limit)
        x = x.abs() if op == "positive add" else x
        return segments.segment_reduce(x, drawn.sort().values, limit, op.split()[-1])

    return _recipe(build, "f32 {} in {} segments{}, {}", shape, size, ids, op)


def neighbours(op: str, shape: Shape, edges: int, ids: Ids) -> Recipe:
    """For each node, the "arg" or the "weighted sum" of its neighbours' rows."""

    def build(make: Inputs) -> Case:
        x, n = _values(make, torch.float32, shape), _extent(make, edges)
        targets, sources = ids.draw(make, len(x), n).sort().values, make.uniform(len(x), n)
        if op == "arg":
            return segments.arg_of_neighbours(x, sources, targets)
        weights = make.values(torch.float32, n, *shape[1:-1])
        return segments.sum_of_neighbours(x, sources, targets, weights)

    return _recipe(build, "f32 {}, {} edges{}, {}", shape, edges, ids, op)


def dot(shape: Shape, entries: int, ids: Ids) -> Recipe:
    def build(make: Inputs) -> Case:
        a, b = (_values(make, torch.float32, shape) for _ in range(2))
        n = _extent(make, entries)
        # Distinct pairs in order, as a sparse matrix has them.
        pairs = torch.unique(ids.draw(make, len(a), n) * len(b) + make.uniform(len(b), n))
        return segments.dot_rows(a, pairs // len(b), b, pairs % len(b))

    return _recipe(build, "f32 {} twice, up to {} pairs{}", shape, entries, ids)


def cast(dtype: torch.dtype, shape: Shape, to: torch.dtype) -> Recipe:
    return _recipe(
        lambda make: dense.cast(_values(make, dtype, shape), to), "{} {} to {}", dtype, shape, to
    )


def nonzero(n: int, odds: int) -> Recipe:
    return _recipe(
        lambda make: dense.nonzero(make.uniform(odds, _extent(make, n)) == 0),
        "{} bools, 1 in {} true",
        n,
        odds,
    )


def stack(
    count: int, dtype: torch.dtype, shape: Shape, axis: int, *, transposed: bool = False
) -> Recipe:
    def build(make: Inputs) -> Case:
        parts = [_values(make, dtype, shape) for _ in range(count)]
        return dense.stack(parts, axis, dense.transposed if transposed else as_given)

    note = " transposed" * transposed
    return _recipe(build, "{} of {} {}{}, axis {}", count, dtype, shape, note, axis)


def unstack(dtype: torch.dtype, shape: Shape, axis: int) -> Recipe:
    def build(make: Inputs) -> Case:
        return dense.unstack(_values(make, dtype, shape), axis)

    return _recipe(build, "{} {}, axis {}", dtype, shape, axis)


def concat(dtype: torch.dtype, rows: int, widths: Shape) -> Recipe:
    def build(make: Inputs) -> Case:
        return dense.concat([_values(make, dtype, (rows, width)) for width in widths], 1)

    return _recipe(build, "{} rows of {}, widths {}, axis 1", rows, dtype, widths)


def split(dtype: torch.dtype, rows: int, widths: Shape) -> Recipe:
    def build(make: Inputs) -> Case:
        return dense.split(_values(make, dtype, (rows, sum(widths))), list(widths), 1)

    return _recipe(build, "{} rows of {}, widths {}, axis 1", rows, dtype, widths)


def swap(dtype: torch.dtype, shape: Shape, first: int = 0, second: int = 1) -> Recipe:
    def build(make: Inputs) -> Case:
        return dense.copy(_values(make, dtype, shape), lambda x: [x.swapaxes(first, second)])

    return _recipe(build, "{} {}, axes {} and {} swapped", dtype, shape, first, second)


def where(dtype: torch.dtype, shape: Shape, condition: Shape) -> Recipe:
    def build(make: Inputs) -> Case:
        a, b = _values(make, dtype, shape), _values(make, dtype, shape)
        return dense.where(_values(make, torch.bool, condition), a, b)

    return _recipe(build, "{} {}, condition {}", dtype, shape, condition)


def compare(dtype: torch.dtype, shape: Shape, columns: slice | None = None) -> Recipe:
    scalar = 0.5 if dtype.is_floating_point else 50

    def view(x: Any) -> Sequence[Any]:
        return [x if columns is None else x[:, columns]]

    def build(make: Inputs) -> Case:
        return dense.greater(_values(make, dtype, shape), scalar, view)

    note = "" if columns is None else f", columns {columns.start}:{columns.stop}"
    if columns is not None and columns.step:
        note += f":{columns.step}"
    return _recipe(build, "{} {}{} > {}", dtype, shape, note, scalar)


def compare_lanes(dtype: torch.dtype, shape: Shape, axis: int) -> Recipe:
    def build(make: Inputs) -> Case:
        x = _values(make, dtype, shape)
        return dense.greater_per_lane(x, make.values(dtype, x.shape[1 - axis]), axis)

    return _recipe(build, "{} {} > one scalar a {}", dtype, shape, "row" if axis else "column")
