"""The fake kernels, which give the shapes of each operator's results.

They are in Python because extents may be symbolic, and leave most validation to the real run.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._tensors import SHORT_NAMES

DTYPES = {short: getattr(torch, name) for name, short in SHORT_NAMES.items()}


def resolve_axis(axis: int | None, rank: int) -> int:
    if not -rank <= (axis or 0) < rank:
        raise ValueError(f"axis {axis or 0} is out of range for rank {rank}")
    return (axis or 0) % rank


def _spliced(x: Tensor, axis: int | None, extents: Sequence[int]) -> Tensor:
    """A new tensor like x, with `extents` in place of one axis."""
    at = resolve_axis(axis, x.ndim)
    return x.new_empty((*x.shape[:at], *extents, *x.shape[at + 1 :]))


def _like_first(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x.new_empty(x.shape)


def _gather(x: Tensor, index: Tensor, **_: Any) -> Tensor:
    return x.new_empty(index.shape)


def row_shape(shape: Sequence[int], axis: int | None, along: list[int] | None) -> list[int]:
    if along is None:
        return [extent for dim, extent in enumerate(shape) if dim != resolve_axis(axis, len(shape))]
    return [shape[dim] for dim in sorted({resolve_axis(dim, len(shape)) for dim in along})]


def split_axes(rank: int, out_along: list[int]) -> tuple[list[int], list[int]]:
    """The axes of pull_rows's result that the index has, and those that a row has."""
    spanned = sorted({resolve_axis(dim, rank) for dim in out_along})
    return [dim for dim in range(rank) if dim not in spanned], spanned


def pulled_shape(
    x: Sequence[int],
    index: Sequence[int],
    axis: int | None,
    along: list[int] | None,
    out_along: list[int] | None,
) -> list[int]:
    row = row_shape(x, axis, along)
    if out_along is None:
        first = resolve_axis(axis, len(x)) if along is None else 0
        return [*row[:first], *index, *row[first:]]
    rank = max([len(index) + len(out_along), *(max(dim, ~dim) + 1 for dim in out_along)])
    shape = [1] * rank
    for extents, axes in zip((index, row), split_axes(rank, out_along), strict=True):
        # From the last axis back. Extents that are left over join the first.
        for place, extent in enumerate(reversed(extents) if axes else (), 1):
            shape[axes[max(len(axes) - place, 0)]] *= extent
    return shape


def _pull_rows(x: Tensor, index: Tensor, **given: Any) -> Tensor:
    placing = (given.get(name) for name in ("axis", "along", "out_along"))
    return x.new_empty(pulled_shape(x.shape, index.shape, *placing))


def _gather_nd(x: Tensor, index: Tensor, *, batch_dims: int = 0, **_: Any) -> Tensor:
    return x.new_empty((*index.shape[:-1], *x.shape[batch_dims + int(index.shape[-1]) :]))


def _stack(tensors: list[Tensor], *, axis: int = 0) -> Tensor:
    shape = list(tensors[0].shape)
    shape.insert(resolve_axis(axis, len(shape) + 1), len(tensors))
    return tensors[0].new_empty(shape)


def _unstack(x: Tensor, *, axis: int = 0) -> list[Tensor]:
    return [_spliced(x, axis, ()) for _ in range(x.shape[resolve_axis(axis, x.ndim)])]


def _concat(tensors: list[Tensor], *, axis: int = 0) -> Tensor:
    at = resolve_axis(axis, tensors[0].ndim)
    return _spliced(tensors[0], at, [sum(tensor.shape[at] for tensor in tensors)])


def _split(x: Tensor, *, sizes: list[int], axis: int = 0) -> list[Tensor]:
    return [_spliced(x, axis, [size]) for size in sizes]


def _where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(torch.where(condition, a, b).shape)


def _scalar_bool(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x.new_empty(x.shape, dtype=torch.bool)


def _group_index(index: Tensor, *, size: int, **_: Any) -> tuple[Tensor, Tensor]:
    dtype = torch.int32 if index.dtype == torch.int32 else torch.int64
    return index.new_empty((index.numel(),), dtype=dtype), index.new_empty((size + 1,), dtype=dtype)


def _pool_rows(x: Tensor, index: Tensor, offsets: Tensor, *_: Any, **__: Any) -> Tensor:
    return _spliced(x, 0, [offsets.shape[0] - 1])


def _segment_reduce(x: Tensor, offsets: Tensor, *_: Any, **__: Any) -> Tensor:
    return _spliced(x, 0, [offsets.shape[0] - 1])


def _segment_arg(x: Tensor, offsets: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
    values = _segment_reduce(x, offsets)
    return values, values.new_empty(values.shape, dtype=torch.int64)


def _dot_rows(a: Tensor, a_index: Tensor, *_: Any, **__: Any) -> Tensor:
    return a.new_empty((a_index.shape[0], *a.shape[1:-1]))


def _cast(x: Tensor, *, dtype: str, **_: Any) -> Tensor:
    if dtype not in DTYPES:
        raise ValueError(f"cast: dtype is {dtype!r}, and must be one of {', '.join(DTYPES)}")
    return x.new_empty(x.shape, dtype=DTYPES[dtype])


def _nonzero(x: Tensor, *, size: int | None = None) -> tuple[Tensor, Tensor]:
    positions = x.new_empty((x.numel() if size is None else size,), dtype=torch.int64)
    return positions, positions.new_empty(())


FAKE_KERNELS: dict[str, Callable[..., Any]] = {
    "cast": _cast,
    "concat": _concat,
    "copy": _like_first,
    "dot_rows": _dot_rows,
    "gather": _gather,
    "gather_nd": _gather_nd,
    "group_index": _group_index,
    "nonzero": _nonzero,
    "pool_matches": _pool_rows,
    "pool_rows": _pool_rows,
    "pull_rows": _pull_rows,
    "push_rows": _like_first,
    "scalar_bool": _scalar_bool,
    "scatter": _like_first,
    "scatter_add": _like_first,
    "scatter_fill": _like_first,
    "scatter_nd": _like_first,
    "segment_arg": _segment_arg,
    "segment_reduce": _segment_reduce,
    "segment_softmax": _like_first,
    "split": _split,
    "stack": _stack,
    "unstack": _unstack,
    "where": _where,
}
