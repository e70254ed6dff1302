"""Turns the max, exp, sum and quotient of a softmax over rows with one id into segment_softmax.

The gradient uses the exponentials and their sums too, but only their ratios matter to it. So the
softmax can stand for the exponentials, and 1 for the sums, wherever the graph is shown to be so.
"""

import math
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .builder import Builder
from .nodes import (
    aten,
    constant_value,
    fake,
    is_call,
    same_extents,
    unaliased,
)
from .pooling import Grouping
from .rows import Ids, Write, as_plain_read, as_write


class _Scaling(NamedTuple):
    """A value grows by c ** power if the exponentials of its segment grow by c."""

    power: int
    is_by_segment: bool  # it has a row for each segment, and not for each entry


def _maximum_under(exponentials: Node) -> Write | None:
    difference = unaliased(exponentials.args[0])
    if not is_call(difference, aten.sub.Tensor) or difference.kwargs.get("alpha", 1) != 1:
        return None
    read = as_plain_read(difference.args[1])
    write = read and as_write(read.table)
    if not (read and write and write.reduce == "max" and write.ids.vector is read.ids.vector):
        return None
    is_of_terms_alone = not write.include_self or constant_value(write.dest) == -math.inf
    if not is_of_terms_alone or unaliased(write.src) is not unaliased(difference.args[0]):
        return None
    return write if read.ids.mode == "signed" else write._replace(ids=read.ids)


def _is_lost_in_a_sum(node: Node) -> bool:
    """Whether the node adds a guard against 0 / 0, too small to change a sum of 1 or more."""
    if not is_call(node, aten.add.Tensor) or node.kwargs:
        return False
    guard = node.args[1]
    return isinstance(guard, float) and 0 <= guard < torch.finfo(fake(node).dtype).eps / 2


class _Uses:
    """Follows the exponentials through the graph, until each use has divided their scale out."""

    def __init__(self, exponentials: Node, maximum: Write) -> None:
        self._exponentials, self._maximum = exponentials, maximum
        self._scalings = {exponentials: _Scaling(1, False)}
        self._sums: set[Node] = set()
        self.reads_of_sums: list[Node] = []
        self.modes = {maximum.ids.mode}

    def are_ratios(self) -> bool:
        node = self._exponentials
        while node.op != "output":
            node = node.next
            if any(each in self._scalings for each in node.all_input_nodes):
                scaling = self._scaling_of(node)
                if scaling is None:
                    return False
                if scaling.power:
                    self._scalings[node] = scaling
        return bool(self.reads_of_sums)

    def _power(self, operand: Any) -> int:
        scaling = self._scalings.get(operand) if isinstance(operand, Node) else None
        return scaling.power if scaling else 0

    def _scaling_of(self, node: Node) -> _Scaling | None:
        inputs = [self._scalings[each] for each in node.all_input_nodes if each in self._scalings]
        first = node.args[0]
        if unaliased(node) is not node or (_is_lost_in_a_sum(node) and first in self._sums):
            if first in self._sums:
                self._sums.add(node)
            return inputs[0]
        if read := as_plain_read(node):
            if read.ids.vector is not self._maximum.ids.vector or not inputs[0].is_by_segment:
                return None
            self.modes.add(read.ids.mode)
            if read.table in self._sums:
                self.reads_of_sums.append(node)
            return _Scaling(inputs[0].power, False)
        if any(each.is_by_segment for each in inputs):
            return None
        if write := as_write(node):
            is_by_id = write.ids.vector is self._maximum.ids.vector and same_extents(
                fake(write.dest).shape, fake(self._maximum.dest).shape
            )
            if not (is_by_id and write.reduce == "add" and write.starts_afresh()):
                return None
            self.modes.add(write.ids.mode)
            if unaliased(write.src) is self._exponentials:
                self._sums.add(node)
            return _Scaling(inputs[0].power, True)
        power = self._power_of_arithmetic(node)
        if power is None or not same_extents(fake(node).shape, fake(self._exponentials).shape):
            return None
        return _Scaling(power, False)

    def _power_of_arithmetic(self, node: Node) -> int | None:
        powers = [self._power(each) for each in node.args]
        if is_call(node, aten.neg.default, aten.mul.Tensor):
            return sum(powers)
        if is_call(node, aten.div.Tensor):
            return powers[0] - powers[1]
        is_sum = is_call(node, aten.add.Tensor, aten.sub.Tensor)
        return powers[0] if is_sum and powers[0] == powers[1] else None


def fuse_softmaxes(build: Builder) -> None:
    for node in build.visit(aten.exp.default):
        maximum = _maximum_under(node)
        if maximum and (uses := _Uses(node, maximum)).are_ratios():
            maximum = maximum._replace(
                ids=Ids(maximum.ids.vector, "strict" if "strict" in uses.modes else "signed")
            )
            order, offsets = Grouping.of(build, maximum)
            attributes = {"size": build.size(maximum.dest, 0), "index_mode": maximum.ids.mode}
            operands = maximum.src, maximum.ids.vector, offsets, order
            build.replace(node, build.declops("segment_softmax", *operands, **attributes))
            for read in uses.reads_of_sums:
                build.replace(read, build.full(build.shape(maximum.src), 1, fake(read)))
