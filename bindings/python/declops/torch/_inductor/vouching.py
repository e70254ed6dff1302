"""Spares a graph on a GPU the wait for its long ops.

A graph waits for the last op that could report a bad index. A fused op need not report, if it comes
after a short check of its index and a grouping, which do. It still spoils its result.
"""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.fx import Node

from ..._torch_private.graphs import is_for_backward, is_pure, keep_out_of_forward
from . import checks
from .builder import Builder
from .nodes import arguments_of, aten, fake, is_call, makings, prims
from .operators import MARKS, OWN, VOUCHED
from .rows import Read

_IS_GUARDED = "declops_is_guarded"
_FUSED = ("dot_rows", "pool_matches", "pool_rows", "segment_reduce", "segment_softmax")
_INDICES = ("index", "a_index", "b_index", "offsets", "order")


def guarded_ids(build: Builder, read: Read) -> Node:
    """The read's index, for a fused op. It depends on its check, which thus comes first."""
    ids = read.ids.vector
    if checks.raises_at_once(ids) or build.check is not None:
        return ids
    size = build.size(read.table, 0)
    # The index may have changed since the forward pass.
    marks = checks.marks_of(build, ids, size, read.ids.mode, is_again=build.is_in_backward())
    keep_out_of_forward(marks)
    is_bad = build.call(aten.ne.Scalar, marks, 0)
    guarded = build.where(is_bad, torch.iinfo(fake(ids).dtype).min, ids)
    guarded.meta[_IS_GUARDED] = True
    return guarded


def _sources(index: Any) -> Iterator[Node]:
    """The index, and the tensors that hold all its values."""
    yield index
    while is_call(index, aten.index.Tensor) or (
        is_call(index, prims.convert_element_type.default) and fake(index).dtype == torch.int64
    ):
        index = index.args[0]
        yield index


def _is_checked(index: Node) -> bool:
    return any(
        _IS_GUARDED in each.meta
        or (is_call(each, operator.getitem) and is_call(each.args[0], OWN["group_index"]))
        for each in _sources(index)
    )


def vouch(build: Builder) -> None:
    for node in build.visit(*(OWN[name] for name in _FUSED)) if build.check is None else ():
        given = arguments_of(node)
        # A softmax's index is the one that was grouped.
        names = ("offsets",) if is_call(node, OWN["segment_softmax"]) else _INDICES
        indices = [given[name] for name in names if given.get(name)]
        if not checks.raises_at_once(indices[0]) and all(map(_is_checked, indices)):
            node.update_kwarg("check", VOUCHED)


def _moves_with(check: Node, node: Any) -> bool:
    is_view = is_pure(node.target) and node.target.is_view
    return node is check or is_view or is_call(node, aten.sym_size.int)


def check_inputs_first(build: Builder) -> None:
    """The wait for a check is then no wait for the products of matrices that came before it."""
    rest = next(node for node in build.graph.nodes if node.op != "placeholder")
    for node in build.visit(MARKS, OWN["group_index"]):
        if checks.raises_at_once(node.all_input_nodes[0]) or is_for_backward(node):
            continue
        steps = makings(node, rest, partial(_moves_with, node))
        for each in steps or ():
            if each is rest:
                rest = rest.next
            elif rest < each:
                rest.prepend(each)
