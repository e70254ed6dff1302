"""Checks an index in declops, so that Inductor can fuse the op that uses it and never assert."""

import math
import operator
from collections import defaultdict
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._torch_private.graphs import is_pure, pass_of
from .builder import Builder, Size, frozen
from .nodes import (
    aten,
    fake,
    is_call,
    makings,
    prims,
)
from .operators import MARKS, VIEWS


class Checked(NamedTuple):
    bounded: Node  # in range, whatever the given one holds
    is_bad: Node | None  # for each entry, where the check does not itself raise the error


def raises_at_once(index: Node) -> bool:
    return fake(index).is_cpu


def _counts_up_to(index: Any, size: Size) -> bool:
    while is_call(index, *VIEWS, aten.unsqueeze.default, aten.expand.default):
        index = index.args[0]
    if not is_call(index, prims.iota.default):
        return False
    limit = size.meta["val"] if isinstance(size, Node) else size
    is_plain = index.kwargs["start"] == 0 and index.kwargs["step"] == 1
    return is_plain and statically_known_true(fake(index).shape[0] <= limit)


def marks_of(build: Builder, index: Node, size: Size, mode: str, is_again: bool = False) -> Node:
    """A good entry reads 0, and a bad one is spoiled."""
    operands, keywords = build.compact([index])
    return build.call(MARKS, *operands, size=size, index_mode=mode, is_again=is_again, **keywords)


def checked(build: Builder, index: Any, size: Size, mode: str = "strict") -> Checked:
    if _counts_up_to(index, size):
        return Checked(index, None)
    if is_call(index, aten.expand.default):
        inner = checked(build, index.args[0], size, mode)
        return inner._replace(bounded=build.expand(inner.bounded, build.shape(index)))
    marks = marks_of(build, index, size, mode)
    index = build.convert(index, torch.int64)
    if mode == "signed":
        wrapped = build.call(aten.add.Tensor, index, size)
        index = build.where(build.call(aten.lt.Scalar, index, 0), wrapped, index)
    # The sum keeps the check in the graph. The clamp holds even if the index is refilled.
    index = build.call(aten.add.Tensor, index, build.convert(marks, torch.int64))
    last = size - 1 if isinstance(size, int) else build.call(operator.sub, size, 1)
    index = build.call(aten.clamp_max.default, build.call(aten.clamp_min.default, index, 0), last)
    return Checked(index, None if raises_at_once(index) else build.call(aten.ne.Scalar, marks, 0))


def spoiled(build: Builder, result: Node, is_bad: Node | None, more_axes: int = 0) -> Node:
    """As a declops op would leave it."""
    if is_bad is None:
        return result
    like = fake(result)
    if like.is_floating_point() or like.is_complex():
        value = build.full([], math.nan, like)
    else:
        bits = 0 if like.dtype == torch.bool else -1
        value = build.convert(build.full([], bits, like, torch.int64), like.dtype)
    return build.where(build.with_axes(is_bad, more_axes), value, result)


def _makes_one_number(node: Node) -> bool:
    value = node.meta.get("val")
    is_number = isinstance(value, torch.Tensor) and statically_known_true(value.numel() == 1)
    return is_number and is_pure(node.target)


def arithmetic_of(node: Node, after: Node) -> list[Node] | None:
    """The nodes from `after` on that make one number, if nothing larger among them takes part."""
    return makings(node, after, _makes_one_number)


def merge_single_checks(build: Builder) -> None:
    """Each layer of a decoder may have a position of its own. One call checks them all."""
    alike: dict[Any, list[Any]] = defaultdict(list)
    for check in build.visit(MARKS):
        index: Any = check.args[0]
        if statically_known_true(fake(check).numel() == 1):
            checks = alike[
                fake(index).device, fake(index).dtype, frozen(check.kwargs), pass_of(check)
            ]
            if not checks or arithmetic_of(index, after=checks[0]) is not None:
                checks.append(check)
    batches = {checks[0]: checks for checks in alike.values() if len(checks) > 1}
    for first in filter(batches.__contains__, build.visit(MARKS)):
        indices = [check.args[0] for check in batches[first]]
        for node in (node for index in indices for node in arithmetic_of(index, after=first) or ()):
            first.prepend(node)
        joined = build.call(aten.cat.default, [build.reshape(index, [1]) for index in indices])
        marks = build.call(MARKS, joined, **first.kwargs)
        for place, check in enumerate(batches[first]):
            mark = build.call(aten.select.int, marks, 0, place)
            check.replace_all_uses_with(build.reshape(mark, build.shape(check)))
