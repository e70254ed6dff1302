"""Arguments that the extension does not take as they are: lists, columns and numbers in place of
arrays, and attributes of other than built-in types."""

import functools
import operator
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from . import _core
from ._columns import SEQUENCES, column_array, is_column, list_array
from ._frameworks import NUMPY, Framework, framework_of
from ._registry import describe, functions
from ._signatures import TUPLE_INPUTS, WRITES, takes_list, takes_number
from ._tensors import DTYPE_NAMES, DTYPES, HOST, SHORT_NAMES, Device, Shape, device_name

_INDICES = (*SEQUENCES, int, numpy.integer)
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
        return SHORT_NAMES.get(_dtype_name(value), value)


def _dtype_name(value: Any) -> str:
    """For a dtype of NumPy or PyTorch, or a scalar type such as `numpy.float32`."""
    return value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")


class _Input(NamedTuple):
    role: str
    takes_list: bool
    takes_number: bool
    takes_tuple: bool
    only_i32: bool


@functools.cache
def _declared_inputs(op: str) -> list[_Input]:
    return [
        _Input(
            f"{op}: {each.name}",
            takes_list(each),
            takes_number(op, each.name),
            (op, each.name) in TUPLE_INPUTS,
            "i64" not in (each.dtypes or ()),
        )
        for each in describe(op).inputs
    ]


def as_arrays(op: str, inputs: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
    """The inputs with an array for all that stands for one. The extension refuses the rest."""
    declared = _declared_inputs(op)
    declared = declared + declared[-1:] * (len(inputs) - len(declared))
    if not isinstance(inputs[0], numpy.ndarray):  # see is_boxed_number in core.h
        pairs = zip(inputs, declared, strict=False)
        inputs = tuple(_unboxed(value) if each.takes_number else value for value, each in pairs)
    arrays = [_on_host(value, each) for value, each in zip(inputs, declared, strict=False)]
    lead = index_dtype = number_dtype = None
    others = []
    for i, array in enumerate(arrays):
        found = _core.identify(array, declared[i].role)
        if found is None or isinstance(inputs[i], SEQUENCES):
            others.append(i)
        else:
            lead = lead or found
        if found and declared[i].takes_list:
            index_dtype = index_dtype or found[2]
        if found and (declared[i].takes_number or (i == 0 and op in WRITES)):
            number_dtype = found[2]
    framework, device = lead[:2] if lead else (NUMPY, HOST)

    for i in others:
        value, role = arrays[i], declared[i].role
        if framework_of(type(value)) is NUMPY:  # made of a list
            arrays[i] = value if device == HOST else framework.upload(value, device, role)
        elif declared[i].takes_tuple and _is_tuple_of_arrays(value):
            arrays[i] = _zipped(value, framework, device, role)
        elif declared[i].takes_list and isinstance(value, _INDICES):
            # An index and its offsets are read as they are if they have one dtype.
            is_narrow = declared[i].only_i32 or index_dtype == DTYPES["int32"]
            values = _index_array(value, numpy.int32 if is_narrow else numpy.int64, role)
            arrays[i] = values if device == HOST else framework.upload(values, device, role)
        elif declared[i].takes_number and isinstance(value, _NUMBERS):
            if number_dtype is None:
                numbers = [inputs[j] for j in others if declared[j].takes_number]
                number_dtype = _dtype_of_numbers(
                    numbers, _core.identify(out, f"{op}: out"), framework
                )
            arrays[i] = _number_array(value, number_dtype, framework, device, role)
        elif isinstance(value, numpy.generic):
            arrays[i] = numpy.asarray(value)
    return tuple(arrays)


def _on_host(value: Any, declared: _Input) -> Any:
    """A column, or a list of other than indices, as a NumPy array. Anything else as it is."""
    if declared.takes_tuple and isinstance(value, tuple):
        return tuple(
            part if isinstance(part, tuple) else _on_host(part, declared) for part in value
        )
    if isinstance(value, SEQUENCES) and not declared.takes_list:
        return list_array(value, declared.role)
    if is_column(value) and framework_of(type(value)) is None:
        return column_array(value, declared.role, is_index=declared.takes_list)
    return value


def _unboxed(value: Any) -> Any:
    return value[()] if framework_of(type(value)) is NUMPY and value.ndim == 0 else value


def _dtype_of_numbers(
    values: list[Any], out: tuple[Framework, Device, int, Shape] | None, framework: Framework
) -> int:
    # What is no number will be refused, so anything may stand for it here.
    numbers = [value if isinstance(value, _NUMBERS) else False for value in values]
    return out[2] if out else framework.number_dtype(numbers[0], numbers[-1])


def refuse_index(role: str, *, is_mask: bool) -> TypeError:
    advice = ". A mask is no index: nonzero gives its positions" if is_mask else ""
    return TypeError(f"{role} must hold only ints{advice}")


def _index_array(indices: Any, dtype: type[numpy.integer[Any]], role: str) -> NDArray[Any]:
    values = numpy.asarray(list_array(indices, role), order="C")
    if values.dtype == dtype or not values.size:
        return values.astype(dtype, copy=False)
    if values.dtype.kind not in "iu":
        # NumPy makes floats or objects of ints that no one dtype holds.
        items = numpy.asarray(indices, object)
        if any(type(item) is not int for item in items.flat):
            raise refuse_index(role, is_mask=values.dtype == bool)
        values = items
    limits = numpy.iinfo(dtype)
    if not limits.min <= int(values.min()) <= int(values.max()) <= limits.max:
        raise ValueError(f"{role} holds a number that does not fit in {dtype.__name__}")
    return values.astype(dtype)


def _is_tuple_of_arrays(value: Any) -> bool:
    if not isinstance(value, tuple):
        return False
    return any(framework_of(cls) for cls in {type(item) for item in value})


def _zipped(parts: tuple[Any, ...], framework: Framework, device: Device, role: str) -> Any:
    """One array for each axis, as in NumPy's x[i, j], as an index whose last axis holds tuples."""
    found = [_core.identify(part, role) for part in parts]
    on_gpu = {i: each for i, each in enumerate(found) if each and each[1] != HOST}
    for _, place, dtype, _ in on_gpu.values():
        if place != device:
            places = f"{device_name(place)}, but the first input is on {device_name(device)}"
            raise ValueError(f"{role} is on {places}")
        if "int" not in DTYPE_NAMES[dtype]:
            raise refuse_index(role, is_mask=dtype == DTYPES["bool"])
    is_narrow = {each[2] for each in on_gpu.values()} == {DTYPES["int32"]}
    arrays = [
        part if i in on_gpu else _host_indices(part, found[i] is not None, is_narrow, role)
        for i, part in enumerate(parts)
    ]
    shapes = [on_gpu[i][3] if i in on_gpu else each.shape for i, each in enumerate(arrays)]
    try:
        shape = numpy.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"{role} holds shapes that do not broadcast: {shapes}") from None
    if not on_gpu:
        values = numpy.ascontiguousarray(numpy.stack(numpy.broadcast_arrays(*arrays), -1))
        return values if device == HOST else framework.upload(values, device, role)
    for i, array in enumerate(arrays):
        if i not in on_gpu:
            array = framework.upload(array, device, role)
        elif not is_narrow and on_gpu[i][2] != DTYPES["int64"]:
            wide = framework.empty(shapes[i], DTYPES["int64"], device)
            array = functions["cast"](array, dtype="i64", saturate=True, out=wide)
        if shapes[i] != shape:
            # `where` is the op that broadcasts. Both branches are the same, so any mask will do.
            mask = framework.empty(shape, DTYPES["bool"], device)
            array = functions["where"](mask, array, array)
        arrays[i] = array
    dtype = DTYPES["int32" if is_narrow else "int64"]
    out = framework.empty((*shape, len(arrays)), dtype, device)
    return functions["stack"](arrays, axis=-1, out=out)


def _host_indices(part: Any, is_array: bool, is_narrow: bool, role: str) -> NDArray[Any]:
    if is_array and not isinstance(part, numpy.ndarray):
        part = numpy.from_dlpack(part)
    return _index_array(part, numpy.int32 if is_narrow else numpy.int64, role)


def _number_array(number: Any, dtype: int, framework: Framework, device: Device, role: str) -> Any:
    """A rank-0 array of the number, stored by the library's rules.

    Any index into no rows is skipped, and gives `fill`. So the number reaches a GPU as a kernel's
    argument, with no copy from the host: that needs no wait, and a CUDA graph can hold it.
    """
    if isinstance(number, int) and not -(2**63) <= number < 2**64:
        raise ValueError(f"{role} does not fit in 64 bits")
    no_rows = framework.empty((0,), dtype, device)
    any_index = framework.empty((), DTYPES["int32"], device)
    out = framework.empty((), dtype, device)
    try:
        return functions["pull_rows"](no_rows, any_index, index_mode="skip", fill=number, out=out)
    except ValueError:
        raise ValueError(f"{role} is {number!r}, which {DTYPE_NAMES[dtype]} cannot hold") from None
