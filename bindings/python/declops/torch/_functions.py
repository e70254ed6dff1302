"""Typed functions over the `declops::` operators."""

from collections.abc import Sequence
from typing import Any, cast

import numpy
import torch
from torch import Tensor

from ._operators import ops

Index = Tensor | Sequence[Any] | int
Axes = Sequence[int] | int

_NARROW_INTEGERS = (torch.int8, torch.int16, torch.int32, torch.uint8, torch.uint16, torch.uint32)


def _index(index: Index, device: torch.device) -> Tensor:
    if isinstance(index, Tensor):
        return index
    listed = torch.tensor(index, device=device)
    # Floats and bools keep their dtype, for the op to refuse.
    return listed.long() if listed.dtype in _NARROW_INTEGERS or listed.numel() == 0 else listed


def _axes(along: Axes | None) -> Sequence[int] | None:
    return [along] if isinstance(along, int) else along


def _number(value: Any) -> Any:
    """An operator's Scalar takes no NumPy scalar."""
    return value.item() if isinstance(value, numpy.generic) else value


def gather(
    x: Tensor,
    index: Index,
    *,
    axis: int = 0,
    index_mode: str = "strict",
    fill: complex = 0,
    check: bool = False,
) -> Tensor:
    """Picks one element of x along the axis for each element of the index."""
    index = _index(index, x.device)
    out: Tensor = ops.gather(
        x, index, axis=axis, index_mode=index_mode, fill=_number(fill), check=check
    )
    return out


def pull_rows(
    x: Tensor,
    index: Index,
    *,
    axis: int | None = None,
    along: Axes | None = None,
    index_mode: str = "strict",
    fill: complex = 0,
    check: bool = False,
) -> Tensor:
    """Picks whole slices of x: on `axis` (default 0), or the TADs that span the axes `along`."""
    index = _index(index, x.device)
    out: Tensor = ops.pull_rows(
        x,
        index,
        axis=axis,
        along=_axes(along),
        index_mode=index_mode,
        fill=_number(fill),
        check=check,
    )
    return out


def gather_nd(
    x: Tensor,
    index: Index,
    *,
    batch_dims: int = 0,
    index_mode: str = "strict",
    fill: complex = 0,
    check: bool = False,
) -> Tensor:
    """Picks the slices of x that the tuples in the index's last axis name."""
    index = _index(index, x.device)
    out: Tensor = ops.gather_nd(
        x, index, batch_dims=batch_dims, index_mode=index_mode, fill=_number(fill), check=check
    )
    return out


def scatter(
    dest: Tensor,
    index: Index,
    src: Tensor,
    *,
    axis: int = 0,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool = False,
) -> Tensor:
    """A copy of dest with each element of src combined into it, in the index's order."""
    out: Tensor = ops.scatter(
        dest,
        _index(index, dest.device),
        src,
        axis=axis,
        reduce=reduce,
        include_self=include_self,
        index_mode=index_mode,
        relaxed=relaxed,
        check=check,
    )
    return out


def scatter_add(
    dest: Tensor,
    index: Index,
    src: Tensor,
    *,
    axis: int = 0,
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool = False,
) -> Tensor:
    """`scatter` with reduce="add"."""
    out: Tensor = ops.scatter_add(
        dest,
        _index(index, dest.device),
        src,
        axis=axis,
        include_self=include_self,
        index_mode=index_mode,
        relaxed=relaxed,
        check=check,
    )
    return out


def scatter_fill(
    dest: Tensor,
    index: Index,
    value: complex,
    *,
    axis: int = 0,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool = False,
) -> Tensor:
    """`scatter` of one value."""
    index = _index(index, dest.device)
    out: Tensor = ops.scatter_fill(
        dest, index, _number(value), axis=axis, index_mode=index_mode, relaxed=relaxed, check=check
    )
    return out


def push_rows(
    dest: Tensor,
    index: Index,
    src: Tensor,
    *,
    axis: int | None = None,
    along: Axes | None = None,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool = False,
) -> Tensor:
    """The reverse of `pull_rows`: a copy of dest with the slices of src combined into it."""
    out: Tensor = ops.push_rows(
        dest,
        _index(index, dest.device),
        src,
        axis=axis,
        along=_axes(along),
        reduce=reduce,
        include_self=include_self,
        index_mode=index_mode,
        relaxed=relaxed,
        check=check,
    )
    return out


def scatter_nd(
    dest: Tensor,
    index: Index,
    src: Tensor,
    *,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool = False,
) -> Tensor:
    """The reverse of `gather_nd`: a copy of dest with the slices of src combined into it."""
    out: Tensor = ops.scatter_nd(
        dest,
        _index(index, dest.device),
        src,
        reduce=reduce,
        include_self=include_self,
        index_mode=index_mode,
        relaxed=relaxed,
        check=check,
    )
    return out


def stack(tensors: Sequence[Tensor], *, axis: int = 0) -> Tensor:
    """Joins tensors of one shape on a new axis."""
    return cast(Tensor, ops.stack(list(tensors), axis=axis))


def unstack(x: Tensor, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A copy of each position on the axis."""
    return tuple(ops.unstack(x, axis=axis))


def concat(tensors: Sequence[Tensor], *, axis: int = 0) -> Tensor:
    """Joins tensors on an axis that they have."""
    return cast(Tensor, ops.concat(list(tensors), axis=axis))


def split(x: Tensor, *, sizes: Sequence[int], axis: int = 0) -> tuple[Tensor, ...]:
    """Copies of consecutive pieces of x, of the given lengths."""
    return tuple(ops.split(x, sizes=sizes, axis=axis))


def copy(x: Tensor) -> Tensor:
    """A contiguous copy."""
    return cast(Tensor, ops.copy(x))


def _operand(value: Tensor | complex, other: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value
    # Stored by declops, which refuses a value that the dtype cannot hold.
    first = other.new_zeros(1, dtype=torch.int64)
    return scatter_fill(other.new_zeros(1), first, value).reshape(())


def where(condition: Tensor, a: Tensor | complex, b: Tensor | complex) -> Tensor:
    """a where the condition holds and b elsewhere, broadcast. A number takes the other's dtype."""
    like = a if isinstance(a, Tensor) else b
    if not isinstance(like, Tensor):
        like = torch.tensor([a, b], device=condition.device)
    return cast(Tensor, ops.where(condition, _operand(a, like), _operand(b, like)))


def scalar_bool(
    x: Tensor,
    scalar: Tensor | complex | None = None,
    *,
    op: str,
    along: Axes | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Tests each element against one scalar, or with `along` against one for each TAD."""
    scalars, number = (scalar, None) if isinstance(scalar, Tensor) else (None, _number(scalar))
    return cast(
        Tensor, ops.scalar_bool(x, scalars, op=op, scalar=number, along=_axes(along), eps=eps)
    )


def group_index(
    index: Tensor, *, size: int, index_mode: str = "strict", check: bool = False
) -> tuple[Tensor, Tensor]:
    """The stable argsort of the index, and the size + 1 offsets of its groups."""
    order, offsets = ops.group_index(index, size=size, index_mode=index_mode, check=check)
    return order, offsets


def pool_rows(
    x: Tensor,
    index: Index,
    offsets: Index,
    weights: Tensor | None = None,
    *,
    reduce: str = "add",
    index_mode: str = "strict",
    check: bool = False,
) -> Tensor:
    """Row b reduces the rows index[offsets[b]:offsets[b + 1]] of x, in order."""
    if not (isinstance(index, Tensor) and isinstance(offsets, Tensor)):
        # The two need one dtype, and a list narrowed to i32 could wrap.
        pair = _index(index, x.device), _index(offsets, x.device)
        index, offsets = (each.long() if each.dtype == torch.int32 else each for each in pair)
    out: Tensor = ops.pool_rows(
        x, index, offsets, weights, reduce=reduce, index_mode=index_mode, check=check
    )
    return out
