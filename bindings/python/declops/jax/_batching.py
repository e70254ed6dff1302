"""Each op under vmap: a built-in one by the shared rules, and a user's as a loop."""

from collections.abc import Sequence
from typing import Any

import jax
from jax import Array
from jax.interpreters import batching
from jax.sharding import PartitionSpec

from .._batching import RULES, Batched, Operand, operands_of
from .._call import Call
from ._arrays import ARRAYS
from ._library import Spec
from ._primitive import bind, placed_alike, primitive, result_specs


def _in_a_loop(call: Call, *operands: Operand) -> Batched:
    def one(examples: list[Array]) -> list[Array]:
        mapped = iter(examples)
        return bind(call, *(next(mapped) if each.is_mapped else each.array for each in operands))

    return jax.lax.map(one, [each.at(0) for each in operands if each.is_mapped]), 0


def _batch(axis: Any, arrays: Sequence[Array], dims: Sequence[Any], *, call: Call) -> Any:
    if all(dim is None for dim in dims):
        results = primitive.bind(*arrays, call=call)
        return results, [None] * len(results)
    operands = operands_of(ARRAYS, placed_alike(arrays), dims)
    outputs = result_specs(call, tuple(Spec(each.shape, each.array.dtype) for each in operands))
    results, place = RULES.get(call.op, _in_a_loop)(call, *operands)
    results = [each.astype(output.dtype) for each, output in zip(results, outputs, strict=True)]
    if axis.explicit_mesh_axis:  # The batch was gathered, and vmap needs it sharded as before.
        spec = PartitionSpec(*[None] * place, axis.explicit_mesh_axis)
        results = [jax.reshard(x, jax.typeof(x).sharding.update(spec=spec)) for x in results]
    return results, [place] * len(results)


batching.fancy_primitive_batchers[primitive] = _batch
