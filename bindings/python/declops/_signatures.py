"""The Python form of a schema: its parameters and its docstring."""

import cmath
import keyword
from dataclasses import dataclass

from ._schema import Attribute, Operand, Schema, section, wrap

# What a schema cannot say. Attributes of these names may be given by position:
_POSITIONAL_ATTRIBUTES = ("value", "scalar")
# And these inputs may be numbers, since their op broadcasts them:
NUMBER_INPUTS = (("where", "a"), ("where", "b"))
# So may the `src` of these ops, which take one of rank 0 for every update:
WRITES = ("push_rows", "scatter", "scatter_add", "scatter_nd")
# And these may be a tuple with an array for each axis, as in NumPy's x[i, j]:
TUPLE_INPUTS = (("gather_nd", "index"), ("scatter_nd", "index"))
# An attribute of this name may be a framework's dtype:
DTYPE_ATTRIBUTE = "dtype"
# And PyTorch's names among the choices of `reduce` mean these:
REDUCE_SYNONYMS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max"}


def is_src(op: str, name: str) -> bool:
    return op in WRITES and name == "src"


def takes_number(op: str, name: str) -> bool:
    return (op, name) in NUMBER_INPUTS or is_src(op, name)


def takes_list(operand: Operand) -> bool:
    """Whether the input holds indices, so that a list of ints can stand for it."""
    dtypes = set(operand.dtypes or ())
    return all(each[0] in "iu" for each in dtypes) and bool(dtypes & {"i32", "i64"})


def has_one_output(schema: Schema) -> bool:
    return len(schema.outputs) == 1 and not (
        schema.outputs[0].variadic or schema.outputs[0].optional
    )


@dataclass(frozen=True)
class Parameter:
    """An input, an attribute, or an optional input and an attribute that share a name."""

    name: str
    input: Operand | None
    attribute: Attribute | None
    positional: bool

    @property
    def default(self) -> str | None:
        """As source text; None if the parameter is required."""
        if self.attribute is None:
            return "None" if self.input and self.input.optional else None
        value = self.attribute.default
        if self.attribute.required and self.input is None:
            return None
        # `inspect` reads only literals, and misreads a tuple of one.
        items = value if isinstance(value, tuple) else (value,)
        if any(isinstance(item, float | complex) and not cmath.isfinite(item) for item in items):
            return "..."
        return ascii(list(value) if isinstance(value, tuple) else value)


def parameters(schema: Schema) -> list[Parameter]:
    """The inputs in their order, then the attributes; without `out` and `check`."""
    attributes = {attribute.name: attribute for attribute in schema.attributes}
    found: list[Parameter] = []

    def add(name: str, operand: Operand | None, attribute: Attribute | None, first: bool) -> None:
        taken = {"out", "check", *(parameter.name for parameter in found)}
        while keyword.iskeyword(name) or name in taken:
            name += "_"
        found.append(Parameter(name, operand, attribute, first))

    for operand in schema.inputs:
        shared = attributes.pop(operand.name, None) if operand.optional else None
        add(operand.name, operand, shared, True)
    for name in _POSITIONAL_ATTRIBUTES:
        # Python allows no required positional parameter after an optional one.
        if name in attributes and not (attributes[name].required and found and found[-1].default):
            add(name, None, attributes.pop(name), True)
    for name, attribute in attributes.items():
        add(name, None, attribute, False)
    return found


def text_signature(schema: Schema) -> str:
    """The form in which `inspect` finds a built-in function's signature."""
    positional: list[str] = []
    keywords: list[str] = []
    for parameter in parameters(schema):
        text = parameter.name + (f"={parameter.default}" if parameter.default else "")
        (positional if parameter.positional else keywords).append(text)
    return f"{schema.name}({', '.join([*positional, '*', *keywords])}, out=None, check=None)"


def docstring(schema: Schema) -> str:
    arguments = (
        *(part for each in parameters(schema) for part in (each.input, each.attribute) if part),
        "out: Where to write the result, in place of a new array."
        if has_one_output(schema)
        else "out: A sequence of arrays to write the results to, in place of new ones.",
        "check: On CUDA, True always waits, False leaves a bad index to synchronize(), and 'halt' "
        "lets it stop the device. By default the call raises it, or else the deferred() block "
        "that the call is in.",
    )
    returns = "Returns" if has_one_output(schema) else "Returns a tuple of"
    parts = [wrap(schema.doc), section("Args", arguments), section(returns, schema.outputs)]
    return "\n\n".join(filter(None, parts))
