"""What differs between array frameworks: how to view, allocate and order their arrays.

These adapters are the whole truth. For NumPy and PyTorch the extension has shortcuts for the common
case, and comes here for the rest. A framework is imported only once one of its arrays is seen.
"""

import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy
from numpy.typing import NDArray

from . import _core
from ._buffer import Buffer
from ._tensors import CPU, CUDA, DTYPE_NAMES, DTYPES, HOST, Device, Shape, View

if TYPE_CHECKING:
    from ._torch_private.eager import ProfilerFlag

_CUDA_MANAGED = 13
_LEGACY_STREAM = 1  # DLPack's name for stream 0
_IS_TRACED = "is being traced, and the trace would miss this call; use declops.torch"


class Traits(NamedTuple):
    """All that the extension uses of an adapter. It reads the fields by position."""

    view: Callable[[Any, str, bool], View]
    empty: Callable[[Shape, int, Device], Any]
    stream: Callable[[int], int]
    shortcuts: str = ""  # which of the extension's to use
    own: Callable[[Any], object] | None = None  # gives a copy-on-write array its own memory
    written: Callable[[Any], None] | None = None  # is given a tuple of arrays that a call wrote
    adopt: Callable[[Any, Any], Any] | None = None  # see Foreign


class Framework(ABC):
    def traits(self) -> Traits:
        return Traits(self.view, self.empty, self.stream)

    @abstractmethod
    def view(self, array: Any, role: str, writable: bool) -> View:
        """Describes the array or refuses it. `role`, such as "gather: x", starts a message."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: int, device: Device) -> Any:
        """A writable C-contiguous array, whose memory is safe to use on `stream`."""

    def stream(self, device_id: int) -> int:
        """The CUDA stream on which an array is ready once it has been viewed."""
        return 0

    def upload(self, values: NDArray[Any], device: Device, role: str) -> Any:
        """A copy of C-contiguous values on a CUDA device, ready on `stream`."""
        return Buffer(values.shape, DTYPES[values.dtype.name], device, values.tobytes())

    def number_dtype(self, *numbers: Any) -> int:
        """The dtype that the framework would give to an array of these numbers."""
        return NUMPY.code(numpy.result_type(*numbers), "a number")


def _refuse_dtype(role: str, dtype: object) -> TypeError:
    return TypeError(f"{role} has the dtype {dtype}, which declops does not support")


def _refuse_capture(role: str) -> RuntimeError:
    return RuntimeError(f"{role} cannot be a list while a CUDA graph is captured; pass an array")


class NumPy(Framework):
    allocate = staticmethod(numpy.empty)

    def __init__(self) -> None:
        # Filled as dtypes are met, so that ml_dtypes is imported only for those who use it.
        self.codes: dict[numpy.dtype[Any], int] = {}
        self.natives: dict[int, numpy.dtype[Any]] = {}

    def traits(self) -> Traits:
        return super().traits()._replace(shortcuts="numpy")

    def code(self, dtype: numpy.dtype[Any], role: str) -> int:
        if dtype not in self.codes:
            if dtype.name not in DTYPES or not dtype.isnative:
                raise _refuse_dtype(role, dtype)
            self.codes[dtype] = DTYPES[dtype.name]
        return self.codes[dtype]

    def native(self, code: int) -> numpy.dtype[Any]:
        if code not in self.natives:
            name = DTYPE_NAMES[code]
            module = numpy if name in numpy.sctypeDict else importlib.import_module("ml_dtypes")
            self.natives[code] = numpy.dtype(name if module is numpy else getattr(module, name))
        return self.natives[code]

    def view(self, array: NDArray[Any], role: str, writable: bool) -> View:
        dtype = self.code(array.dtype, role)
        address, is_read_only = array.__array_interface__["data"]
        if writable and is_read_only:
            raise ValueError(f"{role} is read-only")
        return View(address, HOST, dtype, array.shape, array.strides, has_byte_strides=True)

    def empty(self, shape: Shape, dtype: int, device: Device) -> NDArray[Any]:
        return numpy.empty(shape, self.native(dtype))


class CuPy(Framework):
    """Reads the arrays' attributes, since CuPy's DLPack export lacks some dtypes."""

    def __init__(self) -> None:
        self._cupy = importlib.import_module("cupy")

    def view(self, array: Any, role: str, writable: bool) -> View:
        dtype = NUMPY.code(array.dtype, role)
        device = (CUDA, array.data.device_id)
        if array.flags.c_contiguous:
            return View(array.data.ptr, device, dtype, array.shape, None)
        steps = array.strides
        return View(array.data.ptr, device, dtype, array.shape, steps, has_byte_strides=True)

    def empty(self, shape: Shape, dtype: int, device: Device) -> Any:
        with self._cupy.cuda.Device(device[1]):
            return self._cupy.empty(shape, NUMPY.native(dtype))

    def stream(self, device_id: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device_id).ptr)

    def upload(self, values: NDArray[Any], device: Device, role: str) -> Any:
        with self._cupy.cuda.Device(device[1]):
            if self._cupy.cuda.get_current_stream().is_capturing():
                raise _refuse_capture(role)
            return self._cupy.asarray(values)


class Torch(Framework):
    def __init__(self) -> None:
        self._torch = torch = importlib.import_module("torch")
        self._natives = {
            code: getattr(torch, name) for name, code in DTYPES.items() if hasattr(torch, name)
        }
        self._codes = {native: code for code, native in self._natives.items()}

    def traits(self) -> Traits:
        own, written = self._torch.Tensor.data_ptr, self._torch.autograd.graph.increment_version
        return super().traits()._replace(shortcuts="torch", own=own, written=written)

    def shortcuts(self) -> tuple[object, ...]:
        """torch.c reads these by position."""
        from ._torch_private.eager import shortcuts

        exchange_api = getattr(self._torch.Tensor, "__dlpack_c_exchange_api__", None)
        return shortcuts(), exchange_api, self._torch.is_grad_enabled, self._natives

    def _is_traced(self) -> bool:
        make_fx = sys.modules.get("torch.fx.experimental.proxy_tensor")
        return bool(self._torch.jit.is_tracing() or (make_fx and make_fx.get_proxy_mode()))

    def _is_dual(self, tensor: Any) -> bool:
        try:
            return self._torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
        except RuntimeError:  # in an operator's kernel, below the autograd that saw to its tangents
            return False

    def _address(self, tensor: Any) -> int:
        """Where the tensor can be read. data_ptr() would copy one that is copy-on-write."""
        if hasattr(tensor, "const_data_ptr"):
            return int(tensor.const_data_ptr())
        return int(tensor.data_ptr())

    def view(self, array: Any, role: str, writable: bool) -> View:
        torch = self._torch
        if self._is_traced():
            raise RuntimeError(f"{role} {_IS_TRACED}")
        if array.layout != torch.strided or array.is_nested:
            raise TypeError(f"{role} is a sparse or nested tensor; declops takes dense ones")
        if array.dtype not in self._codes:
            raise _refuse_dtype(role, array.dtype)
        if not (array.is_cpu or array.is_cuda):
            raise ValueError(f"{role} is on {array.device}; declops runs on the CPU and on CUDA")
        if array.requires_grad and torch.is_grad_enabled():
            raise RuntimeError(
                f"{role} requires grad, which this call would drop; "
                "use declops.torch, or detach() it, or call under torch.no_grad()"
            )
        if self._is_dual(array):
            raise RuntimeError(
                f"{role} has a forward-mode gradient, which this call would drop; use declops.torch"
            )
        if array.is_conj():
            raise ValueError(f"{role} is conjugated lazily; call resolve_conj() on it")
        if array.is_neg():
            raise ValueError(f"{role} is negated lazily; call resolve_neg() on it")
        try:
            address = array.data_ptr() if writable else self._address(array)
        except RuntimeError as error:
            raise RuntimeError(
                f"{role} has no storage; under torch.func, use declops.torch"
            ) from error
        if array.numel() and address == array.storage_offset() * array.element_size():
            raise ValueError(f"{role} has no memory: its storage is freed, or it {_IS_TRACED}")
        device = HOST if array.is_cpu else (CUDA, array.device.index)
        dtype = self._codes[array.dtype]
        return View(address, device, dtype, tuple(array.shape), array.stride())

    def empty(self, shape: Shape, dtype: int, device: Device) -> Any:
        place = "cpu" if device[0] == CPU else device[1]
        return self._torch.empty(shape, dtype=self._natives[dtype], device=place)

    def stream(self, device_id: int) -> int:
        return int(self._torch.cuda.current_stream(device_id).cuda_stream)

    def upload(self, values: NDArray[Any], device: Device, role: str) -> Any:
        if self._torch.cuda.is_current_stream_capturing():
            raise _refuse_capture(role)
        # CUDA has taken pageable memory's contents by the time that the copy returns.
        return self._torch.from_numpy(values).to(f"cuda:{device[1]}", non_blocking=True)

    def number_dtype(self, *numbers: Any) -> int:
        if any(isinstance(number, numpy.generic) for number in numbers):
            return super().number_dtype(*numbers)
        return self._codes[self._torch.result_type(*numbers)]


class Foreign(Framework):
    """Any other producer of DLPack.

    It lends neither an allocator nor a stream, and cannot be told when its memory is free again.
    So on CUDA a call runs on the default stream and waits, and results start as Buffers.
    """

    def traits(self) -> Traits:
        return super().traits()._replace(adopt=self.adopt)

    def view(self, array: Any, role: str, writable: bool) -> View:
        on_cuda = array.__dlpack_device__()[0] in (CUDA, _CUDA_MANAGED)
        ordering = {"stream": _LEGACY_STREAM} if on_cuda else {}
        try:
            capsule = array.__dlpack__(**ordering, max_version=(1, 1), copy=False)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(**ordering)
        address, device, dtype, shape, strides, is_writable = _core.read_capsule(capsule)
        if device[0] not in (CPU, CUDA):
            raise ValueError(f"{role} is on DLPack device {device}, neither the CPU nor CUDA")
        if dtype not in DTYPE_NAMES:
            raise _refuse_dtype(role, f"of DLPack code {dtype & 255} and {dtype >> 8 & 255} bits")
        if writable and not is_writable:
            raise ValueError(f"{role} is read-only, or its DLPack export does not say otherwise")
        return View(address, device, dtype, shape, strides, capsule)

    def empty(self, shape: Shape, dtype: int, device: Device) -> Buffer:
        return Buffer(shape, dtype, device)

    def adopt(self, results: tuple[Buffer, ...], like: Any) -> tuple[Any, ...]:
        """The results as arrays of the kind of `like`, where that can be done."""
        return tuple(self._adopt_one(result, like) for result in results)

    def _adopt_one(self, result: Buffer, like: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            package = like.__array_namespace__()
        else:
            package = sys.modules.get(type(like).__module__.partition(".")[0])
        if hasattr(package, "from_dlpack"):
            return package.from_dlpack(result)
        fits_numpy = result.device == "cpu" and not result.dtype.startswith(("bf", "f8"))
        return numpy.from_dlpack(result) if fits_numpy and not isinstance(like, Buffer) else result


class Jax(Foreign):
    def __init__(self) -> None:
        self._jax = importlib.import_module("jax")

    def view(self, array: Any, role: str, writable: bool) -> View:
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError(f"{role} is a JAX tracer; under jit, grad or vmap, use declops.jax")
        if writable:
            raise ValueError(f"{role} is a JAX array, which is immutable")
        return super().view(array, role, writable)

    def number_dtype(self, *numbers: Any) -> int:
        return NUMPY.code(self._jax.numpy.result_type(*numbers), "a number")

    def _adopt_one(self, result: Buffer, like: Any) -> Any:
        # DLPack has one CPU where JAX may have several devices.
        (device,) = like.devices()
        array = self._jax.dlpack.from_dlpack(result, device=device)
        if _core.dtype_name(NUMPY.code(array.dtype, "a result")) != result.dtype:
            raise TypeError(f"JAX would narrow a result of {result.dtype}; set jax_enable_x64")
        return array


NUMPY = NumPy()
_adapters: dict[Callable[[], Framework], Framework] = {}


def _adapter(kind: Callable[[], Framework]) -> Framework:
    return _adapters.get(kind) or _adapters.setdefault(kind, kind())


def _derives_from(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(cls, base)


def framework_of(cls: type[Any]) -> Framework | None:
    """None for a type that is no array, or whose memory is not the whole of its value."""
    if issubclass(cls, numpy.ndarray):
        return None if _derives_from(cls, "numpy.ma", "MaskedArray") else NUMPY
    if issubclass(cls, numpy.generic):  # a number, though newer NumPys give it __dlpack__
        return None
    if _derives_from(cls, "torch", "Tensor"):
        is_plain = cls.__torch_dispatch__ is sys.modules["torch"].Tensor.__torch_dispatch__
        return _adapter(Torch) if is_plain else None
    if _derives_from(cls, "cupy", "ndarray"):
        return _adapter(CuPy)
    if _derives_from(cls, "jax", "Array") or _derives_from(cls, "jax.core", "Tracer"):
        return _adapter(Jax)
    return _adapter(Foreign) if hasattr(cls, "__dlpack__") else None


def refuse_operand(value: object, role: str) -> NoReturn:
    """For a value of which `framework_of` knows nothing."""
    cls = type(value)
    is_torch = _derives_from(cls, "torch", "Tensor") or _derives_from(cls, "torch.fx", "Proxy")
    advice = "; for a tensor that is being traced, or that dispatches, use declops.torch"
    raise TypeError(f"{role} must be an array, not {cls!r}{advice if is_torch else ''}")


def find_profiler() -> "ProfilerFlag | None":
    from ._torch_private.eager import profiler_flag

    return profiler_flag()
