"""Lets all the devices of a program fail at one place.

XLA stops only the device on which a call fails, and the others would wait for it at their next
collective. So there a call gives its error as data, a verdict, and the devices raise it together.
All of this is traced while a program is lowered, and so needs no rule for any transformation.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy
from jax import Array
from jax.extend.core import Primitive
from jax.sharding import AbstractMesh, PartitionSpec

from .._call import Call
from .._inference import ERROR_BYTES
from ._library import Spec, register_handler
from ._primitive import result_type, result_types

Axes = tuple[Any, ...]
_ffi_call: Any = jax.ffi.ffi_call  # what it gives has no types

_RAISE = register_handler(
    "declops_xla_raise", cpu="declops_xla_raise_cpu", CUDA="declops_xla_raise_cuda"
)
_GATE = register_handler("declops_xla_gate", cpu="declops_xla_gate", CUDA="declops_xla_gate")

# A dop_error, whose first word is its status.
VERDICT = Spec((ERROR_BYTES // 4,), numpy.dtype(numpy.int32))

# A call that never fails, and has its verdict as its last result.
reporting = Primitive("declops_reporting")
reporting.multiple_results = True
reporting.def_abstract_eval(
    lambda *inputs, call: [*result_types(*inputs, call=call), result_type(inputs, VERDICT)]
)


def varying(x: Array, axes: Axes) -> Array:
    missing = tuple(axis for axis in axes if axis not in jax.typeof(x).manual_axis_type.varying)
    return jax.lax.pcast(x, missing, to="varying") if missing else x


def _on_each_device(function: Callable[[Array], Array], mesh: AbstractMesh) -> Any:
    """Leaves XLA no axis to partition, which it cannot do with a side effect."""
    axes, whole = frozenset(mesh.axis_names).difference(mesh.manual_axes), PartitionSpec()
    if not axes:
        return function
    return jax.shard_map(function, mesh=mesh, in_specs=whole, out_specs=whole, axis_names=axes)


def _raise(verdict: Array) -> Array:
    never: Array = _ffi_call(_RAISE, jax.typeof(verdict), has_side_effect=True)(verdict)
    return never


def _gated(results: Sequence[Array], verdict: Array, axes: Axes) -> list[Array]:
    """Nothing reads what a failed call left."""

    def gate(x: Array) -> Array:
        if not isinstance(getattr(x, "dtype", None), numpy.dtype) or not x.size:
            return x
        x = varying(x, axes)
        call = _ffi_call(_GATE, jax.typeof(x), input_output_aliases={0: 0})
        passed: Array = call(x, varying(verdict, axes))
        return passed

    return [gate(each) for each in results]


def _raise_if(has_failed: Array, share_and_raise: Any, verdict: Array) -> Array:
    """The branch holds a collective. On a CPU, where all else runs in any order, that gives it a
    place among the program's collectives, so that no device is left in one alone."""
    passed: Array = jax.lax.cond(has_failed, share_and_raise, lambda own: own, verdict)
    return passed


def on_shards(axes: Axes, results: Sequence[Array], verdict: Array) -> list[Array]:
    """Raises the error of the first shard that has one. Every shard must come here."""
    verdict, shard = varying(verdict, axes), jax.lax.axis_index(axes)
    count = jax.lax.axis_size(axes)
    first = jax.lax.pmin(jnp.where(verdict[0] != 0, shard, count), axes)

    def share_and_raise(own: Array) -> Array:
        shared = jax.lax.psum(jnp.where(shard == first, own, 0), axes)
        return varying(_on_each_device(_raise, jax.sharding.get_abstract_mesh())(shared), axes)

    return _gated(results, _raise_if(first < count, share_and_raise, verdict), axes)


def replicating_mesh(axis_context: Any) -> AbstractMesh | None:
    """The devices of a program that XLA partitions, each of which makes the whole of a call."""
    mesh = jax.sharding.get_abstract_mesh()
    if any(mesh.shape[axis] > 1 for axis in mesh.manual_axes):
        return None
    if not mesh.empty:
        return mesh if mesh.size > 1 else None
    count = getattr(axis_context, "num_devices", 1)
    return AbstractMesh((count,), ("declops",)) if count > 1 else None


def on_replicas(mesh: AbstractMesh, call: Call, *operands: Array) -> list[Array]:
    """They all have the same verdict, so a call that succeeds needs no collective."""
    axes = tuple(axis for axis in mesh.axis_names if axis not in mesh.manual_axes)
    *results, verdict = reporting.bind(*operands, call=call)

    def share_and_raise(own: Array) -> Array:
        return _raise(jax.lax.pmax(own, axes))

    agree = _on_each_device(lambda own: _raise_if(own[0] != 0, share_and_raise, own), mesh)
    return _gated(results, agree(verdict), ())
