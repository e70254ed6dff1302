"""A JAX function for each op, with the parameters of the plain one."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from jax import Array

from .._batching import index_axes, into_tads
from .._call import Call
from .._registry import describe
from .._schema import Operand, Schema, section, wrap
from .._signatures import Parameter, has_one_output, parameters
from . import _arguments
from ._arrays import ARRAYS
from ._library import infer
from ._primitive import bind, specs


def _pull_into_tads(call: Call, x: Array, index: Array) -> list[Array]:
    """XLA chooses layouts itself, so out_along is a transpose that it can fuse or drop."""
    ((shape, _),) = infer(call, specs([x, index]))
    (rows,) = bind(call.replace(out_along=None), x, index)
    return [into_tads(ARRAYS, rows, index_axes(call, x.ndim, index.ndim), shape, call["out_along"])]


def _signature(declared: list[Parameter]) -> inspect.Signature:
    def formal(each: Parameter) -> inspect.Parameter:
        default = each.attribute.default if each.attribute else None
        return inspect.Parameter(
            each.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if each.positional
            else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if each.default is None else default,
        )

    return inspect.Signature([formal(each) for each in declared])


def _docstring(schema: Schema, declared: list[Parameter]) -> str:
    arguments = tuple(part for each in declared for part in (each.input, each.attribute) if part)
    returns = "Returns" if has_one_output(schema) else "Returns a tuple of"
    parts = [wrap(schema.doc), section("Args", arguments), section(returns, schema.outputs)]
    return "\n\n".join(filter(None, parts))


def _sorted_out(
    op: str, declared: list[Parameter], given: dict[str, Any]
) -> tuple[Call, list[Array]]:
    inputs: list[tuple[Operand, Any]] = []
    attributes = {}
    left_out = None
    for each in declared:
        value = given.get(each.name)
        is_attribute = each.input is None or isinstance(value, (*_arguments.NUMBERS, str))
        if each.attribute and is_attribute:
            if value is not None:
                attributes[each.attribute.name] = _arguments.attribute(op, each.attribute, value)
            left_out = left_out or each.input
        elif each.input and each.input.optional and value is None:
            left_out = left_out or each.input
        elif left_out:
            raise TypeError(f"{op}: {each.name} is given, so {left_out.name} must be too")
        elif each.input:
            items: Any = value if each.input.variadic else [value]
            inputs += [(each.input, item) for item in items]
    call = Call(op, attributes)
    return call, _arguments.operands(call, inputs)


@functools.cache
def function_of(op: str) -> Callable[..., Any]:
    schema = describe(op)
    declared = parameters(schema)
    signature = _signature(declared)

    def function(*arguments: Any, **keywords: Any) -> Any:
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{op}: {error}") from None
        call, operands = _sorted_out(op, declared, given)
        is_laid_out = op == "pull_rows" and "out_along" in call.given
        results = (_pull_into_tads if is_laid_out else bind)(call, *operands)
        return results[0] if has_one_output(schema) else tuple(results)

    function.__name__ = function.__qualname__ = op
    function.__module__ = "declops.jax"
    function.__doc__ = _docstring(schema, declared)
    vars(function)["__signature__"] = signature
    return function


def run(op: str, /, *inputs: Any, **keywords: Any) -> Any:
    """Runs any registered op by name. The inputs are flat, as in `run("stack", a, b, axis=1)`."""
    declared = describe(op).inputs
    if declared and declared[-1].variadic and len(inputs) >= len(declared) - 1:
        inputs = (*inputs[: len(declared) - 1], inputs[len(declared) - 1 :])
    return function_of(op)(*inputs, **keywords)
