"""Each operator under vmap, by the shared rules."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._batching import RULES, Batched, Operand, index_axes, into_tads, operands_of
from .._call import Call
from .._inference import Layout, infer
from .._registry import describe
from .._signatures import WRITES
from .._torch_private.graphs import example_of, formal_arguments
from .._torch_private.transforms import batched_kernel
from .._updates import shape_of_updates
from ._arrays import ARRAYS
from ._autocast import promoted
from ._library import LIBRARY, ops
from ._shapes import pulled_shape


def _as_traced(value: Any) -> Any:
    """Without symbols, and without making the trace depend on the numbers that they stand for."""
    return tuple(map(_as_traced, value)) if isinstance(value, list | tuple) else example_of(value)


def _validate(call: Call, operands: Sequence[Operand]) -> None:
    """Raises what one example's call would, a bad index aside."""
    try:
        given = {name: _as_traced(value) for name, value in call.given.items() if name != "check"}
        shapes = [_as_traced(each.shape) for each in operands]
    except LookupError:  # An extent depends on data. The joined call is validated when it runs.
        return
    dtypes = (str(each.array.dtype).removeprefix("torch.") for each in operands)
    infer(Call(call.op, given), tuple(map(Layout, shapes, dtypes)))


def _pull_into_tads(call: Call, x: Operand, index: Operand) -> Batched:
    (rows,), place = RULES["pull_rows"](call.replace(out_along=None), x, index)
    shape = pulled_shape(
        x.shape, index.shape, call.given.get("axis"), call["along"], call["out_along"]
    )
    leading = (0, *(dim + 1 for dim in index_axes(call, x.rank, index.rank)))
    spanned = [dim % len(shape) + 1 for dim in call["out_along"]]
    return [into_tads(ARRAYS, rows.movedim(place, 0), leading, (x.size, *shape), spanned)], 0


def _for_every_update(call: Call, dest: Operand, index: Operand, src: Operand) -> Operand:
    shape = shape_of_updates(call.op, dest.shape, index.shape, call["axis"], call["along"])
    values = src.at(0).reshape(src.size, *[1] * len(shape))
    return Operand(ARRAYS, values.expand(src.size, *shape), 0, src.size)


def _run(call: Call, operands: Sequence[Operand]) -> list[Tensor]:
    _validate(call, operands)
    if call.op in WRITES and operands[2].rank == 0:
        operands = [*operands[:2], _for_every_update(call, *operands)]
    rule = _pull_into_tads if "out_along" in call.given else RULES[call.op]
    results, place = rule(call, *operands)
    if call.op == "group_index" and operands[0].array.dtype == torch.int32:
        results = [each.int() for each in results]
    # As outside vmap, each example's result is contiguous, and so takes any view.
    return [each.movedim(place, 0).contiguous() for each in results]


def _rule(name: str) -> Callable[..., Any]:
    schema, formals = describe(name), formal_arguments(getattr(ops, name).default)
    count = len(schema.inputs)
    attribute_names = [formal.name for formal in formals[count:]]

    def rule(_: Any, dims: Any, *arguments: Any, **attributes: Any) -> Any:
        attributes.update(zip(attribute_names, arguments[count:], strict=False))
        tensors, dims = (arguments[0], dims[0]) if schema.inputs[0].variadic else (arguments, dims)
        given = [i for i, each in enumerate(tensors) if isinstance(each, Tensor)]
        if given != list(range(len(given))):
            later, absent = schema.inputs[given[-1]], schema.inputs[len(given) - 1]
            raise TypeError(f"{name}: {later.name} is given, so {absent.name} must be too")
        tensors = tensors[: len(given)]
        if torch.is_autocast_enabled(tensors[0].device.type):  # vmap comes before autocast
            tensors = promoted(name, tensors, attributes)
        results = _run(Call(name, attributes), operands_of(ARRAYS, tensors, dims[: len(given)]))
        if schema.outputs[0].variadic:
            return results, 0
        return (results[0] if len(results) == 1 else tuple(results)), 0

    return rule


def register_batching(name: str) -> None:
    if any(each.name == "op" for each in describe(name).attributes):
        kernel = batched_kernel(getattr(ops, name).default, _rule(name))
        LIBRARY.impl(name, kernel, "FuncTorchBatched")
    else:
        torch.library.register_vmap(f"declops::{name}", _rule(name), lib=LIBRARY)
