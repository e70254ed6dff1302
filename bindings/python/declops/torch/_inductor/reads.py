"""Leaves to Inductor, behind a checked index, what has no order: reads, and writes of one entry."""

import operator
from collections.abc import Sequence

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._torch_private.graphs import forbid_recomputing, has_backward, in_one_kernel
from .._aten.calls import INDEX_DTYPES, place_of_subscripts
from .._settings import is_served
from .builder import Builder
from .checks import arithmetic_of, checked, spoiled
from .nodes import (
    arguments_of,
    aten,
    constant_value,
    fake,
    index_of,
    is_call,
    is_copied_into,
    is_mask,
    same_extents,
    source_of,
    unaliased,
)
from .operators import MAKERS, READS
from .rows import as_plain_read
from .writes import is_overwritten


def _is_regular(node: Node, indices: Sequence[Node]) -> bool:
    """Otherwise PyTorch has rules of its own, or an error."""
    x = fake(node.all_input_nodes[0])
    is_long = is_call(node, aten.take.default, aten.index_copy.default)
    is_subscript = is_call(node, aten.index.Tensor)
    return (
        is_served(x.device)
        and x.ndim > 0
        and all(
            (index.dtype == torch.int64 if is_long else index.dtype in INDEX_DTYPES)
            and (index.device == x.device or (is_subscript and index.is_cpu))
            and not statically_known_true(index.numel() * x.numel() == 0)
            for index in map(fake, indices)
        )
    )


def _subscripted(build: Builder, x: Node, by_axis: dict[int, Node], mode: str) -> Node:
    axes, is_bad = list(by_axis), None
    indices: list[Node | None] = [None] * (axes[-1] + 1)
    for axis, index in by_axis.items():
        indices[axis], this = checked(build, index, build.size(x, axis), mode)
        is_bad = (
            build.call(aten.bitwise_or.Tensor, is_bad, this) if is_bad and this else is_bad or this
        )
    result = build.call(aten.index.Tensor, x, indices)
    return spoiled(build, result, is_bad, fake(x).ndim - len(axes) - place_of_subscripts(axes))


def _checked_read(build: Builder, node: Node, by_axis: dict[int, Node]) -> Node:
    if rows := as_plain_read(node):
        return _subscripted(build, rows.table, {0: rows.ids.vector}, rows.ids.mode)
    x = node.all_input_nodes[0]
    if is_call(node, aten.index.Tensor):
        return _subscripted(build, x, by_axis, "signed")
    if is_call(node, aten.take.default):
        return _subscripted(build, build.reshape(x, [-1]), by_axis, "signed")
    ((axis, index),) = by_axis.items()
    if is_call(node, aten.gather.default):
        index, is_bad = checked(build, index, build.size(x, axis))
        index = build.with_axes(index, not fake(index).ndim)
        picked = spoiled(build, build.call(aten.gather.default, x, axis, index), is_bad)
        return picked if fake(node).ndim else build.reshape(picked, [])
    is_scalar = is_call(node, aten.index_select.default) and not fake(index).ndim
    return _subscripted(build, x, {axis: build.with_axes(index, is_scalar)}, "strict")


def keep_reads_of_overwritten_inputs(build: Builder) -> None:
    """A backward pass that read the input again would find it changed."""
    for node in build.visit(*READS) if has_backward(build.graph) else ():
        if is_overwritten(node.args[0]):
            forbid_recomputing(node)


def check_reads(build: Builder) -> None:
    for node in build.visit(*READS, originals=True):
        by_axis = index_of(node)
        # A mask's result has a size that depends on the data, so eager mode's kernel reads it.
        if is_call(node, aten.index.Tensor) and any(map(is_mask, by_axis.values())):
            continue
        if by_axis and _is_regular(node, list(by_axis.values())):
            build.replace(node, _checked_read(build, node, by_axis))
        else:
            build.stand_in(node, MAKERS[node.target])


def check_one_hots(build: Builder) -> None:
    """A constant with one other element in each lane, as in a loss's gradient, is a comparison."""
    for node in build.visit(aten.scatter.value):
        dest, dim, index, value = arguments_of(node).values()
        like = fake(dest)
        if constant_value(dest) is None or not (
            like.is_floating_point() and _is_regular(node, [index])
        ):
            continue
        lanes = [1 if axis == dim % like.ndim else extent for axis, extent in enumerate(like.shape)]
        fits = isinstance(value, int | float) and abs(value) <= torch.finfo(like.dtype).max
        if fits and same_extents(fake(index).shape, lanes):
            index, is_bad = checked(build, index, build.size(dest, dim))
            filled = build.call(aten.scatter.value, dest, dim, index, value)
            build.replace(node, spoiled(build, filled, is_bad))


def check_single_entries(build: Builder) -> list[Node]:
    """One row that is stored into an input, as a decoder stores into its cache.

    Gives the reads of the rows that a bad index is to store again."""
    kept_rows = []
    for node in build.visit(aten.index_copy.default, aten.index_put.default):
        given = arguments_of(node)
        dest, src, by_axis = given["self"], source_of(node), index_of(node)
        if not is_copied_into(node, dest) or len(by_axis) != 1 or given.get("accumulate"):
            continue
        ((axis, index),) = by_axis.items()
        like, row = fake(dest), fake(src)
        if (
            _is_regular(node, [index])
            and not is_overwritten(unaliased(src))  # Inductor would read it as it writes
            and same_extents(fake(index).shape, [1])
            and same_extents(row.shape, [*like.shape[:axis], 1, *like.shape[axis + 1 :]])
            and (row.dtype, row.device) == (like.dtype, like.device)
        ):
            mode = "signed" if is_call(node, aten.index_put.default) else "strict"
            index, is_bad = checked(build, index, build.size(dest, axis), mode)
            indices = [*[None] * axis, index]
            if is_bad:
                kept_rows.append(build.call(aten.index.Tensor, dest, indices))
                src = build.where(is_bad, kept_rows[-1], src)
            build.replace(node, build.call(aten.index_put.default, dest, indices, src))
    return kept_rows


def read_kept_rows_together(build: Builder, kept_rows: Sequence[Node]) -> None:
    """Inductor must read each before its store, and would give each a launch of its own."""
    if len(kept_rows) < 2:
        return
    first_use = min(user for row in kept_rows for user in row.users)
    for _ in (node for node in build.visit(aten.where.self) if node is first_use):
        rows = []
        for row in kept_rows:
            dest, index = row.all_input_nodes
            steps = arithmetic_of(index, after=first_use)
            if dest.op == "placeholder" and len(row.users) == 1 and steps is not None:
                for node in (*steps, row):
                    first_use.prepend(node)
                rows.append(row)
        if not rows:
            continue
        users = [next(iter(row.users)) for row in rows]
        copies = build.call(in_one_kernel(), rows, rows)
        for place, (row, user) in enumerate(zip(rows, users, strict=True)):
            user.replace_input_with(row, build.call(operator.getitem, copies, place))
