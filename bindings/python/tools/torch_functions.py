"""declops/torch/_functions.py: each op's operator schema, and its typed function."""

import textwrap

import declops
from declops._schema import wrap
from declops._signatures import (
    DTYPE_ATTRIBUTE,
    NUMBER_INPUTS,
    TUPLE_INPUTS,
    Parameter,
    has_one_output,
    is_src,
    parameters,
    takes_list,
    takes_number,
)

HEADER = '''\
"""The schemas of the `declops::` operators, and typed functions over them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _arguments as given
from ._arguments import Index, Ints, Values
from ._library import ops
'''

# What a schema cannot say. These attributes hold extents, which a compiler may keep symbolic:
EXTENTS = ("size", "sizes")

# For an attribute's type: the operator's type, the function's, and what converts its argument.
TYPES = {
    "bool": ("bool", "bool", "number"),
    "int": ("int", "int", "number"),
    "float": ("float", "float", "number"),
    "complex": ("Scalar", "complex", "number"),
    "scalar": ("Scalar", "complex", "number"),
    "string": ("str", "str", None),
    "ints": ("int[]", "Ints", "numbers"),
    "floats": ("float[]", "Sequence[float] | float", "numbers"),
}


def has_indices(schema: declops.Schema) -> bool:
    return any(map(takes_list, schema.inputs))


def default_of(schema: declops.Schema, parameter: Parameter) -> str | None:
    # An operator fills in every default, and the op refuses an axis beside `along`.
    if parameter.name == "axis" and any(each.name == "along" for each in schema.attributes):
        return "None"
    return parameter.default and parameter.default.replace("'", '"')


def formal(kind: str, name: str, default: str | None) -> str:
    return f"{kind}{'?' if default == 'None' else ''} {name}{f'={default}' if default else ''}"


def operator_schema(schema: declops.Schema) -> str:
    positional: list[str] = []
    keywords: list[str] = []
    for each in parameters(schema):
        default = default_of(schema, each)
        if each.input:
            # No type means "a number or a tensor", so such a parameter becomes one of each.
            name = each.name + ("s" if each.attribute else "")
            positional.append(
                formal("Tensor[]" if each.input.variadic else "Tensor", name, default)
            )
        if each.attribute:
            kind = TYPES[each.attribute.type][0]
            kind = kind.replace("int", "SymInt") if each.name in EXTENTS else kind
            place = positional if each.positional and not each.input else keywords
            place.append(formal(kind, each.name, default))
    if has_indices(schema):
        keywords.append("bool? check=None")
    results = ", ".join("Tensor[]" if each.variadic else "Tensor" for each in schema.outputs)
    formals = ", ".join([*positional, "*", *keywords] if keywords else positional)
    return f"({formals}) -> " + (results if len(schema.outputs) == 1 else f"({results})")


def annotation(schema: declops.Schema, parameter: Parameter) -> str:
    types = []
    if operand := parameter.input:
        kind = "Index" if takes_list(operand) else "Values"
        types.append(f"Sequence[{kind}]" if operand.variadic else kind)
        if takes_number(schema.name, operand.name):
            types.append("complex")
    if parameter.attribute:
        types.append(TYPES[parameter.attribute.type][1])
    if parameter.name == DTYPE_ATTRIBUTE:
        types.append("torch.dtype")
    return " | ".join(types + ["None"] * (default_of(schema, parameter) == "None"))


def conversions(schema: declops.Schema) -> list[str]:
    """The statements that make tensors of the inputs that may be something else."""
    lines = []
    first = schema.inputs[0]
    for each in schema.inputs:
        name, role = each.name, f'"{schema.name}: {each.name}"'
        if each.variadic:
            lines.append(f"{name} = [given.tensor(each, {role}) for each in {name}]")
        elif each == first and takes_list(each):
            lines.append(f"({name},) = given.indices(None, {name})")
        elif not takes_list(each) and not is_src(schema.name, name):
            beside = "" if each == first else f", {first.name}"
            lines.append(f"if not isinstance({name}, Tensor):")
            lines.append(f"    {name} = given.tensor({name}, {role}{beside})")
    for name in (each.name for each in schema.inputs if (schema.name, each.name) in TUPLE_INPUTS):
        lines.append(f"{name} = given.zipped({schema.inputs[0].name}, {name})")
    lists = [each.name for each in schema.inputs[1:] if takes_list(each)]
    numbers = [each.name for each in schema.inputs if (schema.name, each.name) in NUMBER_INPUTS]
    for names, convert in ((lists, "indices"), (numbers, "branches")):
        if names:
            listed = ", ".join(names)
            targets = listed if len(names) > 1 else f"({listed},)"
            lines.append(f"{targets} = given.{convert}({schema.inputs[0].name}, {listed})")
    if is_src(schema.name, schema.inputs[-1].name):
        axes = ", axis, along" if schema.name == "push_rows" else ""
        lines.append("if not isinstance(src, Tensor) or src.ndim == 0:")
        lines.append(f'    src = given.updates("{schema.name}", dest, index, src{axes})')
    return lines


def arguments(schema: declops.Schema) -> list[str]:
    positional: list[str] = []
    keywords: list[str] = []
    for each in parameters(schema):
        name = each.name
        if each.input and each.attribute:
            positional.append(f"{name} if isinstance({name}, Tensor) else None")
            keywords.append(f"{name}=None if isinstance({name}, Tensor) else given.number({name})")
        elif each.input:
            positional.append(name)
        elif each.attribute:
            convert = "dtype_name" if name == DTYPE_ATTRIBUTE else TYPES[each.attribute.type][2]
            value = f"given.{convert}({name})" if convert else name
            if each.positional:
                positional.append(value)
            else:
                keywords.append(f"{name}={value}")
    return positional + keywords + ["check=check"] * has_indices(schema)


def function(schema: declops.Schema) -> str:
    positional: list[str] = []
    keywords: list[str] = []
    for each in parameters(schema):
        default = default_of(schema, each)
        text = f"{each.name}: {annotation(schema, each)}{f' = {default}' if default else ''}"
        (positional if each.positional else keywords).append(text)
    if has_indices(schema):
        keywords.append("check: bool | None = None")
    formals = ", ".join([*positional, "*", *keywords] if keywords else positional)
    call = f"ops.{schema.name}({', '.join(arguments(schema))})"
    if has_one_output(schema):
        result, body = "Tensor", [f"out: Tensor = {call}", "return out"]
    else:
        each_type = ", ".join("Tensor, ..." if o.variadic else "Tensor" for o in schema.outputs)
        result, body = f"tuple[{each_type}]", [f"return tuple({call})"]
    lines = [wrap(f'"""{schema.doc}"""', later=" " * 4), *conversions(schema), *body]
    return f"def {schema.name}({formals}) -> {result}:\n" + "".join(f"    {x}\n" for x in lines)


def string_literal(text: str) -> str:
    """In pieces that fit on a line."""
    pieces = textwrap.wrap(text, 84, drop_whitespace=False, break_on_hyphens=False)
    return repr(text) if len(pieces) == 1 else "(" + "\n".join(map(repr, pieces)) + ")"


def module(schemas: list[declops.Schema]) -> str:
    names = "".join(f'"{schema.name}",' for schema in schemas)
    table = "".join(f'"{each.name}": {string_literal(operator_schema(each))},' for each in schemas)
    parts = [HEADER, f"__all__ = [{names}]\n", f"SCHEMAS = {{{table}}}\n"]
    return "\n".join([*parts, *map(function, schemas)])
