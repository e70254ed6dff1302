"""Reductions and reads over the ranges that an indptr cuts."""

import math

import torch
from torch import Tensor

from .. import torch as ops
from .._signatures import REDUCE_SYNONYMS
from ..torch._arguments import roomy
from ..torch._links import ranges_of
from ._slots import gather_slices, into, length_for


def _with_a_start(indptr: Tensor) -> Tensor:
    """An empty indptr cuts no range, as one of a single offset does."""
    return indptr if indptr.shape[-1] > 0 else indptr.new_zeros((*indptr.shape[:-1], 1))


class _Ranges:
    """The segments that an indptr cuts along its last axis, as one list of offsets.

    Each lane of several also has a segment before its first offset and one after its last, so that
    no offset reaches into another lane unnoticed.
    """

    def __init__(self, src: Tensor, indptr: Tensor) -> None:
        indptr = _with_a_start(indptr)
        self.dim = dim = indptr.ndim - 1
        self.lanes, self.length, self.count = src.shape[:dim], src.shape[dim], indptr.shape[dim] - 1
        self.rows, self.offsets = src.flatten(0, dim), indptr
        if dim > 0:
            starts = torch.arange(math.prod(self.lanes) + 1, device=src.device) * self.length
            inner = roomy(indptr).expand(*self.lanes, -1).flatten(0, dim - 1) + starts[:-1, None]
            self.offsets = torch.cat(
                [torch.cat([starts[:-1, None], inner], 1).flatten(), starts[-1:]]
            )

    def like_out(self, rows: Tensor) -> Tensor:
        if self.dim == 0:
            return rows
        return rows.reshape(*self.lanes, self.count + 2, *rows.shape[1:]).narrow(
            self.dim, 1, self.count
        )


def _extreme_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None, reduce: str
) -> tuple[Tensor, Tensor]:
    ranges = _Ranges(src, indptr)
    values, rows = map(ranges.like_out, ops.segment_arg(ranges.rows, ranges.offsets, reduce=reduce))
    return into(out, values), torch.where(rows < 0, ranges.length, rows % max(ranges.length, 1))


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces `src` from each `indptr[..., i]` to the next. `out` is overwritten."""
    reduce = REDUCE_SYNONYMS.get(reduce, reduce)
    if reduce in ("min", "max"):
        return _extreme_csr(src, indptr, out, reduce)[0]
    if reduce not in ("add", "mean"):
        raise ValueError(f"reduce is {reduce!r}, and must be sum, add, mean, min or max")
    ranges = _Ranges(src, indptr)
    fold = "mean" if reduce == "mean" and src.is_floating_point() else "add"
    rows = ops.segment_reduce(ranges.rows, ranges.offsets, reduce=fold)
    if reduce == "mean" and fold == "add":
        counts = roomy(ranges.offsets).diff().clamp(min=1)[(..., *(None,) * (rows.ndim - 1))]
        rows = rows.div(counts, rounding_mode="trunc").to(src.dtype)
    return into(out, ranges.like_out(rows))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _extreme_csr(src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _extreme_csr(src, indptr, out, "max")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each slice of `src` over its range. Without `out`, the call waits for the length.

    A position in no range is 0, or keeps what `out` holds.
    """
    indptr = roomy(_with_a_start(indptr))
    dim, count = indptr.ndim - 1, indptr.shape[-1] - 1
    if src.shape[dim] != count:
        raise ValueError(f"src has {src.shape[dim]} slices, and indptr has {count} ranges")
    length = length_for(indptr.max()) if out is None else out.shape[dim]
    lanes = indptr.shape[:dim]
    # This is 0. It checks the offsets, which the rest would take on trust.
    ranges = _Ranges(indptr.new_empty((*lanes, length, 0)), indptr)
    checked = ops.segment_reduce(ranges.rows, ranges.offsets).sum()
    ids = ranges_of(indptr, length) + checked
    result = gather_slices(src, ids, "skip")
    if out is None:
        return result
    in_range = ((ids >= 0) & (ids < count))[(..., *(None,) * (src.ndim - ids.ndim))]
    return out.copy_(torch.where(in_range, result, out))


segment_add_csr = segment_sum_csr
