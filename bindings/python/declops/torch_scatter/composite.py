"""The functions that take several reductions."""

import torch
from torch import Tensor

from .. import torch as ops
from ..torch._arguments import roomy
from ..torch._reductions import widened
from ._slots import Slots, into


def _softmax(src: Tensor, index: Tensor, dim: int, dim_size: int | None, *, log: bool) -> Tensor:
    slots = Slots(src, index, dim, None, dim_size)
    rows = ops.segment_softmax(slots.rows(src), slots.ids, size=slots.size, log=log)
    return slots.like_src(rows).contiguous()


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    return _softmax(src, index, dim, dim_size, log=False)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """`eps` is not used: no logarithm here is of 0."""
    return _softmax(src, index, dim, dim_size, log=True)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """What `out` holds is one more term. `eps` is not used."""
    slots = Slots(src, index, dim, out, dim_size)
    terms, ids = slots.rows(src), slots.ids
    if out is not None:
        terms = torch.cat([slots.rows(out), terms])
        ids = torch.cat([torch.arange(slots.size, device=ids.device), roomy(ids)])
    order, offsets = ops.group_index(ids, size=slots.size)
    totals = slots.like_out(ops.segment_reduce(terms, offsets, order, reduce="logsumexp"))
    return into(out, torch.where(slots.counts() > 0, totals, 0) if out is None else totals)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """What `out` holds joins the sum of squares. A slot of one element is 0."""
    slots, terms = Slots(src, index, dim, out, dim_size), widened(src)
    deviations = terms - slots.read(slots.fold(terms, None, "mean"))
    squares = slots.fold(deviations * deviations, None if out is None else widened(out), "add")
    variance = squares / (slots.counts() - int(unbiased)).clamp(min=1)
    # The slope of a root is infinite at 0.
    std = torch.where(variance == 0, 0, torch.where(variance == 0, 1, variance).sqrt())
    return into(out, std.to(src.dtype) if src.is_floating_point() else std)
