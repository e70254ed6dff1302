"""declops/_ops.pyi: the types and docstrings of the functions that the extension makes."""

import textwrap

import declops
from declops._signatures import (
    DTYPE_ATTRIBUTE,
    TUPLE_INPUTS,
    Parameter,
    docstring,
    has_one_output,
    parameters,
    takes_list,
    takes_number,
)

HEADER = """\

from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsComplex, SupportsFloat, SupportsIndex, TypeAlias

from typing_extensions import TypeVar

from ._tensors import Array, Column

_Kind = TypeVar("_Kind", bound=Array, default=Any)
_Indices: TypeAlias = int | Sequence[_Indices]
_Numbers: TypeAlias = Sequence[complex | _Numbers]
_Ints: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Scalar: TypeAlias = complex | SupportsFloat | SupportsComplex
"""

ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "SupportsIndex",
    "float": "SupportsFloat",
    "complex": "_Scalar",
    "string": "str",
    "ints": "_Ints",
    "scalar": "_Scalar",
    "floats": "SupportsFloat | Iterable[SupportsFloat]",
}


def annotation(schema: declops.Schema, parameter: Parameter) -> str:
    types = []
    if operand := parameter.input:
        array = "_Kind" if operand == schema.inputs[0] else "Array"
        array += " | Column | " + ("_Indices" if takes_list(operand) else "_Numbers")
        types.append(f"Iterable[{array}]" if operand.variadic else array)
        if (schema.name, operand.name) in TUPLE_INPUTS:
            types.append("tuple[Array | Column | _Indices, ...]")
        if takes_number(schema.name, operand.name):
            types.append("_Scalar")
    if attribute := parameter.attribute:
        choices = ", ".join(f'"{choice}"' for choice in attribute.choices or ())
        types.append(f"Literal[{choices}]" if choices else ATTRIBUTE_TYPES[attribute.type])
    if parameter.name == DTYPE_ATTRIBUTE:
        return "object"  # The frameworks' dtypes have no type in common.
    if parameter.default == "None":
        types.append("None")
    return " | ".join(types)


def stub(schema: declops.Schema) -> str:
    positional: list[str] = []
    keywords: list[str] = []
    for parameter in parameters(schema):
        default = " = " + parameter.default.replace("'", '"') if parameter.default else ""
        line = f"{parameter.name}: {annotation(schema, parameter)}{default}"
        (positional if parameter.positional else keywords).append(line)
    single = has_one_output(schema)
    out = f"out: {'_Kind' if single else 'Sequence[_Kind]'} | None = None"
    lines = [*positional, "*", *keywords, out, 'check: bool | Literal["halt"] | None = None']
    return (
        f"def {schema.name}(\n"
        + "".join(f"    {line},\n" for line in lines)
        + f") -> {'_Kind' if single else 'tuple[_Kind, ...]'}:\n"
        + textwrap.indent(f'"""{docstring(schema)}\n"""\n', " " * 4)
    )


def module(schemas: list[declops.Schema]) -> str:
    return "\n".join([HEADER, *map(stub, schemas)])
