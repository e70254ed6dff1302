"""What a call in eager mode takes from PyTorch's private names."""

import ctypes
import struct
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.utils.checkpoint

from .._tensors import DTYPES
from . import IS_TESTED

_torch: Any = torch

# ---- A call as cheap as PyTorch's own ------------------------------------------------------------

# Reading a tensor through DLPack's exchange API takes much longer than through these, and
# still does not do what the C++ functions do. Asking Python is slower again.
_READERS = (
    # PyTorch's stable C interface. Each takes the address of an at::Tensor.
    "aoti_torch_get_layout",
    "aoti_torch_get_dtype",
    "aoti_torch_get_device_type",
    "aoti_torch_get_device_index",
    "aoti_torch_get_dim",
    "aoti_torch_get_sizes",
    "aoti_torch_get_strides",
    "aoti_torch_get_storage_offset",
    "torch_get_const_data_ptr",
    "torch_get_mutable_data_ptr",
    # C++ functions that do not throw. A change of signature would change the symbol.
    "_ZN2at6native6is_negERKNS_6TensorE",  # at::native::is_neg(const Tensor &)
    "_ZN2at6native7is_conjERKNS_6TensorE",  # at::native::is_conj(const Tensor &)
    "_ZNK3c1010TensorImpl13requires_gradEv",  # c10::TensorImpl::requires_grad() const
    "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE",  # gives a const TensorBase &
    "_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE",
    "_ZN5torch8autograd4impl15version_counterERKN2at6TensorE",  # gives a const VariableVersion &
    "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",  # throws only if that is null
)
# Follows those, and is null where a version lacks it.
_HAS_DUAL_LEVEL = "_ZN5torch8autograd14ForwardADLevel13has_any_levelEv"
# A thread that is being traced includes one of these dispatch keys.
_TRACING_KEYS = ("Python", "PreDispatch", "Tracer")
_MAX_TORCH_DTYPES = 64


class Shortcuts(NamedTuple):
    """torch.c reads the fields by position."""

    readers: bytes  # the addresses of _READERS, or nothing
    dtypes: bytes  # our dtype for each of PyTorch's numbers
    tracing_keys: bytes
    probe: object  # a tensor with no tangent
    # Inductor's allocators, or None. They take a quarter of the time of torch.empty.
    empty_on_cpu: object
    empty_on_cuda: object
    current_cuda_device: object


def _readers(library: ctypes.CDLL, probe: torch.Tensor) -> bytes:
    # torch.c takes the at::Tensor, which is one pointer, to follow the Python object's header.
    pointer = ctypes.c_void_p.from_address(id(probe) + object.__basicsize__).value
    if pointer != probe._cdata or not all(hasattr(library, name) for name in _READERS):
        return b""
    functions = [*(library[name] for name in _READERS), getattr(library, _HAS_DUAL_LEVEL, None)]
    return b"".join(bytes(ctypes.cast(each or 0, ctypes.c_void_p)) for each in functions)


def _dtypes(library: ctypes.CDLL) -> bytes:
    codes = {library[f"aoti_torch_dtype_{name}"](): code for name, code in DTYPES.items()}
    return b"".join(struct.pack("I", codes.get(i, 0)) for i in range(_MAX_TORCH_DTYPES))


def shortcuts() -> Shortcuts:
    if not IS_TESTED:
        return Shortcuts(b"", b"", b"", None, None, None, None)
    library = ctypes.CDLL(torch._C.__file__)  # which also finds the symbols of what it links to
    allocators = _torch._C._dynamo.guards
    current_device = getattr(torch._C, "_cuda_getDevice", None)  # absent from a CPU build
    with _torch._C._DisableTorchDispatch():  # so that it is real under any mode
        probe = torch.Tensor()
    return Shortcuts(
        _readers(library, probe),
        _dtypes(library),
        b"".join(struct.pack("H", int(_torch._C._dispatch_key_parse(k))) for k in _TRACING_KEYS),
        probe,
        allocators._empty_strided_cpu,
        current_device and allocators._empty_strided_cuda,
        current_device,
    )


def autograd_kernel(
    operator: Any, backward: Callable[..., Any], setup: Callable[..., None]
) -> Callable[..., Any] | None:
    """The kernel that register_autograd would register, to be called with no dispatcher between."""
    if not IS_TESTED:
        return None
    autograd = _torch._library.autograd
    kernel: Callable[..., Any] = autograd.make_autograd_impl(
        operator, autograd.Info(backward, setup)
    )
    return kernel


class ProfilerFlag(NamedTuple):
    """profiler.c reads the fields by position."""

    globals: dict[str, Any]
    name: str  # of the global that is true while the profiler runs
    start_range: Callable[[str], Any]  # gives a context manager that has been entered


def _start_range(name: str) -> Any:
    return _torch.profiler.record_function(name).__enter__()


def profiler_flag() -> ProfilerFlag | None:
    flag = ProfilerFlag(vars(torch.autograd.profiler), "_is_profiler_enabled", _start_range)
    return flag if IS_TESTED else None


# ---- State that follows a backward pass to autograd's threads ------------------------------------

_SLOT = "declops"


def lend_to_autograd(value: object) -> None:
    """Gives a value, or None, to the backward passes that this thread starts."""
    if not IS_TESTED:
        return
    if value is None and hasattr(torch._C, "_remove_obj_from_tls"):
        _torch._C._remove_obj_from_tls(_SLOT)
        return
    box = [value]
    references = sys.getrefcount(box)
    torch._C._stash_obj_in_tls(_SLOT, box)
    # Older versions will release a reference that they never took.
    if sys.getrefcount(box) == references:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(box))


def lent_to_autograd() -> Any:
    """In a backward pass, the value of the thread that started it; None elsewhere."""
    in_backward = IS_TESTED and torch._C._current_graph_task_id() != -1
    is_lent = in_backward and _torch._C._is_key_in_tls(_SLOT)
    return torch._C._get_obj_in_tls(_SLOT)[0] if is_lent else None


# ---- The switch, on every version ----------------------------------------------------------------


def sparse_parts(sparse: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The coordinates and the values, duplicates included."""
    return sparse._indices(), sparse._values()


def destroy_library(library: Any) -> None:
    library._destroy()
