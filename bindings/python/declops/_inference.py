"""What tracing and compiling ask of the C library, which answers with no data at hand."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int32, c_int64, c_void_p
from typing import Any, NamedTuple

from . import _core, _runtime
from ._call import Call, Value
from ._errors import as_exception
from ._registry import describe
from ._tensors import DTYPE_NAMES, DTYPES, HOST, Device, Shape


class Layout(NamedTuple):
    shape: Shape
    dtype: str  # a key of DTYPES, if the library has it


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class _Error(ctypes.Structure):
    _fields_ = (
        ("status", ctypes.c_int),
        ("input", c_int32),
        ("index_details", c_int64 * 4),
        ("message", ctypes.c_char * 472),
    )


ERROR_BYTES = ctypes.sizeof(_Error)
ENGINE = c_void_p(_core.engine_address())
_library = ctypes.CDLL(_runtime.get_library())
_library.dop_plan_workspace_bytes.restype = ctypes.c_size_t


def _checked(function: Any, *arguments: object) -> None:
    error = _Error()
    if function(*arguments, ctypes.byref(error)):
        raise as_exception(error.status, error.message.decode(errors="replace"))


def holds_floats(op: str, attribute: str) -> bool:
    return any(each.name == attribute and each.type == "floats" for each in describe(op).attributes)


def _set_attribute(context: c_void_p, op: str, name: str, value: Value) -> None:
    arguments: tuple[object, ...]
    if isinstance(value, tuple):
        items: Any = value
        kind, item = ("floats", ctypes.c_double) if holds_floats(op, name) else ("ints", c_int64)
        arguments = (item * len(value))(*items), c_int64(len(value))
    elif isinstance(value, bool):
        kind, arguments = "bool", (int(value),)
    elif isinstance(value, int):
        kind, arguments = "int" if value < 2**63 else "uint", (ctypes.c_uint64(value),)
    elif isinstance(value, float):
        kind, arguments = "float", (ctypes.c_double(value),)
    elif isinstance(value, complex):
        kind, arguments = "complex", (ctypes.c_double(value.real), ctypes.c_double(value.imag))
    else:
        kind, arguments = "string", (value.encode(),)
    getattr(_library, f"dop_context_set_{kind}")(context, name.encode(), *arguments)


@contextmanager
def _context(call: Call, inputs: tuple[Layout, ...], device: Device) -> Iterator[c_void_p]:
    context = c_void_p()
    _checked(_library.dop_context_create, ENGINE, call.op.encode(), ctypes.byref(context))
    try:
        for name, value in call.given.items():
            _set_attribute(context, call.op, name, value)
        for position, (shape, dtype) in enumerate(inputs):
            if dtype not in DTYPES:
                raise TypeError(
                    f"{call.op}: input {position} has the dtype {dtype}, "
                    "which declops does not support"
                )
            tensor = _Tensor(
                None, device, len(shape), DTYPES[dtype], (c_int64 * len(shape))(*shape)
            )
            _library.dop_context_set_input(context, position, ctypes.byref(tensor))
        yield context
    finally:
        _library.dop_context_destroy(context)


@functools.lru_cache(1024)
def infer(call: Call, inputs: tuple[Layout, ...]) -> tuple[Layout, ...]:
    """Raises what a plain call would raise, a bad index aside."""
    outputs, count = ctypes.POINTER(_Tensor)(), c_int32()
    with _context(call, inputs, HOST) as context:
        _checked(_library.dop_context_infer, context, ctypes.byref(outputs), ctypes.byref(count))
        return tuple(
            Layout(tuple(each.shape[: each.rank]), DTYPE_NAMES[each.dtype])
            for each in outputs[: count.value]
        )


def workspace_bytes(call: Call, inputs: tuple[Layout, ...], device: Device) -> int:
    plan = c_void_p()
    with _context(call, inputs, device) as context:
        _checked(_library.dop_context_prepare, context, ctypes.byref(plan))
    size: int = _library.dop_plan_workspace_bytes(plan)
    _library.dop_plan_destroy(plan)
    return size
