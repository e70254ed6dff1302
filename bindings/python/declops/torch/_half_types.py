"""Keeps PyTorch's gradients of scatter_reduce and index_reduce out of the half types.

Its formulas count terms and multiply them in the operands' dtype, where a count stops at 65,504, or
is rounded from 257 on. So before autograd traces them, they are given operands of f32.
"""

from typing import Any

import torch
from torch import Tensor, fx

_HALVES = (torch.float16, torch.bfloat16)
_NAMES = ("scatter_reduce", "scatter_reduce_", "index_reduce", "index_reduce_")


class _WithGradientOf(torch.autograd.Function):
    """The first argument, which was rounded only once, with the history of the second."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, wide: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, grad.float()


def _converted(arguments: Any, convert: Any) -> Any:
    return fx.node.map_aggregate(arguments, lambda x: convert(x) if _is_half(x) else x)


def _is_half(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in _HALVES


def _reduce(name: str, args: Any, kwargs: Any) -> Tensor:
    kwargs = {"input" if key == "self" else key: value for key, value in kwargs.items()}
    functional = getattr(torch, name.rstrip("_"))
    plain_args, plain_kwargs = _converted((args, kwargs), Tensor.detach)
    wide_args, wide_kwargs = _converted((args, kwargs), Tensor.float)
    apply: Any = _WithGradientOf.apply
    out = apply(functional(*plain_args, **plain_kwargs), functional(*wide_args, **wide_kwargs))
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


def widen_reductions(node: fx.Node) -> None:
    result: Any = node.meta.get("example_value")
    if _is_half(result) and result.requires_grad and (name := _name_of(node)):
        node.op, node.target = "call_function", _reduce
        node.args, node.kwargs = (name, node.args, node.kwargs), {}
