"""Keeps PyTorch's gradients of scatter_reduce and index_reduce out of the half types.

Its formulas count terms and multiply them in the operands' dtype, where a count stops at 65,504, or
is rounded from 257 on. So before autograd records them, they are given operands of f32.
"""

from typing import Any

import torch
from torch import Tensor, fx

from ._aten.calls import HALVES

OVERLOADS = ("scatter_reduce.two", "scatter_reduce_.two", "index_reduce", "index_reduce_")
_NAMES = [each.partition(".")[0] for each in OVERLOADS]


def _is_half(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in HALVES


def _converted(arguments: Any, convert: Any) -> Any:
    return fx.node.map_aggregate(arguments, lambda x: convert(x) if _is_half(x) else x)


def needs_widening(dest: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str) -> bool:
    is_recorded = (dest.requires_grad or src.requires_grad) and torch.is_grad_enabled()
    return dest.dtype in HALVES and src.dtype == dest.dtype and reduce != "sum" and is_recorded


def reduce(name: str, args: Any, kwargs: Any) -> Tensor:
    kwargs = {"input" if key == "self" else key: value for key, value in kwargs.items()}
    functional = getattr(torch, name.rstrip("_"))
    dtype = (args[0] if args else kwargs["input"]).dtype
    wide_args, wide_kwargs = _converted((args, kwargs), Tensor.float)
    out = functional(*wide_args, **wide_kwargs).to(dtype)
    if any(isinstance(each, str) and each == "mean" for each in (*args, *kwargs.values())):
        # It sums in f64, and has now been rounded twice.
        plain_args, plain_kwargs = _converted((args, kwargs), Tensor.detach)
        exact = functional(*plain_args, **plain_kwargs)
        out = torch.where(exact == out, out, out + (exact - out.detach()))
    result: Tensor = args[0].copy_(out) if name.endswith("_") else out
    return result


def _name_of(node: fx.Node) -> str | None:
    """In Dynamo's graph an op may be a method, a function, an operator or an overload."""
    target = getattr(node.target, "overloadpacket", node.target)
    for name in _NAMES:
        forms = (getattr(home, name, None) for home in (torch, Tensor, torch.ops.aten))
        if target == name if node.op == "call_method" else any(target is f for f in forms):
            return name
    return None


def widen_reductions(module: fx.GraphModule) -> None:
    """In a graph of Dynamo's, with the bodies of torch.cond and its kin."""
    for part in module.modules():
        for node in part.graph.nodes if isinstance(part, fx.GraphModule) else ():
            result: Any = node.meta.get("example_value")
            if _is_half(result) and result.requires_grad and (name := _name_of(node)):
                node.op, node.target = "call_function", reduce
                node.args, node.kwargs = (name, node.args, node.kwargs), {}
                node.graph.owning_module.recompile()
