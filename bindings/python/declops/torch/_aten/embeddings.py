"""The gradients of `embedding` and `embedding_bag`, whose forward calls have checked the index."""

import torch
from torch import Tensor

import declops

from .._reductions import widened
from .._settings import Check
from .calls import call, combine, require, require_index

BAG_MODES = ("add", "mean", "max")


def _unpadded(index: Tensor, padding: int) -> Tensor:
    return index if padding < 0 else index.masked_fill(index == padding, -1)


def _over_counts(total: Tensor, counts: Tensor) -> Tensor:
    return total / counts.clamp(min=1)[:, None]


def table_gradient(
    check: Check, grad: Tensor, index: Tensor, rows: int, padding: int, scale_by_frequency: bool
) -> Tensor:
    require_index(index)
    require(grad.ndim and grad.numel() == index.numel() * grad.shape[-1], "its shapes differ")
    terms = grad.data.reshape(*index.shape, grad.shape[-1])
    terms, index = widened(terms) if scale_by_frequency else terms, _unpadded(index, padding)
    total = terms.new_zeros(rows, grad.shape[-1])
    combine(declops.push_rows, total, index, terms, "add", check, index_mode="padded")
    if not scale_by_frequency:
        return total
    _, offsets = declops.group_index(index.flatten(), size=rows, index_mode="skip")
    return _over_counts(total, offsets.diff()).to(grad.dtype)


def bag_gradient(
    check: Check,
    grad: Tensor,
    index: Tensor,
    bags: Tensor,
    bag_sizes: Tensor,
    winners: Tensor,
    rows: int,
    scale_by_frequency: bool,
    mode: int,
    weights: Tensor | None,
    padding: int = -1,
) -> Tensor:
    """The dense one. A sparse gradient only lists its terms, for `add` or `coalesce` to sum."""
    require_index(index)
    terms, bag_sizes = grad.data, bag_sizes[: len(grad)]
    if BAG_MODES[mode] == "max":
        winners = winners[: len(grad)].masked_fill(bag_sizes[:, None] == 0, -1)
        total = terms.new_zeros(rows, grad.shape[1])
        combine(declops.scatter, total, winners, terms, "add", check, index_mode="padded")
        return total
    if BAG_MODES[mode] == "mean":
        terms = _over_counts(widened(terms), bag_sizes)
    elif scale_by_frequency:
        terms = widened(terms)
    order, starts = call(
        declops.group_index, _unpadded(index, padding), size=rows, index_mode="padded", check=check
    )
    picks = declops.pull_rows(bags.to(index.dtype), order, index_mode="skip")
    if weights is not None:
        weights = declops.pull_rows(weights.data.to(terms.dtype), order, index_mode="skip")
    total = call(declops.pool_rows, terms, picks, starts, weights, index_mode="skip", check=check)
    return (_over_counts(total, starts.diff()) if scale_by_frequency else total).to(grad.dtype)


def bag_weights_gradient(
    check: Check,
    grad: Tensor,
    table: Tensor,
    index: Tensor,
    offsets: Tensor,
    bags: Tensor,
    mode: int,
    padding: int = -1,
) -> Tensor:
    require_index(index)
    require(BAG_MODES[mode] == "add", "only a sum has weights")
    if not bags.numel():  # PyTorch's forward call does not always make them
        positions = torch.arange(len(index), dtype=offsets.dtype, device=offsets.device)
        bags = torch.searchsorted(offsets.contiguous(), positions, right=True) - 1
    bags, index = bags.to(index.dtype), _unpadded(index, padding)
    dots: Tensor = call(declops.dot_rows, grad.data, bags, table.data, index, index_mode="skip")
    return dots
