"""ATen's indexing ops, spelt in declops.

Each function takes the arguments of the ATen op, in the schema's order, and then `check`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _functions as ours
from ._reductions import widened

_forward_ad: Any = forward_ad

Indices = Sequence[Tensor | None]

REDUCTIONS = {
    "add": "add",
    "sum": "add",
    "multiply": "mul",
    "prod": "mul",
    "mean": "mean",
    "amin": "min",
    "amax": "max",
}


def _constant(like: Tensor, value: Any, shape: Sequence[int]) -> Tensor:
    # Converted by PyTorch, which truncates where declops would refuse. For fewer than two elements
    # it would skip its test for overflow.
    return like.new_full((2,), value)[0].expand(shape)


def gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool, check: bool | None) -> Tensor:
    return ours.gather(x, index, axis=dim, check=check)


def index_select(x: Tensor, dim: int, index: Tensor, check: bool | None) -> Tensor:
    return ours.pull_rows(x, index.reshape(-1), axis=dim, check=check)


def take(x: Tensor, index: Tensor, check: bool | None) -> Tensor:
    return ours.pull_rows(x, index, along=(), index_mode="signed", check=check)


def put(dest: Tensor, index: Tensor, src: Tensor, accumulate: bool, check: bool | None) -> Tensor:
    reduce = "add" if accumulate else "none"
    src = src.reshape(index.shape)
    return ours.push_rows(
        dest, index, src, along=(), reduce=reduce, index_mode="signed", check=check
    )


def embedding(table: Tensor, index: Tensor, *_for_backward: Any, check: bool | None) -> Tensor:
    return ours.pull_rows(table, index, check=check)


def embedding_backward(
    grad: Tensor,
    index: Tensor,
    rows: int,
    padding: int,
    scale_by_frequency: bool,
    check: bool | None,
) -> Tensor:
    terms = widened(grad) if scale_by_frequency else grad
    zeros = _constant(terms, 0, (rows, grad.shape[-1]))
    if padding >= 0:
        index = index.masked_fill(index == padding, -1)
    total = ours.push_rows(zeros, index, terms, reduce="add", index_mode="padded", check=check)
    if not scale_by_frequency:
        return total
    ones = _constant(index, 1, index.shape)
    counts = ours.push_rows(index.new_zeros(rows), index, ones, reduce="add", index_mode="skip")
    return total.mul_(counts.clamp(min=1).double().reciprocal()[:, None]).to(grad.dtype)


def scatter(
    dest: Tensor,
    dim: int,
    index: Tensor,
    src: Any,
    reduce: str | None = None,
    include_self: bool = True,
    *,
    check: bool | None,
) -> Tensor:
    if index.ndim == 0:
        index = index[None]
    if not isinstance(src, Tensor):
        src = _constant(dest, src, index.shape)
    elif src.shape != index.shape:
        src = src[tuple(slice(extent) for extent in index.shape)]
    reduce = REDUCTIONS[reduce] if reduce else "none"
    return ours.scatter(
        dest, index, src, axis=dim, reduce=reduce, include_self=include_self, check=check
    )


def scatter_add(dest: Tensor, dim: int, index: Tensor, src: Tensor, check: bool | None) -> Tensor:
    return scatter(dest, dim, index, src, "add", check=check)


def index_reduce(
    dest: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str | None = None,
    include_self: bool = True,
    *,
    check: bool | None,
) -> Tensor:
    reduce = REDUCTIONS[reduce] if reduce else "none"
    index = index.reshape(-1)
    return ours.push_rows(
        dest, index, src, axis=dim, reduce=reduce, include_self=include_self, check=check
    )


def index_add(
    dest: Tensor, dim: int, index: Tensor, src: Tensor, alpha: Any, check: bool | None
) -> Tensor:
    if alpha == 1:
        return index_reduce(dest, dim, index, src, "add", check=check)
    if not dest.is_floating_point():
        return index_reduce(dest, dim, index, src * _constant(src, alpha, ()), "add", check=check)
    total = index_reduce(widened(dest), dim, index, widened(src) * alpha, "add", check=check)
    return total.to(dest.dtype)


def index_fill(dest: Tensor, dim: int, index: Tensor, value: Any, check: bool | None) -> Tensor:
    shape = list(dest.shape)
    shape[dim] = index.numel()
    src = value.to(dest.dtype).expand(shape) if isinstance(value, Tensor) else None
    src = _constant(dest, value, shape) if src is None else src
    return ours.push_rows(dest, index.reshape(-1), src, axis=dim, index_mode="signed", check=check)


class _Advanced:
    """Integer array indexing, x[:, i, j], as tuples into x with the indexed axes in front."""

    def __init__(self, indices: Indices) -> None:
        self.axes = [axis for axis, index in enumerate(indices) if index is not None]
        self.front = list(range(len(self.axes)))
        given = [index for index in indices if index is not None]
        if len(given) > 1:
            spread: Callable[..., Sequence[Tensor]] = torch.broadcast_tensors
            self.tuples = torch.stack(list(spread(*given)), -1)
        else:
            self.tuples = given[0].unsqueeze(-1)
        # Adjacent indices keep their place in the result; separated ones come first.
        adjacent = self.axes[-1] - self.axes[0] == len(self.axes) - 1
        self.start = self.axes[0] if adjacent else 0
        self.leading = list(range(self.tuples.ndim - 1))
        self.placed = [self.start + dim for dim in self.leading]

    def spread(self, values: Tensor, x: Tensor) -> Tensor:
        """Values broadcast to the shape of x[indices]."""
        shape = [extent for axis, extent in enumerate(x.shape) if axis not in self.axes]
        shape[self.start : self.start] = self.tuples.shape[:-1]
        return values.reshape(values.shape[max(values.ndim - len(shape), 0) :]).expand(shape)


def index(x: Tensor, indices: Indices, check: bool | None) -> Tensor:
    at = _Advanced(indices)
    if len(at.axes) == 1:
        return ours.pull_rows(x, at.tuples[..., 0], axis=at.start, index_mode="signed", check=check)
    out = ours.gather_nd(x.movedim(at.axes, at.front), at.tuples, index_mode="signed", check=check)
    return out.movedim(at.leading, at.placed)


def index_put(
    dest: Tensor,
    indices: Indices,
    values: Tensor,
    accumulate: bool,
    *_unsafe: Any,
    check: bool | None,
) -> Tensor:
    at = _Advanced(indices)
    src = at.spread(values, dest)
    shared: dict[str, Any] = {
        "reduce": "add" if accumulate else "none",
        "index_mode": "signed",
        "check": check,
    }
    if len(at.axes) == 1:
        return ours.push_rows(dest, at.tuples[..., 0], src, axis=at.start, **shared)
    dest, src = dest.movedim(at.axes, at.front), src.movedim(at.placed, at.leading)
    return ours.scatter_nd(dest, at.tuples, src, **shared).movedim(at.front, at.axes)


def in_layout(result: Tensor, dim_order: tuple[int, ...]) -> Tensor:
    """The result with its axes stored in the given order, outermost first, and not as a view."""
    permuted = result.permute(dim_order)
    if not permuted.is_contiguous():
        result = ours.copy(permuted).movedim(tuple(range(result.ndim)), dim_order)
    # Autograd forbids changing a compiled function's output in place if it is a view.
    tangent = _forward_ad.unpack_dual(result).tangent
    result = result.detach()
    if tangent is not None:
        result = _forward_ad.make_dual(result, tangent)
    return result
