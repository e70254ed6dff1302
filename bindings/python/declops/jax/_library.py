"""The handlers in bindings/xla, and the C library's answers in JAX's types."""

import ctypes
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy

from .. import _inference, _runtime
from .._call import Call
from .._inference import Layout
from .._tensors import Device, Shape


class Spec(NamedTuple):
    shape: Shape
    dtype: numpy.dtype[Any]


def _open_handlers() -> ctypes.CDLL:
    path = Path(_runtime.get_library()).with_name("libdeclops_xla.so")
    if not path.exists():
        raise ImportError(
            "this declops was built without XLA's header, so it has no handlers for JAX. "
            "Install jaxlib, and then build declops again"
        )
    return ctypes.CDLL(str(path))


_handlers = _open_handlers()
_handlers.declops_xla_use_engine(_inference.ENGINE)


def register_handler(name: str, **symbols: str) -> str:
    """Takes the handler's symbol for each platform."""
    for platform, symbol in symbols.items():
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(getattr(_handlers, symbol)), platform)
    return name


def _layouts(inputs: tuple[Spec, ...]) -> tuple[Layout, ...]:
    return tuple(Layout(shape, dtype.name) for shape, dtype in inputs)


def infer(call: Call, inputs: tuple[Spec, ...]) -> tuple[Spec, ...]:
    outputs = _inference.infer(call, _layouts(inputs))
    return tuple(Spec(shape, jnp.dtype(dtype)) for shape, dtype in outputs)


def workspace_bytes(call: Call, inputs: tuple[Spec, ...], device: Device) -> int:
    return _inference.workspace_bytes(call, _layouts(inputs), device)
