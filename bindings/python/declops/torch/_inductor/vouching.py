"""Spares a graph on a GPU the wait for its long ops.

A graph waits for the last op that could report a bad index. A fused op need not report, if a short
one has checked the same index: in the forward pass that is a check of its own, and in the backward
pass one of the forward pass. The fused op still bounds the index, and spoils its result.
"""

import operator
from collections.abc import Hashable, Iterator
from typing import Any

import torch
from torch.fx import Node

from ..._torch_private import is_for_backward
from . import checks
from .builder import Builder
from .nodes import arguments_of, aten, fake, is_call, prims
from .operators import OWN, VOUCHED, unpacked
from .rows import Read

_IS_GUARDED = "declops_is_guarded"
# The indices that are not a grouping's own.
_INDEX_PLACES = {
    OWN["group_index"]: (0,),
    OWN["pull_rows"]: (1,),
    OWN["pool_rows"]: (1,),
    OWN["pool_matches"]: (1,),
    OWN["dot_rows"]: (1, 3),
    OWN["segment_reduce"]: (),
    OWN["segment_softmax"]: (),
}


def guarded_ids(build: Builder, read: Read) -> Node:
    """The read's index, for a fused op. It depends on its check, which thus comes first."""
    ids = read.ids.vector
    if checks.raises_at_once(ids) or build.check is not None or build.is_in_backward():
        return ids
    is_bad = checks.checked(build, ids, build.size(read.table, 0), read.ids.mode).is_bad
    if is_bad is None:
        return ids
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


def _is_a_groupings(offsets: Node) -> bool:
    return any(
        is_call(each, operator.getitem) and is_call(each.args[0], OWN["group_index"])
        for each in _sources(offsets)
    )


def _bounds(node: Node, place: int) -> Hashable:
    """Of the index at that place, which follows its table if it has one."""
    given: Any = node.kwargs
    shapes = dict(unpacked(given["broadcasts"]))
    table: Any = node.args[place - 1]
    size = given["size"] if place == 0 else shapes.get(place - 1, fake(table).shape)[0]
    return str(size.meta["val"] if isinstance(size, Node) else size), given["index_mode"]


def vouch(build: Builder) -> None:
    heard: set[tuple[Any, Hashable]] = set()

    def is_checked(node: Node, place: int) -> bool:
        return any(
            _IS_GUARDED in each.meta
            # The forward pass may leave to the other a check that it does not depend on.
            or (is_for_backward(node) and (each, _bounds(node, place)) in heard)
            for each in _sources(node.args[place])
        )

    for node in build.visit(*_INDEX_PLACES) if build.check is None else ():
        places, offsets = _INDEX_PLACES[node.target], arguments_of(node).get("offsets")
        if checks.raises_at_once(node.all_input_nodes[0]):
            continue
        if all(is_checked(node, at) for at in places) and (not offsets or _is_a_groupings(offsets)):
            node.update_kwarg("check", VOUCHED)
        elif is_call(node, OWN["pull_rows"], OWN["group_index"]):
            heard.add((node.args[places[0]], _bounds(node, places[0])))
