"""Defines a `declops::` operator for each built-in op. One that lacks a rule fails the import."""

from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._registry import describe, make_function
from .._signatures import parameters
from .._torch_private import IS_TESTED
from .._torch_private.replays import wrap_compiled_graphs
from ._autocast import promoting_kernel
from ._batching import register_batching
from ._functions import SCHEMAS
from ._gradients import register_backward
from ._graphs import WaitOnce
from ._library import LIBRARY
from ._shapes import FAKE_KERNELS
from ._tangents import register_tangent

_torch: Any = torch


def _detached(operand: Any) -> Any:
    """Without its place in the graph, which the caller has recorded by now."""
    if isinstance(operand, list):
        return list(map(_detached, operand))
    return operand.detach() if getattr(operand, "requires_grad", False) else operand


def _constant(operand: Any) -> Any:
    """For an op with no derivative, which no kernel has relieved of its tangents."""
    may_be_dual = operand is not None and _core.may_be_dual(operand)
    return operand.detach() if may_be_dual else _detached(operand)


def _kernel(name: str) -> Callable[..., Any]:
    # The dispatcher shows the call in the profiler already.
    function = make_function(describe(name), is_profiled=False)
    # The operator has a tensor and a keyword where the function has one parameter for either.
    declared = parameters(describe(name))
    shared = [(i, each.name) for i, each in enumerate(declared) if each.input and each.attribute]

    bare = _detached if _is_differentiable(name) else _constant

    def kernel(*operands: Any, **attributes: Any) -> Any:
        for place, keyword in shared:
            if len(operands) > place and attributes.get(keyword) is not None:
                raise ValueError(f"{name} takes `{keyword}` or `{keyword}s`, not both")
        return function(*map(bare, operands), **attributes)

    return kernel


def _fake_kernel(name: str) -> Callable[..., Any]:
    fake = FAKE_KERNELS[name]

    def kernel(*operands: Any, **attributes: Any) -> Any:
        # Tracing comes before every compilation, and has paid for the compiler's import.
        wrap_compiled_graphs(WaitOnce)
        return fake(*operands, **attributes)

    return kernel


def _is_differentiable(name: str) -> bool:
    return any(each.dtypes is None or "f32" in each.dtypes for each in describe(name).outputs)


def _define(name: str, schema: str) -> None:
    tags = [torch.Tag.pt2_compliant_tag]
    if not IS_TESTED and " check=" in schema:
        # Nothing would wait after a replay, so the compiler must leave the op out of its graphs.
        tags.append(_torch.Tag.cudagraph_unsafe)
    LIBRARY.define(name + schema, tags=tags)
    LIBRARY.impl(name, _kernel(name), "CompositeExplicitAutograd")
    torch.library.register_fake(f"declops::{name}", _fake_kernel(name), lib=LIBRARY)
    register_batching(name)
    for device in ("cpu", "cuda"):
        LIBRARY.impl(name, promoting_kernel(name, device), f"Autocast{device.upper()}")
    if _is_differentiable(name):
        register_backward(name)
        for device in ("CPU", "CUDA", "Meta"):
            register_tangent(name, f"Autograd{device}")


for _name, _schema in SCHEMAS.items():
    _define(_name, _schema)
