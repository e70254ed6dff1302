"""The JAX primitive that stands for any op: its types, and its eager form."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
from jax import Array
from jax.extend.core import Primitive
from jax.sharding import NamedSharding, PartitionSpec

from .. import _ops
from .._call import Call, Value
from .._registry import describe
from .._signatures import takes_list
from ._library import Spec, infer

primitive = Primitive("declops")
primitive.multiple_results = True


def specs(arrays: Sequence[Any]) -> tuple[Spec, ...]:
    return tuple(Spec(tuple(each.shape), each.dtype) for each in arrays)


def placed_alike(operands: Sequence[Array]) -> list[Array]:
    """An op needs its operands whole, and under shard_map they must vary over the same axes.

    JAX transposes these casts into the sums and slices that the gradients then need.
    """
    types = [jax.typeof(each) for each in operands]
    varying = frozenset().union(*(each.manual_axis_type.varying for each in types))
    placed = []
    for operand, its in zip(operands, types, strict=True):
        if any(its.sharding.spec):
            operand = jax.reshard(operand, NamedSharding(its.sharding.mesh, PartitionSpec()))
        if missing := varying - its.manual_axis_type.varying:
            operand = jax.lax.pcast(operand, tuple(sorted(missing, key=str)), to="varying")
        placed.append(operand)
    return placed


def bind(call: Call, *operands: Array) -> list[Array]:
    return list(primitive.bind(*placed_alike(operands), call=call))


def run(op: str, *operands: Array, **attributes: Value | None) -> Array:
    """For an op with one output."""
    (out,) = bind(Call(op, attributes), *operands)
    return out


def can_fail(call: Call) -> bool:
    """Whether it can meet a bad index, or is a user's op, which may fail in any way."""
    if call.op not in vars(_ops)["__all__"]:
        return True
    inputs = describe(call.op).inputs
    if call["index_mode"] is None:
        return any(map(takes_list, inputs))
    # No mode excuses bad offsets.
    return call["index_mode"] != "skip" or any(each.name == "offsets" for each in inputs)


def result_type(inputs: Sequence[Any], spec: Spec) -> Any:
    """An array of that shape and dtype, which lies where the inputs do."""
    like = next((each for each in inputs if not each.sharding.mesh.empty), None)
    if like is None:
        return jax.core.ShapedArray(*spec)
    whole = NamedSharding(like.sharding.mesh, PartitionSpec())
    return like.update(shape=spec.shape, dtype=spec.dtype, weak_type=False, sharding=whole)


def result_specs(call: Call, inputs: tuple[Spec, ...]) -> list[Spec]:
    """Positions in the first input are of JAX's default integer, as those of argmax are."""
    gives_positions = call.op in ("group_index", "nonzero", "segment_arg")
    outputs = []
    for shape, dtype in infer(call, inputs):
        narrow = jax.dtypes.canonicalize_dtype(dtype)
        if narrow != dtype and not (gives_positions and math.prod(inputs[0].shape) < 2**31):
            raise TypeError(f"{call.op}: JAX would narrow a result of {dtype}; set jax_enable_x64")
        outputs.append(Spec(shape, narrow))
    return outputs


def result_types(*inputs: Any, call: Call) -> list[Any]:
    return [result_type(inputs, spec) for spec in result_specs(call, specs(inputs))]


@functools.partial(jax.jit, static_argnames="call")
def _compiled(*operands: Array, call: Call) -> Any:
    return primitive.bind(*operands, call=call)


def _eager(*operands: Array, call: Call) -> Any:
    with jax.disable_jit(False):
        return _compiled(*operands, call=call)


primitive.def_abstract_eval(result_types)
primitive.def_impl(_eager)
