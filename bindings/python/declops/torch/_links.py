"""An index seen as a link between a table and the items that it names.

gather and scatter, pull_rows and push_rows, gather_nd and scatter_nd each read and write through
one kind of link, so their gradients are written once, in terms of it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._batching import with_batch_coordinates
from ._arguments import roomy
from ._arrays import ARRAYS
from ._library import ops
from ._shapes import resolve_axis


@dataclass(frozen=True)
class Link:
    reader: Any
    writer: Any
    index: Tensor
    attributes: Mapping[str, Any]
    # The table's shape with 1 for each axis along which all elements meet the same indices.
    slots: Sequence[int]

    def read(self, table: Tensor, fill: int = 0) -> Tensor:
        items: Tensor = self.reader(table, self.index, fill=fill, **self.attributes)
        return items

    def write(self, table: Tensor, items: Tensor, reduce: str, include_self: bool = True) -> Tensor:
        written: Tensor = self.writer(
            table, self.index, items, reduce=reduce, include_self=include_self, **self.attributes
        )
        return written

    def sum(self, items: Tensor, shape: Sequence[int]) -> Tensor:
        """The gradient of a read: each item added to where it came from."""
        if items.is_complex():
            return torch.complex(self.sum(items.real, shape), self.sum(items.imag, shape))
        return self.write(items.new_zeros(()).expand(shape), items, "add")

    def _filled(self, value: int) -> Tensor:
        return self.index.new_full((), value, dtype=torch.int64).expand(self.slots)

    def kept(self) -> Tensor:
        """For each item, whether its index is used rather than skipped."""
        return self.read(self._filled(1)) != 0

    def counts(self) -> Tensor:
        """For each slot, how many items it receives."""
        return self.sum(self.read(self._filled(1)), self.slots)

    def last_writers(self) -> Tensor:
        """For each item, whether it is the last to be written to its slot."""
        kept = self.kept()
        serials = torch.arange(kept.numel(), device=kept.device).view(kept.shape)
        return self.read(self.write(self._filled(-1), serials, "none"), fill=-1) == serials


def _checking(given: Mapping[str, Any]) -> dict[str, Any]:
    """A derivative treats its index, and a bad one, as the call itself did."""
    return {"index_mode": given["index_mode"], "check": given.get("check")}


def elements(shape: Sequence[int], index: Tensor, given: Mapping[str, Any]) -> Link:
    attributes = {"axis": given["axis"], **_checking(given)}
    return Link(ops.gather, ops.scatter, index, attributes, shape)


def rows(shape: Sequence[int], index: Tensor, given: Mapping[str, Any]) -> Link:
    axis, along, rank = given.get("axis"), given.get("along"), len(shape)
    if along is None:
        indexed = {resolve_axis(axis, rank)}
    else:
        indexed = set(range(rank)) - {resolve_axis(dim, rank) for dim in along}
    slots = [extent if dim in indexed else 1 for dim, extent in enumerate(shape)]
    attributes = {"axis": axis, "along": along, **_checking(given)}
    return Link(ops.pull_rows, ops.push_rows, index, attributes, slots)


def tuples(shape: Sequence[int], index: Tensor, given: Mapping[str, Any]) -> Link:
    index = with_batch_coordinates(ARRAYS, index, given.get("batch_dims", 0))
    length = int(index.shape[-1])
    slots = [*shape[:length], *[1] * (len(shape) - length)]
    return Link(ops.gather_nd, ops.scatter_nd, index, _checking(given), slots)


MakeLink = Callable[[Sequence[int], Tensor, Mapping[str, Any]], Link]
READS: dict[str, MakeLink] = {"gather": elements, "pull_rows": rows, "gather_nd": tuples}
WRITES: dict[str, MakeLink] = {
    "scatter": elements,
    "scatter_add": elements,
    "push_rows": rows,
    "scatter_nd": tuples,
}


def ranges_of(offsets: Tensor, length: int) -> Tensor:
    """For each position, the last offset that is not past it, or -1; along the last axis.

    Under vmap, searchsorted would fix a compiled graph's extents.
    """
    zeros = offsets.new_zeros((), dtype=torch.int64).expand(*offsets.shape[:-1], length)
    ones = zeros.new_ones(()).expand(offsets.shape)
    starts: Tensor = ops.scatter_add(zeros, offsets, ones, axis=-1, index_mode="skip")
    return starts.cumsum(-1) - 1


def bags(shape: Sequence[int], index: Tensor, offsets: Tensor, mode: str) -> tuple[Link, Link]:
    """For pool_rows, the links from the positions in the index to the rows and to the bags.

    Their indices are both -1 where a position takes no part.
    """
    index = roomy(index)
    bag = ranges_of(offsets, index.shape[0]).to(index.dtype)
    row_count, bag_count = shape[0], offsets.shape[0] - 1
    if mode == "signed":
        index = torch.where(index < 0, index + row_count, index)
    elif mode == "clamp":
        index = index.clamp(0, row_count - 1)
    used = (bag >= 0) & (bag < bag_count) & (index >= 0) & (index < row_count)
    return (
        rows(shape, torch.where(used, index, -1), {"index_mode": "skip"}),
        rows((bag_count, *shape[1:]), torch.where(used, bag, -1), {"index_mode": "skip"}),
    )
