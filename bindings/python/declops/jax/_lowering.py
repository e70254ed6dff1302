"""The primitive as a custom call to the handlers in bindings/xla."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy
from jax.interpreters import mlir

from .. import _core, _ops
from .._call import Call, Value
from .._inference import holds_floats
from .._registry import describe
from .._signatures import takes_list
from .._tensors import CUDA, HOST, Device
from ._library import Spec, register_handler, workspace_bytes
from ._primitive import primitive, result_type, specs

_CPU = register_handler("declops_xla_cpu", "cpu")
_CUDA_WAITING = register_handler("declops_xla_cuda", "CUDA")
_CUDA_QUEUED = register_handler("declops_xla_cuda_queued", "CUDA")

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


def _cannot_fail(call: Call) -> bool:
    """Whether a built-in op can meet no bad index. A user's op may not be fit for a CUDA graph."""
    if call.op not in vars(_ops)["__all__"]:
        return False
    inputs = describe(call.op).inputs
    if call["index_mode"] is None:
        return not any(map(takes_list, inputs))
    # No mode excuses bad offsets.
    return call["index_mode"] == "skip" and all(each.name != "offsets" for each in inputs)


def _gpu() -> Device:
    if not _core.cuda_device_count():
        raise RuntimeError("declops finds no GPU: it was built without CUDA, or there is none")
    return CUDA, jax.local_devices(backend="cuda")[0].local_hardware_id


def _lower(platform: str, ctx: Any, *operands: Any, call: Call) -> Sequence[Any]:
    inputs, outputs = specs(ctx.avals_in), specs(ctx.avals_out)
    if not outputs:
        return []
    if platform == "cpu":
        device, handler = HOST, _CPU
    else:
        device, handler = _gpu(), _CUDA_QUEUED if _cannot_fail(call) else _CUDA_WAITING
    results = list(ctx.avals_out)
    if size := workspace_bytes(call, inputs, device):
        workspace = Spec((size + _WORKSPACE_PADDING,), numpy.dtype(numpy.uint8))
        results.append(result_type(ctx.avals_in, workspace))
    attributes = {name: _encoded(call.op, name, value) for name, value in call.given.items()}
    attributes |= {"declops.op": call.op, "declops.outputs": numpy.int64(len(outputs))}
    mesh = ctx.avals_out[0].sharding.mesh
    if any(mesh.shape[axis] > 1 for axis in mesh.manual_axes):
        attributes["declops.is_shard"] = True
    rule: Any = jax.ffi.ffi_lowering(
        handler,
        operand_output_aliases=_aliases(call, inputs, outputs),
        backend_config={name: mlir.ir_attribute(value) for name, value in attributes.items()},
    )
    return list(rule(ctx.replace(avals_out=results), *operands))[: len(outputs)]


for _platform in ("cpu", "cuda"):
    mlir.register_lowering(primitive, functools.partial(_lower, _platform), _platform)
