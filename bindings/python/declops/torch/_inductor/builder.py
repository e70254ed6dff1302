"""Adds nodes to a graph, each with its fake value, and none twice."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import map_arg

from ..._torch_private.graphs import is_for_backward, is_pure, run_on_fakes
from . import operators
from .nodes import aten, constant_value, fake, is_call, is_row_major, prims, same_extents

Size = Node | int

# These describe one node's value. The rest of a node's notes hold for its replacement too.
_OF_THE_VALUE = ("val", "tensor_meta", "example_value", "eager_input_vals", "unbacked_bindings")


def frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((key, frozen(each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    if isinstance(value, Node):
        size = value.meta.get("val")
        return str(size) if isinstance(size, torch.SymInt) else value
    return repr(value)  # which tells 0 from 0.0 and -0.0


class Builder:
    def __init__(self, graph: Graph, check: bool | None) -> None:
        self.graph, self.check = graph, check
        self._made: dict[Hashable, Node] = {}
        self._originals = set(graph.nodes)
        self._replacements: set[Node] = set()
        self._anchor: Node

    def visit(self, *targets: Any, originals: bool = False) -> Iterator[Node]:
        """The calls of those ops that are in use, in order. New nodes go before the current one.

        With `originals`, only the program's own calls, and none that a rule has made."""
        for node in list(self.graph.nodes):
            if (
                is_call(node, *targets)
                and node.users
                and (node in self._originals or not originals)
            ):
                self._anchor = node
                yield node
        self.graph.eliminate_dead_code()
        live = set(self.graph.nodes)
        self._made = {key: node for key, node in self._made.items() if node in live}

    def is_in_backward(self) -> bool:
        return is_for_backward(self._anchor)

    def merge_repeats(self) -> None:
        """Makes equal indices one node, and equal views too."""
        # The caller may write to one result, so two must not share their memory.
        results: list[Any] = self.graph.output_node().all_input_nodes
        for node in results:
            if is_pure(node.target) and node.target.is_view:
                results.append(node.args[0])
        kept, seen = set(results), dict[Hashable, Node]()
        for node in list(self.graph.nodes):
            value = node.meta.get("val")
            # A size that depends on the data has a symbol of its own for each call.
            if (
                not (isinstance(value, Tensor) and is_pure(node.target))
                or "unbacked_bindings" in node.meta
            ):
                continue
            is_index = value.dtype in (torch.int32, torch.int64)
            if is_index or node.target.is_view:
                first = seen.setdefault((node.target, frozen((node.args, node.kwargs))), node)
                if first is not node and node not in kept:
                    node.replace_all_uses_with(first)

    def call(self, target: Any, *arguments: Any, **keywords: Any) -> Node:
        key = target, frozen((arguments, keywords))
        node = self._made.get(key)
        if node and node < self._anchor:
            return node
        if node:  # made for a later node, by an earlier rule
            self._anchor.prepend(node)
            node.args, node.kwargs = arguments, keywords  # equal sizes may be other nodes
            value = node.meta["val"]
        else:
            with self.graph.inserting_before(self._anchor):
                node = self._made[key] = self.graph.call_function(target, arguments, keywords)
            values: Any = map_arg((arguments, keywords), lambda each: each.meta["val"])
            value = run_on_fakes(self.graph, target, *values)
        notes = {k: v for k, v in self._anchor.meta.items() if k not in _OF_THE_VALUE}
        node.meta = {**notes, "val": value}
        return node

    def compact(self, operands: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        """For one of our operators: the operands less their broadcasts, and its keywords."""
        compacted, broadcasts = list(operands), []
        for place, node in enumerate(operands):
            value = constant_value(node)
            is_broadcast = value is not None or is_call(node, aten.expand.default)
            if is_broadcast and not statically_known_true(fake(node).numel() == 1):
                compacted[place] = (
                    node.args[0] if value is None else self.full([], value, fake(node))
                )
                broadcasts.append((place, self.shape(node)))
        return compacted, {
            "broadcasts": operators.packed(broadcasts),
            "check": operators.CHECKS[self.check],
        }

    def declops(self, name: str, *operands: Node | None, **attributes: Any) -> Any:
        """A node for each result, or the one."""
        compacted, keywords = self.compact(operands)
        node = self.call(operators.OWN[name], *compacted, **attributes, **keywords)
        if isinstance(node.meta["val"], Tensor):
            return node
        return [self.call(operator.getitem, node, place) for place in range(len(node.meta["val"]))]

    def replace(self, node: Node, by: Node) -> None:
        """The program's own views of the node, and its caller, may rely on its layout."""
        wanted = fake(node)
        matter = [axis for axis, n in enumerate(wanted.shape) if not statically_known_true(n <= 1)]
        laid_out = by
        if by in self._replacements:  # and both may be results
            with self.graph.inserting_before(self._anchor):
                laid_out = self.graph.call_function(aten.clone.default, (by,))
            laid_out.meta = {**by.meta, "val": run_on_fakes(self.graph, aten.clone, [fake(by)], {})}
        self._replacements.add(by)
        if not same_extents(*([each.stride(i) for i in matter] for each in (wanted, fake(by)))):
            order = list(range(wanted.ndim) if is_row_major(wanted) else wanted.dim_order())
            copied = self.contiguous(self.call(aten.permute.default, laid_out, order))
            laid_out = self.call(aten.permute.default, copied, [*map(order.index, sorted(order))])
        for user in list(node.users):
            # Inductor writes in place only what is copied back just as it is.
            user.replace_input_with(node, by if is_call(user, aten.copy_.default) else laid_out)

    def stand_in(self, node: Node, by: Any) -> None:
        compacted, keywords = self.compact(node.args)
        self.replace(node, self.call(by, *compacted, **node.kwargs, **keywords))

    def size(self, node: Node, axis: int) -> Size:
        extent = fake(node).shape[axis]
        is_known = isinstance(extent, int)
        return extent if is_known else self.call(aten.sym_size.int, node, axis % fake(node).ndim)

    def shape(self, node: Node) -> list[Size]:
        return [self.size(node, axis) for axis in range(fake(node).ndim)]

    def full(self, shape: Sequence[Size], value: Any, like: Tensor, dtype: Any = None) -> Node:
        dtype = dtype or like.dtype
        return self.call(aten.full.default, list(shape), value, dtype=dtype, device=like.device)

    def expand(self, node: Node, shape: Sequence[Size]) -> Node:
        return self.call(aten.expand.default, node, list(shape))

    def contiguous(self, node: Node) -> Node:
        if is_row_major(fake(node)):
            return node
        return self.call(aten.clone.default, node, memory_format=torch.contiguous_format)

    def reshape(self, node: Node, shape: Sequence[Size]) -> Node:
        return self.call(aten.view.default, self.contiguous(node), list(shape))

    def with_axes(self, node: Node, count: int) -> Node:
        """With `count` more axes of extent 1, at the end."""
        for _ in range(count):
            node = self.call(aten.unsqueeze.default, node, -1)
        return node

    def convert(self, node: Node, dtype: torch.dtype) -> Node:
        is_same = fake(node).dtype == dtype
        return node if is_same else self.call(prims.convert_element_type.default, node, dtype)

    def where(self, condition: Node, a: Node | float, b: Node | float) -> Node:
        like = fake(a if isinstance(a, Node) else b)  # type: ignore[arg-type]
        a, b = (each if isinstance(each, Node) else self.full([], each, like) for each in (a, b))
        return self.call(aten.where.self, condition, a, b)
