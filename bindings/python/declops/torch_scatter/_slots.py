"""What the functions share: where an index sends each element, and where a result goes."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import torch as ops
from ..torch._arguments import roomy
from .utils import aligned


def length_for(largest: Tensor) -> Any:
    """A number in a tensor as an extent, which a compiler keeps symbolic."""
    return largest.clamp(min=0).item()


def into(out: Tensor | None, result: Tensor) -> Tensor:
    return result.contiguous() if out is None else out.copy_(result)


def gather_slices(src: Tensor, index: Tensor, index_mode: str) -> Tensor:
    dim = index.ndim - 1
    index = index.expand(*src.shape[:dim], index.shape[dim])
    return ops.gather_nd(src, index[..., None], batch_dims=dim, index_mode=index_mode)


class Slots:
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
            dim_size = length_for(roomy(index).max().long() + 1) if index.numel() else 0
        self.shape = (*src.shape[:dim], dim_size, *src.shape[dim + 1 :])

        index = aligned(index, src.ndim, dim)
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
