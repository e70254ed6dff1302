"""Defines a `declops::` operator for each built-in op. One that lacks a rule fails the import."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._registry import describe, make_function
from .._signatures import parameters
from .._torch_private import IS_TESTED, wrap_compiled_graphs
from ._functions import SCHEMAS
from ._gradients import register_backward
from ._graphs import WaitOnce
from ._library import LIBRARY, ops
from ._shapes import FAKE_KERNELS
from ._tangents import register_tangent

_torch: Any = torch


def _mapped(convert: Callable[[Tensor], Tensor], operands: Sequence[Any]) -> list[Any]:
    return [
        convert(each)
        if isinstance(each, Tensor)
        else _mapped(convert, each)
        if isinstance(each, list)
        else each
        for each in operands
    ]


def _detached(operand: Any) -> Any:
    """Without its place in the graph, which the caller has recorded by now."""
    if isinstance(operand, list):
        return list(map(_detached, operand))
    return operand.detach() if getattr(operand, "requires_grad", False) else operand


def _kernel(name: str) -> Callable[..., Any]:
    # The dispatcher shows the call in the profiler already.
    function = make_function(describe(name), is_profiled=False)
    # The operator has a tensor and a keyword where the function has one parameter for either.
    declared = parameters(describe(name))
    shared = [(i, each.name) for i, each in enumerate(declared) if each.input and each.attribute]

    def kernel(*operands: Any, **attributes: Any) -> Any:
        for place, keyword in shared:
            if len(operands) > place and attributes.get(keyword) is not None:
                raise ValueError(f"{name} takes `{keyword}` or `{keyword}s`, not both")
        return function(*map(_detached, operands), **attributes)

    return kernel


def _fake_kernel(name: str) -> Callable[..., Any]:
    fake = FAKE_KERNELS[name]

    def kernel(*operands: Any, **attributes: Any) -> Any:
        # Tracing comes before every compilation, and has paid for the compiler's import.
        wrap_compiled_graphs(WaitOnce)
        return fake(*operands, **attributes)

    return kernel


def _promoting_kernel(name: str, device: str) -> Callable[..., Any]:
    """Under autocast, floats of several dtypes become the widest, as in cat and index_put."""

    def kernel(*operands: Any, **attributes: Any) -> Any:
        flat = [item for each in operands for item in (each if isinstance(each, list) else [each])]
        dtypes = {t.dtype for t in flat if isinstance(t, Tensor) and t.is_floating_point()}
        if len(dtypes) > 1:
            widest = functools.reduce(torch.promote_types, dtypes)
            operands = (*_mapped(lambda t: t.to(widest) if t.dtype in dtypes else t, operands),)
        torch.set_autocast_enabled(device, False)
        try:
            return getattr(ops, name).default(*operands, **attributes)
        finally:
            torch.set_autocast_enabled(device, True)

    return kernel


def _batching_rule(name: str) -> Callable[..., Any]:
    """One call for each element of the batch."""

    def element(operand: Any, dim: Any, i: int) -> Any:
        if isinstance(operand, list):
            return [element(item, at, i) for item, at in zip(operand, dim, strict=True)]
        return operand if dim is None else operand.select(dim, i)

    def rule(info: Any, dims: Any, *operands: Any, **attributes: Any) -> Any:
        operator = getattr(ops, name).default
        results = [
            operator(*element(list(operands), dims, i), **attributes)
            for i in range(info.batch_size)
        ]
        if isinstance(results[0], Tensor):
            return torch.stack(results), 0
        return type(results[0])(map(torch.stack, zip(*results, strict=True))), 0

    return rule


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
    _torch.library.register_vmap(f"declops::{name}", _batching_rule(name), lib=LIBRARY)
    for device in ("cpu", "cuda"):
        LIBRARY.impl(name, _promoting_kernel(name, device), f"Autocast{device.upper()}")
    if _is_differentiable(name):
        register_backward(name)
        for device in ("CPU", "CUDA", "Meta"):
            register_tangent(name, f"Autograd{device}")


for _name, _schema in SCHEMAS.items():
    _define(_name, _schema)
