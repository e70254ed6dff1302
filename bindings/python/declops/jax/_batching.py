"""Each op under vmap: a built-in one by the shared rules, and a user's as a loop."""

from collections.abc import Sequence
from typing import Any

import jax
from jax import Array
from jax.interpreters import batching

from .._batching import RULES, Batched, Operand, operands_of
from .._call import Call
from ._arrays import ARRAYS
from ._library import Spec, infer
from ._primitive import bind, placed_alike, primitive


def _in_a_loop(call: Call, *operands: Operand) -> Batched:
    def one(examples: list[Array]) -> list[Array]:
        mapped = iter(examples)
        return bind(call, *(next(mapped) if each.is_mapped else each.array for each in operands))

    return jax.lax.map(one, [each.at(0) for each in operands if each.is_mapped]), 0


def _batch(arrays: Sequence[Array], dims: Sequence[int | None], *, call: Call) -> tuple[Any, Any]:
    operands = operands_of(ARRAYS, placed_alike(arrays), dims)
    outputs = infer(call, tuple(Spec(each.shape, each.array.dtype) for each in operands))
    results, place = RULES.get(call.op, _in_a_loop)(call, *operands)
    typed = [each.astype(output.dtype) for each, output in zip(results, outputs, strict=True)]
    return typed, [place] * len(results)


batching.primitive_batchers[primitive] = _batch
