"""The primitive as a custom call to the handlers in bindings/xla."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from .. import _core
from .._call import Call, Value
from .._inference import holds_floats
from .._registry import describe
from .._tensors import CUDA, HOST, Device
from ._library import Spec, infer, register_handler, workspace_bytes
from ._primitive import can_fail, primitive, result_type, specs
from ._verdicts import VERDICT, on_replicas, replicating_mesh, reporting

_CPU = register_handler("declops_xla_cpu", cpu="declops_xla_cpu")
_CUDA_WAITING = register_handler("declops_xla_cuda", CUDA="declops_xla_cuda")
_CUDA_QUEUED = register_handler("declops_xla_cuda_queued", CUDA="declops_xla_cuda_queued")

# XLA aligns a buffer less strictly than DOP_WORKSPACE_ALIGNMENT.
_WORKSPACE_PADDING = 255


def _encoded(op: str, name: str, value: Value) -> object:
    """In the types that bindings/xla/frame.c reads."""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, tuple):
        return numpy.array(value, numpy.float64 if holds_floats(op, name) else numpy.int64)
    if isinstance(value, complex):
        return numpy.array([value.real, value.imag])
    if isinstance(value, float):
        return numpy.float64(value)
    # JAX cannot encode a uint64 above the range of int64.
    return numpy.int64(value) if value < 2**63 else mlir.ir.Attribute.parse(f"{value} : ui64")


def _aliases(call: Call, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> dict[int, int]:
    """XLA copies a destination that is still needed, and otherwise lets us update it in place."""
    schema = describe(call.op)
    if not (inputs and outputs) or inputs[0] != outputs[0]:
        return {}
    return {0: 0} if schema.outputs[0].in_place == (schema.inputs[0].name,) else {}


def _gpu() -> Device:
    if not _core.cuda_device_count():
        raise RuntimeError("declops finds no GPU: it was built without CUDA, or there is none")
    return CUDA, jax.local_devices(backend="cuda")[0].local_hardware_id


def _is_empty(outputs: Sequence[Any]) -> bool:
    return not any(each.size for each in outputs)


def _as_dtype(value: Any, aval: Any) -> Any:
    """For positions, which the library gives as i64."""
    wanted = mlir.ir.RankedTensorType.get(aval.shape, mlir.dtype_to_ir_type(aval.dtype))
    return value if value.type == wanted else stablehlo.convert(wanted, value)


def _custom_call(
    platform: str, ctx: Any, *operands: Any, call: Call, reports: bool = False
) -> Sequence[Any]:
    inputs = specs(ctx.avals_in)
    outputs = infer(call, inputs)
    if platform == "cpu":
        device, handler = HOST, _CPU
    else:
        device, handler = _gpu(), _CUDA_WAITING if can_fail(call) else _CUDA_QUEUED
    results = [result_type(ctx.avals_in, each) for each in (*outputs, *[VERDICT] * reports)]
    if size := workspace_bytes(call, inputs, device):
        workspace = Spec((size + _WORKSPACE_PADDING,), numpy.dtype(numpy.uint8))
        results.append(result_type(ctx.avals_in, workspace))
    attributes = {name: _encoded(call.op, name, value) for name, value in call.given.items()}
    attributes |= {"declops.op": call.op, "declops.outputs": numpy.int64(len(outputs))}
    if reports:
        attributes["declops.reports"] = True
    rule: Any = jax.ffi.ffi_lowering(
        handler,
        operand_output_aliases=_aliases(call, inputs, outputs),
        backend_config={name: mlir.ir_attribute(value) for name, value in attributes.items()},
        # XLA would put constants in place of an empty result, and so drop the check.
        has_side_effect=can_fail(call) and _is_empty(ctx.avals_out),
    )
    values = rule(ctx.replace(avals_out=results), *operands)
    return [_as_dtype(value, aval) for value, aval in zip(values, ctx.avals_out, strict=False)]


def _lower(platform: str, ctx: Any, *operands: Any, call: Call) -> Sequence[Any]:
    if not ctx.avals_out:
        return []
    # A GPU runs a program in one order, so that devices with one error stop at one place. But XLA
    # does not partition a side effect.
    needs_care = can_fail(call) and (platform == "cpu" or _is_empty(ctx.avals_out))
    if needs_care and (mesh := replicating_mesh(ctx.module_context.axis_context)):
        lowered: Sequence[Any] = mlir.lower_fun(functools.partial(on_replicas, mesh, call))(
            ctx, *operands
        )
        return lowered
    return _custom_call(platform, ctx, *operands, call=call)


for _platform in ("cpu", "cuda"):
    mlir.register_lowering(primitive, functools.partial(_lower, _platform), _platform)
    _reporting = functools.partial(_custom_call, _platform, reports=True)
    mlir.register_lowering(reporting, _reporting, _platform)
