"""Makes on the GPU what a subscript makes on the CPU, as the range in x[arange(n), i] and the value
in x[i] = 1. Inductor does so only for its own ops, and a copy would break a CUDA graph."""

import contextlib
import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_arg

from ..._torch_private.graphs import is_pure, on_real_tensors
from .builder import Builder
from .nodes import aten, fake, is_call


class _NeedsCpuData(Exception):
    pass


def _remade(build: Builder, node: Node, device: torch.device) -> Node:
    value = node.meta.get("val")
    if not isinstance(value, Tensor) or not value.is_cpu:
        return node
    if is_call(node, aten.lift_fresh_copy.default) and not value.ndim:
        constant: Any = node.args[0]
        if constant.op == "get_attr":
            with on_real_tensors():
                number = operator.attrgetter(constant.target)(node.graph.owning_module).item()
            return build.call(aten.full.default, [], number, dtype=value.dtype, device=device)
    if not is_pure(node.target):
        raise _NeedsCpuData
    arguments, keywords = map_arg((node.args, node.kwargs), lambda x: _remade(build, x, device))
    moved = {name: device if name == "device" else each for name, each in keywords.items()}
    remade = build.call(node.target, *arguments, **moved)
    if fake(remade).device != device:
        raise _NeedsCpuData
    return remade


def move_subscripts(build: Builder) -> None:
    for node in build.visit(aten.index.Tensor, aten.index_put.default):
        device = fake(node).device
        for operand in node.all_input_nodes[1:] if device.type != "cpu" else ():
            with contextlib.suppress(_NeedsCpuData):
                node.replace_input_with(operand, _remade(build, operand, device))
