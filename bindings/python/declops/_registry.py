"""The registered ops, each with its schema and its function."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _core
from ._schema import Schema, read_schema
from ._signatures import docstring, parameters, takes_number, text_signature

functions: dict[str, Callable[..., Any]] = {}
_schemas: dict[str, Schema] = {}
_loading = threading.Lock()

# Modules of the package that are imported on demand, whose names no op may take.
_SUBMODULES = ("jax", "onnxruntime", "torch", "torch_scatter")


def ops() -> list[str]:
    """The names of the registered ops, sorted."""
    return sorted(_schemas)


def describe(op: str, /) -> Schema:
    """The schema of an op. An unknown name is a ValueError."""
    if op not in _schemas:
        _core.find_op(op)
    return _schemas[op]


def run(op: str, /, *inputs: Any, **keywords: Any) -> Any:
    """Runs any registered op by name.

    The inputs are flat, as in `run("stack", a, b, axis=1)`. The rest is as for the op's function.
    """
    declared = describe(op).inputs
    if declared and declared[-1].variadic and len(inputs) >= len(declared) - 1:
        inputs = (*inputs[: len(declared) - 1], inputs[len(declared) - 1 :])
    return functions[op](*inputs, **keywords)


def missing_attribute(module: str, name: str) -> AttributeError:
    """With the library's hint, which knows the nearest op and the names of libnd4j."""
    message = f"module {module!r} has no attribute {name!r}"
    try:
        if not name.startswith("_") and name not in _SUBMODULES:
            _core.find_op(name)
    except ValueError as error:
        message += f": {error}"
    return AttributeError(message)


def load_ops(path: str | os.PathLike[str], /) -> list[str]:
    """Loads a shared library of ops, for good, and returns their names, sorted.

    Each op becomes a function of this package, unless the package already uses that name. `run`
    reaches it in any case. A string without a slash names a file in the current folder if there is
    one, and is otherwise searched for as the system searches for libraries.
    """
    if os.path.isfile(path):
        path = os.path.abspath(path)
    package = sys.modules["declops"]
    with _loading:
        _core.load_ops(os.fsencode(path))
        added = _add_new_ops()
        for name in added:
            if not hasattr(package, name) and name not in _SUBMODULES:
                setattr(package, name, functions[name])
    return sorted(added)


def _add_new_ops() -> list[str]:
    added = [read_schema(raw) for raw in _core.schemas()[len(_schemas) :]]
    for schema in added:
        functions[schema.name] = make_function(schema)
        _schemas[schema.name] = schema
    return [schema.name for schema in added]


def make_function(schema: Schema, *, is_profiled: bool = True) -> Callable[..., Any]:
    declared = parameters(schema)
    places = [
        (
            sys.intern(parameter.name),
            schema.inputs.index(parameter.input) if parameter.input else -1,
            schema.attributes.index(parameter.attribute) if parameter.attribute else -1,
            takes_number(schema.name, parameter.name),
        )
        for parameter in declared
    ]
    names = [*(operand.name for operand in schema.inputs), "out"]
    return _core.make_function(
        schema.name,
        f"{text_signature(schema)}\n--\n\n{docstring(schema)}",
        (*places, ("out", -1, -1, False), ("check", -1, -1, False)),
        sum(parameter.positional for parameter in declared),
        tuple(f"{schema.name}: {name}" for name in names),
        is_profiled,
    )


_add_new_ops()
