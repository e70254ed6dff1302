"""Arguments that the extension does not take as they are: lists and numbers in place of arrays,
and attributes of other than built-in types."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ._frameworks import NUMPY, Framework, framework_of
from ._registry import describe, functions
from ._signatures import NUMBER_INPUTS, takes_list
from ._tensors import DTYPE_NAMES, DTYPES, HOST, Device, View

_NUMBERS = (int, float, complex, numpy.generic)


def as_attribute(value: Any) -> object:
    """The built-in value that `value` stands for, or else `value`."""
    if isinstance(value, numpy.longdouble):  # which tolist() leaves as it is
        return float(value)
    if isinstance(value, numpy.generic | numpy.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    try:
        return operator.index(value)
    except TypeError:
        return value


def as_arrays(op: str, inputs: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
    """The inputs with arrays in place of lists and numbers. The extension refuses what is left."""
    declared = describe(op).inputs
    operands = [declared[min(i, len(declared) - 1)] for i in range(len(inputs))]
    roles = [f"{op}: {operand.name}" for operand in operands]
    frameworks = [framework_of(type(value)) for value in inputs]

    def first_view(places: Sequence[int]) -> tuple[Framework, View] | None:
        for i in places:
            if framework := frameworks[i]:
                return framework, framework.view(inputs[i], roles[i], False)
        return None

    everywhere = range(len(inputs))
    lead = first_view(everywhere)
    framework, device = (lead[0], lead[1].device) if lead else (NUMPY, HOST)
    indices = [i for i in everywhere if takes_list(operands[i])]
    numbers = [i for i in everywhere if (op, operands[i].name) in NUMBER_INPUTS]

    def number_dtype() -> int:
        if peer := first_view(numbers):
            return peer[1].dtype
        if out_framework := framework_of(type(out)):
            return out_framework.view(out, f"{op}: out", False).dtype
        return framework.number_dtype(*(inputs[i] for i in numbers))

    def as_array(i: int, value: Any) -> Any:
        if i in indices and isinstance(value, list | tuple | range | int | numpy.integer):
            # Inputs such as an index and its offsets must have one dtype.
            peer = first_view(indices)
            is_narrow = operands[i].dtypes == ("i32",) or (
                peer and peer[1].dtype == DTYPES["int32"]
            )
            values = _index_array(value, "int32" if is_narrow else "int64", roles[i])
            return values if device == HOST else framework.upload(values, device, roles[i])
        if i in numbers and all(frameworks[j] or isinstance(inputs[j], _NUMBERS) for j in numbers):
            return _number_array(value, number_dtype(), framework, device, roles[i])
        return numpy.asarray(value) if isinstance(value, numpy.generic) else value

    return tuple(value if frameworks[i] else as_array(i, value) for i, value in enumerate(inputs))


def _index_array(indices: Any, dtype: str, role: str) -> NDArray[Any]:
    try:
        values = numpy.asarray(indices)
    except ValueError:
        raise ValueError(f"{role} is a ragged list") from None
    if values.size and values.dtype.kind not in "iu":
        # NumPy makes floats or objects of ints that no one dtype holds.
        values = numpy.asarray(indices, object)
        if any(type(item) is not int for item in values.flat):
            raise TypeError(f"{role} must hold only ints")
    limits = numpy.iinfo(dtype)
    needs_check = values.size and values.dtype != dtype
    if needs_check and not limits.min <= int(values.min()) <= int(values.max()) <= limits.max:
        raise ValueError(f"{role} holds a number that does not fit in {dtype}")
    return values.astype(dtype, order="C", copy=False)


def _number_array(number: Any, dtype: int, framework: Framework, device: Device, role: str) -> Any:
    """A rank-0 array of the number, stored by the library's rules.

    Any index into no rows is skipped, and gives `fill`. So the number reaches a GPU as a kernel's
    argument, with no copy from the host: that needs no wait, and a CUDA graph can hold it.
    """
    no_rows = framework.empty((0,), dtype, device)
    any_index = framework.empty((), DTYPES["int32"], device)
    out = framework.empty((), dtype, device)
    try:
        return functions["pull_rows"](no_rows, any_index, index_mode="skip", fill=number, out=out)
    except ValueError:
        raise ValueError(f"{role} is {number!r}, which {DTYPE_NAMES[dtype]} cannot hold") from None
