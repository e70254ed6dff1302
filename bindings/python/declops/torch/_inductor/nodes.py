"""What can be told of a graph's nodes, with no guard on their sizes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._torch_private.graphs import formal_arguments

aten: Any = torch.ops.aten
prims: Any = torch.ops.prims


def fake(node: Node) -> Tensor:
    value: Tensor = node.meta["val"]
    return value


def is_call(node: Any, *targets: Any) -> bool:
    return isinstance(node, Node) and node.op == "call_function" and node.target in targets


def same_extents(a: Sequence[Any], b: Sequence[Any]) -> bool:
    """Whether they are known to be equal, for all the sizes that the graph serves."""
    return len(a) == len(b) and all(
        statically_known_true(x == y) for x, y in zip(a, b, strict=True)
    )


def arguments_of(node: Node) -> dict[str, Any]:
    """Every argument by name, in the schema's order, with the defaults filled in."""
    return {
        formal.name: node.args[position]
        if position < len(node.args)
        else node.kwargs.get(formal.name, formal.default_value)
        for position, formal in enumerate(formal_arguments(node.target))
    }


def unaliased(node: Any) -> Any:
    """The first node that has the same elements."""
    while is_call(node, aten.alias.default, aten.clone.default, aten.detach.default) or (
        is_call(node, aten.expand.default, aten.view.default)
        and same_extents(fake(node).shape, fake(node.args[0]).shape)
    ):
        node = node.args[0]
    return node


def makings(node: Node, after: Node, can_move: Callable[[Node], bool]) -> list[Node] | None:
    """The nodes from `after` on that make the node, itself included, in order; if all can move."""
    found = [] if node < after else [node]
    for each in found:
        if not can_move(each):
            return None
        found += [x for x in each.all_input_nodes if not (x < after or x in found)]
    return sorted(found)


def constant_value(node: Any) -> Any:
    """The number that every element is, or None."""
    node = unaliased(node)
    if is_call(node, aten.expand.default, aten.view.default):
        return constant_value(node.args[0])
    is_constant = is_call(node, aten.full.default) and not isinstance(node.args[1], Node)
    return node.args[1] if is_constant else None


def is_row_major(x: Tensor) -> bool:
    expected: Any = 1
    for extent, stride in zip(reversed(x.shape), reversed(x.stride()), strict=True):
        if not statically_known_true((extent == 1) | (stride == expected)):
            return False
        expected = expected * extent
    return True


def index_of(node: Node) -> dict[int, Node]:
    """The index arguments of a read or a write, by the axis that each indexes."""
    given = arguments_of(node)
    found: Any = given.get("index", given.get("indices"))
    if not isinstance(found, Node):
        return {axis: index for axis, index in enumerate(found) if index}
    dim, rank = given.get("dim", 0), fake(node.all_input_nodes[0]).ndim
    return {dim + max(rank, 1) if dim < 0 else dim: found}


def source_of(write: Node) -> Node:
    given = arguments_of(write)
    source: Node = next(given[name] for name in ("src", "source", "values") if name in given)
    return source


def is_mask(index: Node) -> bool:
    return fake(index).dtype in (torch.bool, torch.uint8)


def is_copied_into(node: Node, target: Node) -> bool:
    return any(is_call(user, aten.copy_.default) and user.args[0] is target for user in node.users)
