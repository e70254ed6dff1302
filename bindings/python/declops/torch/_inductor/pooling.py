"""Fuses reads, weights and reductions of rows, so that no tensor has a row for each entry.

The gradient of such a chain is another, with its indices swapped, so the same rules serve both.
"""

from collections import Counter
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .._aten.calls import HALVES
from .builder import Builder
from .checks import spoiled
from .nodes import (
    arguments_of,
    aten,
    constant_value,
    fake,
    is_call,
    prims,
    same_extents,
    unaliased,
)
from .operators import OWN
from .rows import ROW_WRITES, Read, Write, as_read, as_write, keeps_rows
from .vouching import guarded_ids
from .writes import is_overwritten

_MERGES = {"add": aten.add.Tensor, "min": aten.minimum.default, "max": aten.maximum.default}


class Grouping(NamedTuple):
    order: Node
    offsets: Node

    @classmethod
    def of(cls, build: Builder, write: Write) -> "Grouping":
        size = build.size(write.dest, 0)
        return cls(
            *build.declops("group_index", write.ids.vector, size=size, index_mode=write.ids.mode)
        )

    def ordered(self, build: Builder, entries: Node) -> Node:
        # After a bad index on a GPU the order is all -1, which names the last entry.
        return build.call(aten.index.Tensor, entries, [self.order])

    def counts(self, build: Builder, rank: int) -> Node:
        """After a bad index on a GPU they are -1, as the offsets are."""
        ends, starts = (
            build.call(aten.slice.Tensor, self.offsets, 0, *bounds)
            for bounds in ((1, None), (0, -1))
        )
        counts = build.call(aten.sub.Tensor, ends, build.call(aten.clamp_min.default, starts, 0))
        return build.with_axes(counts, rank - 1)


def _bags(build: Builder, write: Write, read: Read) -> tuple[Node, Node]:
    """The index and the offsets that pool the read's rows as the write would."""
    grouping = Grouping.of(build, write)
    dtype = torch.promote_types(fake(read.ids.vector).dtype, fake(write.ids.vector).dtype)
    picks = grouping.ordered(build, guarded_ids(build, read))
    return build.convert(picks, dtype), build.convert(grouping.offsets, dtype)


def _pool(build: Builder, write: Write, read: Read, weights: Node | None = None) -> Node:
    dtype = fake(write.dest).dtype
    weights = weights and Grouping.of(build, write).ordered(build, build.convert(weights, dtype))
    operands = build.convert(read.table, dtype), *_bags(build, write, read), weights
    pooled: Node = build.declops(
        "pool_rows", *operands, reduce=write.reduce, index_mode=read.ids.mode
    )
    return pooled


def _as_weights(build: Builder, node: Any, product: Node) -> Node | None:
    """A factor with one value for each entry and leading axes of a row, less its trailing axes."""
    if is_call(node, aten.expand.default):
        node = node.args[0]
    if not isinstance(node, Node) or getattr(node.meta["val"], "ndim", None) != fake(product).ndim:
        return None
    shape, rank = fake(node).shape, fake(product).ndim
    while rank > 1 and same_extents([shape[rank - 1]], [1]):
        rank -= 1
    is_narrower = rank < len(shape) or rank == 1
    if not (is_narrower and same_extents(shape[:rank], fake(product).shape[:rank])):
        return None
    return build.call(aten.squeeze.dims, node, list(range(rank, len(shape))))


def _as_whole_read(build: Builder, node: Any, result: Node) -> Read | None:
    read = as_read(build, node)
    if not (read and same_extents(fake(node).shape, fake(result).shape)):
        return None
    # Otherwise the whole table is converted.
    return (
        read if fake(node).dtype == fake(result).dtype or read.ids.outnumber(read.table) else None
    )


def _pool_matches(build: Builder, write: Write, test: Any, values: Read | None) -> Node | None:
    """The count of a max's ties, and the gradient that they share."""
    test, dest = unaliased(test), fake(write.dest)
    if is_call(test, prims.convert_element_type.default):
        test = test.args[0]
    if not is_call(test, aten.eq.Tensor):
        return None
    sides = [_as_whole_read(build, each, write.src) for each in test.args]
    for keys, x in sides, sides[::-1]:
        if not (keys and x and keys.ids == write.ids):
            continue
        summed = values or x
        if (
            summed.ids == x.ids
            and same_extents(fake(summed.table).shape, fake(x.table).shape)
            and same_extents(fake(keys.table).shape, dest.shape)
            and all(fake(each.table).dtype == dest.dtype for each in (keys, x, summed))
        ):
            operands = x.table, *_bags(build, write, x), keys.table, values and values.table
            pooled: Node = build.declops("pool_matches", *operands, index_mode=x.ids.mode)
            return pooled
    return None


def _pooled(build: Builder, write: Write) -> Node | None:
    """The reduction of the rows of its src, if they need not be made."""
    src = unaliased(write.src)
    if read := as_read(build, src):
        return _pool(build, write, read)
    if keeps_rows(src):
        inner = _pooled(build, write._replace(src=src.args[0]))
        return inner and build.reshape(inner, [build.size(inner, 0), *build.shape(src)[1:]])
    if write.reduce != "add":
        return None
    if not is_call(src, aten.mul.Tensor):
        return _pool_matches(build, write, src, None)
    for rows, factor in src.args, reversed(src.args):
        if read := _as_whole_read(build, rows, src):
            if matched := _pool_matches(build, write, factor, read):
                return matched
            if weights := _as_weights(build, factor, src):
                return _pool(build, write, read, weights)
    return None


def _can_start_apart(write: Write) -> bool:
    """Whether the terms can be reduced first, and then joined to dest."""
    if write.reduce == "mul" or is_overwritten(write.dest):
        return False
    rounds_twice = write.reduce == "add" and fake(write.dest).dtype in HALVES
    is_joined = write.reduce != "mean" and not rounds_twice
    return write.starts_afresh() or (
        (is_joined or not write.include_self) and write.ids.outnumber(write.dest)
    )


def _joined(build: Builder, write: Write, reduced: Node) -> Node:
    if write.starts_afresh():
        return reduced
    counts = Grouping.of(build, write).counts(build, fake(reduced).ndim)
    if write.include_self:
        reduced = build.call(_MERGES[write.reduce], write.dest, reduced)
    return build.where(build.call(aten.eq.Scalar, counts, 0), write.dest, reduced)


def fuse_pools(build: Builder) -> None:
    for node in build.visit(*ROW_WRITES):
        write = as_write(node)
        if write and _can_start_apart(write) and (pooled := _pooled(build, write)):
            build.replace(node, _joined(build, write, pooled))


def share_groupings(build: Builder) -> None:
    """Each write would group its index again."""
    uses = Counter(node.args[0] for node in build.visit(OWN["group_index"]))
    writes = {node: as_write(node) for node in build.visit(*ROW_WRITES)}
    uses.update(write.ids.vector for write in writes.values() if write and write.starts_afresh())
    for node in build.visit(*ROW_WRITES):
        write = as_write(node)
        if not (write and write.starts_afresh() and write.reduce != "mul"):
            continue
        only_counts = write.reduce == "add" and constant_value(write.src) == 1
        # On a GPU a grouping costs less than the launches and the chains of a sum of ones.
        if uses[write.ids.vector] > 1 or (
            only_counts and not fake(node).is_cpu and write.ids.outnumber(write.dest)
        ):
            order, offsets = grouping = Grouping.of(build, write)
            if only_counts:
                counts = grouping.counts(build, fake(node).ndim)
                if fake(node).dtype != torch.float64:  # an f32 total stops there
                    counts = build.call(aten.clamp_max.default, counts, 2**24)
                counts = build.convert(counts, fake(node).dtype)
                counts = spoiled(build, counts, build.call(aten.lt.Scalar, counts, 0))
                reduced = build.expand(counts, build.shape(write.dest))
            else:
                reduced = build.declops(
                    "segment_reduce", write.src, offsets, order, reduce=write.reduce
                )
            build.replace(node, reduced)


def _strict_index(build: Builder, read: Read) -> Node:
    """What is out of range stays as it is, so that the error names it."""
    if read.ids.mode == "strict":
        return read.ids.vector
    wrapped = build.call(aten.add.Tensor, read.ids.vector, build.size(read.table, 0))
    is_negative = build.call(aten.lt.Scalar, read.ids.vector, 0)
    wraps = build.call(aten.bitwise_and.Tensor, is_negative, build.call(aten.ge.Scalar, wrapped, 0))
    return build.where(wraps, wrapped, read.ids.vector)


def fuse_dots(build: Builder) -> None:
    for node in build.visit(aten.sum.dim_IntList):
        given = arguments_of(node)
        product = unaliased(given["self"])
        if not is_call(product, aten.mul.Tensor) or fake(node).dtype != fake(product).dtype:
            continue
        rank, axes = fake(product).ndim, given["dim"] or ()
        kept = rank - len(axes)
        if not 0 < kept < rank or sorted(axis % rank for axis in axes) != list(range(kept, rank)):
            continue
        a, b = (_as_whole_read(build, each, product) for each in product.args)
        if not (a and b):
            continue
        operands = []
        for read in a, b:
            table = build.convert(read.table, fake(product).dtype)
            if len(axes) > 1:
                table = build.reshape(table, [*build.shape(table)[:kept], -1])
            operands += [
                table,
                guarded_ids(build, read)
                if a.ids.mode == b.ids.mode
                else _strict_index(build, read),
            ]
        dots = build.declops(
            "dot_rows", *operands, index_mode=a.ids.mode if a.ids.mode == b.ids.mode else "strict"
        )
        build.replace(node, build.with_axes(dots, len(axes) if given["keepdim"] else 0))
