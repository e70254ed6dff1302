"""What the registry says of an op."""

import textwrap
from dataclasses import dataclass
from typing import Any, Literal

from ._tensors import CPU, CUDA

AttributeType = Literal["bool", "int", "float", "complex", "string", "ints", "scalar", "floats"]

# Keyed by dop_value_type.
_ATTRIBUTE_TYPES: dict[int, AttributeType] = {
    1: "bool",
    2: "int",
    3: "int",
    4: "float",
    5: "complex",
    6: "string",
    7: "ints",
    8: "scalar",
    9: "floats",
}


@dataclass(frozen=True)
class Operand:
    """An input or an output of an op."""

    name: str
    doc: str
    dtypes: tuple[str, ...] | None
    """Names such as "f32"; None allows any."""
    optional: bool
    variadic: bool
    in_place: tuple[str, ...]
    """For an output, the inputs that it may be."""

    def __str__(self) -> str:
        notes = [
            ", ".join(self.dtypes or ()),
            "optional" if self.optional else "",
            "a sequence" if self.variadic else "",
            f"may be {' or '.join(self.in_place)}" if self.in_place else "",
        ]
        return _entry(self.name, notes, self.doc)


@dataclass(frozen=True)
class Attribute:
    """A setting of an op, passed as a keyword."""

    name: str
    doc: str
    type: AttributeType
    required: bool
    default: bool | int | float | complex | str | tuple[int, ...] | tuple[float, ...] | None
    choices: tuple[str, ...] | None
    """For a string, those allowed; None allows any."""

    def __str__(self) -> str:
        notes = [
            ", ".join(map(repr, self.choices)) if self.choices else self.type,
            "required" if self.required else "",
            "" if self.default is None else f"default {self.default!r}",
        ]
        return _entry(self.name, notes, self.doc)


@dataclass(frozen=True)
class Schema:
    """An op's name, operands and attributes. `print` lays it out for reading."""

    name: str
    doc: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    attributes: tuple[Attribute, ...]
    devices: tuple[str, ...]
    """Those of "cpu" and "cuda" that it has a kernel for."""

    def __str__(self) -> str:
        parts = [
            wrap(f"{self.name}: {self.doc}" if self.doc else self.name),
            section("Inputs", self.inputs),
            section("Attributes", self.attributes),
            section("Outputs", self.outputs),
            f"Devices: {', '.join(self.devices)}",
        ]
        return "\n\n".join(filter(None, parts))


def _entry(name: str, notes: list[str], doc: str) -> str:
    remarks = "; ".join(filter(None, notes))
    return name + (f" ({remarks})" if remarks else "") + (f": {doc}" if doc else "")


def wrap(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, 88, initial_indent=first, subsequent_indent=later)


def section(title: str, entries: tuple[object, ...]) -> str:
    lines = [wrap(str(entry), " " * 4, " " * 8) for entry in entries]
    return "\n".join([f"{title}:", *lines]) if lines else ""


def read_schema(raw: tuple[Any, ...]) -> Schema:
    """Reads an item of _core.schemas()."""
    name, doc, inputs, outputs, attributes, device_bits = raw
    input_names = [operand[0] for operand in inputs]
    return Schema(
        name,
        doc or "",
        tuple(_read_operand(operand, input_names) for operand in inputs),
        tuple(_read_operand(operand, input_names) for operand in outputs),
        tuple(_read_attribute(attribute) for attribute in attributes),
        tuple(device for bit, device in ((CPU, "cpu"), (CUDA, "cuda")) if device_bits >> bit & 1),
    )


def _read_operand(raw: tuple[Any, ...], input_names: list[str]) -> Operand:
    name, doc, dtypes, optional, variadic, in_place_bits = raw
    in_place = tuple(each for bit, each in enumerate(input_names) if in_place_bits >> bit & 1)
    dtypes = None if dtypes is None else tuple(dtypes)
    return Operand(name, doc or "", dtypes, optional, variadic, in_place)


def _read_attribute(raw: tuple[Any, ...]) -> Attribute:
    name, doc, value_type, required, default, choices = raw
    choices = None if choices is None else tuple(choices)
    return Attribute(name, doc or "", _ATTRIBUTE_TYPES[value_type], required, default, choices)
