"""Gives the remaining writes to their stand-ins, in place where Inductor finds that safe."""

import operator
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._torch_private.graphs import (
    auto_functionalized,
    formal_arguments,
    is_beyond_inductor,
    is_pure,
)
from . import operators
from .builder import Builder
from .nodes import (
    arguments_of,
    aten,
    fake,
    index_of,
    is_call,
    is_copied_into,
    is_mask,
    same_extents,
)
from .operators import VIEWS

_INVERSES = {
    aten.select.int: aten.select_scatter.default,
    aten.slice.Tensor: aten.slice_scatter.default,
}


class _Step(NamedTuple):
    """A view that was written to, and the node that gives its base with that write."""

    view: Node
    written_back: Node


def _numbers(view: Node) -> list[Any]:
    _, *given = arguments_of(view).values()
    if view.target is aten.slice.Tensor:
        dim, start, end, step = given
        return [dim, start or 0, 2**63 - 1 if end is None else end, step]
    return given if view.target is aten.select.int else list(given[0])


def _undoes(user: Node, view: Node, result: Node) -> bool:
    base: Any = view.args[0]
    if view.target in _INVERSES:
        if not is_call(user, _INVERSES[view.target]) or user.args[:2] != (base, result):
            return False
        return list(arguments_of(user).values())[2:] == list(arguments_of(view).values())[1:]
    if not is_call(user, view.target) or not same_extents(fake(user).shape, fake(base).shape):
        return False
    order = _numbers(view)
    return view.target is aten.view.default or [order[i] for i in _numbers(user)] == sorted(order)


def _steps_to_base(node: Node) -> tuple[Node, list[_Step]]:
    """Tracing turned a write to a view into a new view, and then a new base."""
    dest: Any = node.args[0]
    steps = []
    while is_call(dest, *VIEWS):
        back = next((user for user in node.users if _undoes(user, dest, node)), None)
        if back is None:
            break
        steps.append(_Step(dest, back))
        dest, node = dest.args[0], back
    return dest, steps


def _is_an_input(node: Any) -> bool:
    """As it came, or as earlier writes have left it."""
    while node.op != "placeholder":
        if is_call(node, operator.getitem) and is_call(node.args[0], auto_functionalized()):
            node = node.args[0].kwargs.get("x")
        elif is_call(node, *operators.WRITES, *_INVERSES.values()):
            node = node.args[0]
        else:
            return False
        if node is None:
            return False
    return is_copied_into(node, node)


def is_overwritten(node: Any) -> bool:
    """Whether the node is part of an input that the graph writes to."""
    while is_pure(node.target) and node.target.is_view:
        node = node.args[0]
    return _is_an_input(node)


def _may_overlap(x: torch.Tensor) -> bool:
    """Whether one element may stand for several, as in a broadcast or a sliding window."""
    axes = [
        (s, n)
        for s, n in zip(x.stride(), x.shape, strict=True)
        if not statically_known_true(n <= 1)
    ]
    return not all(
        statically_known_true(stride > 0)
        and all(
            statically_known_true(stride >= s * n) or statically_known_true(s >= stride * extent)
            for s, n in axes[:place]
        )
        for place, (stride, extent) in enumerate(axes)
    )


def _stand_in(node: Node) -> Any:
    has_mask = is_call(node, aten.index_put.default) and any(map(is_mask, index_of(node).values()))
    return operators.MASKED_WRITE if has_mask else operators.WRITES[node.target]


def _write(build: Builder, node: Node) -> None:
    base, steps = _steps_to_base(node)
    if not _is_an_input(base):
        base, steps = node.args[0], []  # type: ignore[assignment]
        if _may_overlap(fake(base)):
            base = build.call(aten.clone.default, base, memory_format=torch.contiguous_format)
    views = [(VIEWS.index(step.view.target), _numbers(step.view)) for step in reversed(steps)]
    stand_in = _stand_in(node)
    (_, *rest), keywords = build.compact([None, *list(arguments_of(node).values())[1:]])
    given = {formal.name: formal.default_value for formal in formal_arguments(stand_in)}
    given.update(zip(given, (base, *rest), strict=False), views=operators.packed(views), **keywords)
    result = build.call(operator.getitem, build.call(auto_functionalized(), stand_in, **given), 1)
    for step in reversed(steps):
        build.replace(step.written_back, result)
        result = build.call(step.view.target, result, *step.view.args[1:])
    build.replace(node, result)


def _is_one_value_through_a_mask(node: Node) -> bool:
    """Inductor makes it a `where`, which has no index to check and no order."""
    if node.target is not aten.index_put.default:
        return False
    _, indices, values, accumulate = arguments_of(node).values()
    if len(indices) != 1 or fake(indices[0]).dtype != torch.bool or accumulate:
        return False
    mask, dest = fake(indices[0]), fake(node)
    return not fake(values).ndim and same_extents(mask.shape, dest.shape[: mask.ndim])


def hand_over(build: Builder) -> None:
    for node in build.visit(*operators.WRITES, originals=True):
        if is_beyond_inductor(node):
            build.stand_in(node, operators.COPYING_WRITES[node.target])
        elif not _is_one_value_through_a_mask(node):
            _write(build, node)
    for node in build.visit(*(each for each in operators.MAKERS if each not in operators.READS)):
        build.stand_in(node, operators.MAKERS[node.target])
