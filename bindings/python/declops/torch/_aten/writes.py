"""The writes by index, each in place."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import declops

from .._settings import Check, Declined
from .calls import (
    HALVES,
    INDEX_DTYPES,
    axis_of,
    call,
    combine,
    lifted,
    number,
    place_of_subscripts,
    require,
    require_index,
)

_LONG = (torch.int64,)
_SCATTER_REDUCTIONS = {None: "none", "add": "add", "multiply": "mul"}
INDEX_REDUCTIONS = {"prod": "mul", "mean": "mean", "amin": "min", "amax": "max"}
REDUCTIONS = {**INDEX_REDUCTIONS, "sum": "add", "min": "min", "max": "max"}


def _reduction(names: dict[Any, str], name: str | None) -> str:
    require(name in names, "it has no such reduction")
    return names[name]


def _scatter(
    check: Check, dest: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, keep: bool = True
) -> None:
    require_index(index)
    shape = index.shape
    if not (shape and src.shape == shape and dest.ndim):
        dest, index, src = lifted(dest), lifted(index), lifted(src)
        if src.ndim == index.ndim:
            src = src[tuple(map(slice, index.shape))]
    combine(declops.scatter, dest, index, src, reduce, check, axis=dim, include_self=keep)


def scatter(
    check: Check, dest: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str | None = None
) -> None:
    _scatter(check, dest, dim, index, src, _reduction(_SCATTER_REDUCTIONS, reduce))


def scatter_add(check: Check, dest: Tensor, dim: int, index: Tensor, src: Tensor) -> None:
    _scatter(check, dest, dim, index, src, "add")


def scatter_reduce(
    check: Check,
    dest: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool = True,
) -> None:
    _scatter(check, dest, dim, index, src, _reduction(REDUCTIONS, reduce), include_self)


def _fill(check: Check, dest: Tensor, axis: int, index: Tensor, value: Any, mode: str) -> None:
    dest, value = lifted(dest.data), number(dest, value)
    call(
        declops.scatter_fill, dest, index, value, out=dest, axis=axis, index_mode=mode, check=check
    )


def scatter_value(
    check: Check, dest: Tensor, dim: int, index: Tensor, value: Any, reduce: str | None = None
) -> None:
    require_index(index)
    if reduce is None:
        _fill(check, dest, axis_of(dest, dim), lifted(index), value, "strict")
    else:
        src = dest.new_full((), number(dest, value)).expand(index.shape)
        scatter(check, dest, dim, index, src, reduce)


def _rows(
    dest: Tensor, index: Tensor, source: Tensor, dtypes: tuple[torch.dtype, ...] = INDEX_DTYPES
) -> tuple[Tensor, Tensor, Tensor]:
    require_index(index, dtypes)
    rank, index_rank = dest.ndim, index.ndim
    if index_rank > 1 or source.ndim != rank:
        raise Declined("its ranks do not match", could_vary=index.numel() > 1)
    if rank and index_rank:
        return dest, index, source
    return lifted(dest), lifted(index), lifted(source)


def index_copy(check: Check, dest: Tensor, dim: int, index: Tensor, source: Tensor) -> None:
    dest, index, source = _rows(dest, index, source, _LONG)
    combine(declops.push_rows, dest, index, source, "none", check, axis=dim)


def index_reduce(
    check: Check,
    dest: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    include_self: bool = True,
) -> None:
    dest, index, source = _rows(dest, index, source)
    ours = _reduction(INDEX_REDUCTIONS, reduce)
    combine(
        declops.push_rows, dest, index, source, ours, check, axis=dim, include_self=include_self
    )


def _add_wider(check: Check, dest: Tensor, index: Tensor, terms: Tensor, **where: Any) -> None:
    """Adds f32 terms to rows of a half type, which round once, and copies only those rows."""
    rows = call(declops.pull_rows, dest.data, index, check=check, **where).float()
    # Each row's sum is made at the position of its last entry.
    order = index.argsort(stable=True)
    slots = order[torch.searchsorted(index[order], index.contiguous(), right=True) - 1]
    axis = where.get("axis", 0)
    combine(declops.push_rows, rows, slots, terms, "add", None, axis=axis, index_mode="skip")
    combine(declops.push_rows, dest, index, rows.to(dest.dtype), "none", check, **where)


def add_rows(
    check: Check, dest: Tensor, index: Tensor, rows: Tensor, alpha: Any, **where: Any
) -> None:
    """`where` is push_rows' `axis` or `along`."""
    if alpha != 1:
        require(rows.dtype == dest.dtype, "its dtypes differ")
        if rows.dtype in HALVES:
            return _add_wider(check, dest, index, rows.data.float().mul_(alpha), **where)
        rows = rows.data * number(rows, alpha)
    return combine(declops.push_rows, dest, index, rows, "add", check, **where)


def index_add(
    check: Check, dest: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1
) -> None:
    dest, index, source = _rows(dest, index, source)
    add_rows(check, dest, index, source, alpha, axis=dim)


def index_fill(check: Check, dest: Tensor, dim: int, index: Tensor, value: Any) -> None:
    require_index(index, _LONG)
    is_tensor = isinstance(value, Tensor)
    require(index.ndim <= 1 and not (is_tensor and value.ndim), "its ranks do not match")
    axis, shape = axis_of(dest, dim), list(lifted(dest).shape)
    shape[axis] = index.numel()
    spread = index.view(-1, *[1] * (len(shape) - axis - 1)).expand(shape)
    if is_tensor and (value.device, value.dtype) == (dest.device, dest.dtype):  # with no wait
        src = value.data.expand(shape)
        combine(
            declops.scatter,
            lifted(dest),
            spread,
            src,
            "none",
            check,
            axis=axis,
            index_mode="signed",
        )
    else:
        _fill(check, dest, axis, spread, value.item() if is_tensor else value, "signed")


def put(
    check: Check, dest: Tensor, index: Tensor, source: Tensor, accumulate: bool = False
) -> None:
    require_index(index, _LONG)
    require(source.numel() == index.numel(), "its source and index differ in size")
    reduce, source = "add" if accumulate else "none", source.reshape(index.shape)
    combine(declops.push_rows, dest, index, source, reduce, check, along=(), index_mode="signed")


def _integer_indices(dest: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """By axis. A mask becomes the coordinates of its true elements."""
    found, axis = {}, 0
    is_alone = sum(index is not None for index in indices) == 1
    for index in indices:
        parts: Sequence[Tensor | None] = (index,)
        if index is not None and index.dtype not in INDEX_DTYPES:
            fits = index.ndim and index.shape == dest.shape[axis : axis + index.ndim]
            is_mask = index.dtype == torch.bool and fits
            require(
                is_mask, "an index is not integers, nor a mask that fits", could_vary=not is_alone
            )
            parts = index.nonzero().unbind(1)
        for part in parts:
            if part is not None:
                found[axis] = part.to(dest.device) if part.is_cpu and not dest.is_cpu else part
            axis += 1
    require(found and axis <= dest.ndim, "it has no index, or too many")
    return found


def _broadcast(values: Tensor, shape: Sequence[int]) -> Tensor:
    if values.shape == tuple(shape):
        return values
    pairs = zip(reversed(values.shape), reversed(shape), strict=False)
    fits = values.ndim <= len(shape) and all(have in (1, want) for have, want in pairs)
    require(fits, "its values do not broadcast")
    return values.expand(shape)


def _fill_masked(dest: Tensor, indices: Sequence[Tensor | None], value: Tensor) -> bool:
    """Stores one value through one mask, if that is the call, with no wait for the GPU."""
    *before, mask = indices
    if mask is None or mask.dtype != torch.bool or any(each is not None for each in before):
        return False
    end = len(before) + mask.ndim
    if end > dest.ndim or mask.shape != dest.shape[len(before) : end] or value.ndim > 1:
        return False
    require(value.dtype == dest.dtype, "its dtypes differ", could_vary=False)
    dest, mask = dest.data, mask.to(dest.device)[(..., *[None] * (dest.ndim - end))]
    call(declops.where, mask, value.data.reshape(()), dest, out=dest)
    return True


def index_put(
    check: Check,
    dest: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> None:
    if values.is_cpu and not dest.is_cpu and values.ndim == 0:
        values = torch.full((), values.item(), dtype=values.dtype, device=dest.device)
    if indices and values.numel() == 1 and not accumulate and _fill_masked(dest, indices, values):
        return
    by_axis = _integer_indices(dest, indices)
    axes, parts = list(by_axis), list(by_axis.values())
    if len(parts) > 1:
        shapes = [part.shape[::-1] for part in parts]
        for place in range(max(map(len, shapes))):
            extents = {shape[place] for shape in shapes if place < len(shape)}
            require(len(extents - {1}) <= 1, "its indices do not broadcast")
        parts = torch.broadcast_tensors(*parts)  # type: ignore[no-untyped-call]
    require_index(parts[0])
    start = place_of_subscripts(axes)
    shape = [extent for axis, extent in enumerate(dest.shape) if axis not in by_axis]
    shape[start:start] = parts[0].shape
    src, reduce = _broadcast(values, shape), "add" if accumulate else "none"
    if len(parts) == 1:
        op, index, where = declops.push_rows, parts[0], {"axis": start}
    else:
        leading = range(parts[0].ndim)
        dest = dest.movedim(axes, tuple(range(len(axes))))
        src = src.movedim(tuple(start + dim for dim in leading), tuple(leading))
        op, index, where = declops.scatter_nd, torch.stack(parts, -1), {}  # type: ignore[assignment]
    combine(op, dest, index, src, reduce, check, index_mode="signed", **where)


def _max_unpool(check: Check, x: Tensor, index: Tensor, size: Sequence[int], rank: int) -> Tensor:
    require_index(index, _LONG)
    is_regular = len(size) == rank and x.ndim - rank in (1, 2) and x.shape == index.shape
    require(is_regular and min(size) > 0 and x.is_floating_point(), "its arguments do not match")
    out = x.new_zeros(*x.shape[:-rank], math.prod(size))
    _scatter(check, out, -1, index.flatten(-rank), x.flatten(-rank), "none")
    out = out.view(*x.shape[:-rank], *size).data
    is_channels_last = x.ndim == 4 and rank == 2 and x.dim_order() == (0, 2, 3, 1)
    return out.contiguous(memory_format=torch.channels_last) if is_channels_last else out


def max_unpool2d(check: Check, x: Tensor, indices: Tensor, output_size: Sequence[int]) -> Tensor:
    return _max_unpool(check, x, indices, output_size, 2)


def max_unpool3d(
    check: Check,
    x: Tensor,
    indices: Tensor,
    output_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
) -> Tensor:
    require(len(stride) == len(padding) == 3 and min(stride) > 0, "its arguments do not match")
    return _max_unpool(check, x, indices, output_size, 3)
