"""Reductions by an index in any order."""

import torch
from torch import Tensor

from .. import torch as ops
from .._signatures import REDUCE_SYNONYMS
from ._slots import Slots, into


def _mean(slots: Slots, src: Tensor, out: Tensor | None, integer_rounding: str) -> Tensor:
    """What `out` holds joins the sum, and is not counted."""
    if src.is_floating_point() and out is None:
        return slots.fold(src, None, "mean").contiguous()
    rounding = None if src.is_floating_point() else integer_rounding
    sums = slots.fold(src, out, "add")
    return into(out, sums.div(slots.counts().clamp(min=1), rounding_mode=rounding).to(src.dtype))


def _extreme(slots: Slots, src: Tensor, out: Tensor | None, reduce: str) -> tuple[Tensor, Tensor]:
    values, rows = ops.segment_arg(slots.rows(src), *slots.grouping(), reduce=reduce)
    if out is not None:
        own = slots.rows(out)
        beats = values > own if reduce == "max" else values < own
        wins = (rows >= 0) & (beats | (values.isnan() & ~own.isnan()))
        values, rows = torch.where(wins, values, own), torch.where(wins, rows, -1)
    return into(out, slots.like_out(values)), slots.coordinates(rows).contiguous()


def reduce_slots(
    slots: Slots, src: Tensor, out: Tensor | None, reduce: str, rounding: str
) -> Tensor:
    reduce = REDUCE_SYNONYMS.get(reduce, reduce)
    if reduce == "add":
        return into(out, slots.fold(src, out, "add"))
    if reduce == "mul":
        # The gradient needs what `out` holds now.
        return into(out, slots.fold(src, None if out is None else out.clone(), "mul"))
    if reduce == "mean":
        return _mean(slots, src, out, rounding)
    if reduce in ("min", "max"):
        return _extreme(slots, src, out, reduce)[0]
    raise ValueError(f"reduce is {reduce!r}, and must be sum, add, mul, mean, min or max")


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the elements of `src` that share an index along `dim`, into `out` if it is given.

    The index is broadcast to `src`. Without `out` or `dim_size`, the call waits for its maximum.
    """
    return reduce_slots(Slots(src, index, dim, out, dim_size), src, out, reduce, "floor")


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "sum")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    return _extreme(Slots(src, index, dim, out, dim_size), src, out, "min")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    return _extreme(Slots(src, index, dim, out, dim_size), src, out, "max")


scatter_add = scatter_sum
