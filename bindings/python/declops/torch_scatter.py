"""The functions of the torch_scatter package, on declops: `import declops.torch_scatter as
torch_scatter`.

They give the same bits on the CPU and on CUDA, and a bad index is an IndexError. A slot that gets
no element is 0, or 1 in a product, and its arg is the length of `src` along `dim`. Ties go to the
first.
"""

import math
from typing import Any

import torch
from torch import Tensor

from . import torch as ops
from ._signatures import REDUCE_SYNONYMS
from .torch._arguments import roomy
from .torch._links import ranges_of
from .torch._reductions import widened

__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]


def _length_for(largest: Tensor) -> Any:
    """A number in a tensor as an extent, which a compiler keeps symbolic."""
    return largest.clamp(min=0).item()


def _into(out: Tensor | None, result: Tensor) -> Tensor:
    return result.contiguous() if out is None else out.copy_(result)


class _Slots:
    """Where an index sends the elements of src, as rows that have an id each.

    An index that varies only along `dim` moves whole slices. With any other, a row is one element.
    """

    def __init__(
        self, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
    ) -> None:
        if not -src.ndim <= dim < src.ndim:
            raise IndexError(f"dim is {dim}, and src has rank {src.ndim}")
        self.dim = dim = dim % src.ndim
        self.src_shape = src.shape
        if out is not None:
            dim_size = out.shape[dim]
        elif dim_size is None:
            dim_size = _length_for(roomy(index).max().long() + 1) if index.numel() else 0
        self.shape = (*src.shape[:dim], dim_size, *src.shape[dim + 1 :])

        index = index[(None,) * dim] if index.ndim == 1 else index
        index = index[(..., *(None,) * (src.ndim - index.ndim))]
        others = [axis for axis in range(src.ndim) if axis != dim]
        self.has_slices = all(
            index.shape[axis] == 1 or (index.stride(axis) == 0 and index.shape[axis] > 0)
            for axis in others
        )
        index.expand(src.shape)  # refuses one that does not broadcast
        if self.has_slices:
            line = index[tuple(slice(None) if axis == dim else 0 for axis in range(src.ndim))]
            self.ids, self.size = line.expand(src.shape[dim]), dim_size
        else:
            self.size = math.prod(self.shape)
            places = torch.arange(self.size, device=src.device).view(self.shape)
            self.ids = ops.gather(places, index.expand(src.shape), axis=dim).flatten()

    def rows(self, tensor: Tensor) -> Tensor:
        return tensor.movedim(self.dim, 0) if self.has_slices else tensor.flatten()

    def like_out(self, rows: Tensor) -> Tensor:
        return rows.movedim(0, self.dim) if self.has_slices else rows.reshape(self.shape)

    def like_src(self, rows: Tensor) -> Tensor:
        return rows.movedim(0, self.dim) if self.has_slices else rows.reshape(self.src_shape)

    def fold(self, src: Tensor, start: Tensor | None, reduce: str) -> Tensor:
        if start is None:
            start = src.new_full((), int(reduce == "mul")).expand(self.shape)
        # A mean takes the start only where it has no term.
        return self.like_out(
            ops.push_rows(
                self.rows(start),
                self.ids,
                self.rows(src),
                reduce=reduce,
                include_self=reduce != "mean",
            )
        )

    def read(self, table: Tensor) -> Tensor:
        return self.like_src(ops.pull_rows(self.rows(table), self.ids))

    def counts(self) -> Tensor:
        """In a shape that broadcasts to the result's."""
        zeros = self.ids.new_zeros(self.size, dtype=torch.int64)
        counts = ops.push_rows(zeros, self.ids, 1, reduce="add")
        if not self.has_slices:
            return counts.view(self.shape)
        return self.like_out(counts[(..., *(None,) * (len(self.shape) - 1))])

    def grouping(self) -> tuple[Tensor, Tensor]:
        order, offsets = ops.group_index(self.ids, size=self.size)
        return offsets, order

    def coordinates(self, rows: Tensor) -> Tensor:
        """Row numbers as positions along `dim`."""
        length = self.src_shape[self.dim]
        inner = max(math.prod(self.src_shape[self.dim + 1 :]), 1)
        along = rows if self.has_slices else rows // inner % max(length, 1)
        return self.like_out(torch.where(rows < 0, length, along))


def _mean(slots: _Slots, src: Tensor, out: Tensor | None, integer_rounding: str) -> Tensor:
    """What `out` holds joins the sum, and is not counted."""
    if src.is_floating_point() and out is None:
        return slots.fold(src, None, "mean").contiguous()
    rounding = None if src.is_floating_point() else integer_rounding
    sums = slots.fold(src, out, "add")
    return _into(out, sums.div(slots.counts().clamp(min=1), rounding_mode=rounding).to(src.dtype))


def _extreme(slots: _Slots, src: Tensor, out: Tensor | None, reduce: str) -> tuple[Tensor, Tensor]:
    values, rows = ops.segment_arg(slots.rows(src), *slots.grouping(), reduce=reduce)
    if out is not None:
        own = slots.rows(out)
        beats = values > own if reduce == "max" else values < own
        wins = (rows >= 0) & (beats | (values.isnan() & ~own.isnan()))
        values, rows = torch.where(wins, values, own), torch.where(wins, rows, -1)
    return _into(out, slots.like_out(values)), slots.coordinates(rows).contiguous()


def _reduce(slots: _Slots, src: Tensor, out: Tensor | None, reduce: str, rounding: str) -> Tensor:
    reduce = REDUCE_SYNONYMS.get(reduce, reduce)
    if reduce == "add":
        return _into(out, slots.fold(src, out, "add"))
    if reduce == "mul":
        # The gradient needs what `out` holds now.
        return _into(out, slots.fold(src, None if out is None else out.clone(), "mul"))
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
    return _reduce(_Slots(src, index, dim, out, dim_size), src, out, reduce, "floor")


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
    return _extreme(_Slots(src, index, dim, out, dim_size), src, out, "min")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    return _extreme(_Slots(src, index, dim, out, dim_size), src, out, "max")


def _softmax(src: Tensor, index: Tensor, dim: int, dim_size: int | None, *, log: bool) -> Tensor:
    slots = _Slots(src, index, dim, None, dim_size)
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
    slots = _Slots(src, index, dim, out, dim_size)
    terms, ids = slots.rows(src), slots.ids
    if out is not None:
        terms = torch.cat([slots.rows(out), terms])
        ids = torch.cat([torch.arange(slots.size, device=ids.device), roomy(ids)])
    order, offsets = ops.group_index(ids, size=slots.size)
    totals = slots.like_out(ops.segment_reduce(terms, offsets, order, reduce="logsumexp"))
    return _into(out, torch.where(slots.counts() > 0, totals, 0) if out is None else totals)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """What `out` holds joins the sum of squares. A slot of one element is 0."""
    slots, terms = _Slots(src, index, dim, out, dim_size), widened(src)
    deviations = terms - slots.read(slots.fold(terms, None, "mean"))
    squares = slots.fold(deviations * deviations, None if out is None else widened(out), "add")
    variance = squares / (slots.counts() - int(unbiased)).clamp(min=1)
    # The slope of a root is infinite at 0.
    std = torch.where(variance == 0, 0, torch.where(variance == 0, 1, variance).sqrt())
    return _into(out, std.to(src.dtype) if src.is_floating_point() else std)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """As `scatter` along the last axis of the index, which need not be sorted."""
    return _reduce(_Slots(src, index, index.ndim - 1, out, dim_size), src, out, reduce, "trunc")


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_min(src, index, index.ndim - 1, out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_max(src, index, index.ndim - 1, out, dim_size)


def _gather(src: Tensor, index: Tensor, index_mode: str) -> Tensor:
    dim = index.ndim - 1
    index = index.expand(*src.shape[:dim], index.shape[dim])
    return ops.gather_nd(src, index[..., None], batch_dims=dim, index_mode=index_mode)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src` that the index names, along its own last axis."""
    return _into(out, _gather(src, index, "strict"))


class _Ranges:
    """The segments that an indptr cuts along its last axis, as one list of offsets.

    Each lane of several also has a segment before its first offset and one after its last, so that
    no offset reaches into another lane unnoticed.
    """

    def __init__(self, src: Tensor, indptr: Tensor) -> None:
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
    return _into(out, values), torch.where(rows < 0, ranges.length, rows % max(ranges.length, 1))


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
    return _into(out, ranges.like_out(rows))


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
    indptr = roomy(indptr)
    dim, count = indptr.ndim - 1, indptr.shape[-1] - 1
    if src.shape[dim] != count:
        raise ValueError(f"src has {src.shape[dim]} slices, and indptr has {count} ranges")
    length = _length_for(indptr.max()) if out is None else out.shape[dim]
    lanes = indptr.shape[:dim]
    # This is 0. It checks the offsets, which the rest would take on trust.
    ranges = _Ranges(indptr.new_empty((*lanes, length, 0)), indptr)
    checked = ops.segment_reduce(ranges.rows, ranges.offsets).sum()
    ids = ranges_of(indptr, length) + checked
    result = _gather(src, ids, "skip")
    if out is None:
        return result
    in_range = ((ids >= 0) & (ids < count))[(..., *(None,) * (src.ndim - ids.ndim))]
    return out.copy_(torch.where(in_range, result, out))


scatter_add, segment_add_coo, segment_add_csr = scatter_sum, segment_sum_coo, segment_sum_csr
