"""The parts of PyTorch that the extension calls directly, to make a call as cheap as PyTorch's own.

All the package's use of PyTorch's internals is here. Each is looked for at run time, and where one
is missing the extension goes the slower, public way of the Torch adapter.
"""

import ctypes
import struct
from typing import Any, NamedTuple

from ._tensors import DTYPES

# Reading a tensor through DLPack's exchange API takes much longer than through these, and
# still does not tell the last three things. Asking Python for those is slower again.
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
    "aoti_torch_get_data_ptr",
    # C++ functions that do not throw. A change of signature would change the symbol.
    "_ZN2at6native6is_negERKNS_6TensorE",  # at::native::is_neg(const Tensor &)
    "_ZN2at6native7is_conjERKNS_6TensorE",  # at::native::is_conj(const Tensor &)
    "_ZNK3c1010TensorImpl13requires_gradEv",  # c10::TensorImpl::requires_grad() const
)
_MAX_TORCH_DTYPES = 64


class Shortcuts(NamedTuple):
    """torch.c reads the fields by position."""

    readers: bytes  # the addresses of _READERS, or nothing
    dtypes: bytes  # our dtype for each of PyTorch's numbers
    exchange_api: object  # for the current stream
    is_grad_enabled: object
    # The globals of torch.autograd.forward_ad, and the key of a level that is -1 when it is idle.
    forward_ad: dict[str, Any]
    dual_level: str
    natives: dict[int, Any]
    # Inductor's allocators, or None. They take half the time of torch.empty.
    empty_on_cpu: object
    empty_on_cuda: object
    current_cuda_device: object


def _readers(torch: Any, library: ctypes.CDLL) -> bytes:
    # torch.c takes the at::Tensor, which is one pointer, to follow the Python object's header.
    probe = torch.Tensor()
    pointer = ctypes.c_void_p.from_address(id(probe) + object.__basicsize__).value
    if pointer != getattr(probe, "_cdata", 0) or not all(hasattr(library, f) for f in _READERS):
        return b""
    return b"".join(bytes(ctypes.cast(library[name], ctypes.c_void_p)) for name in _READERS)


def _dtypes(library: ctypes.CDLL) -> bytes:
    numbers = {
        code: getattr(library, f"aoti_torch_dtype_{name}", None) for name, code in DTYPES.items()
    }
    codes = {number(): code for code, number in numbers.items() if number}
    return b"".join(struct.pack("I", codes.get(i, 0)) for i in range(_MAX_TORCH_DTYPES))


def find_shortcuts(torch: Any, natives: dict[int, Any]) -> Shortcuts:
    library = ctypes.CDLL(torch._C.__file__)  # which also finds the symbols of what it links to
    allocators = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    current_device = getattr(torch._C, "_cuda_getDevice", None)
    return Shortcuts(
        _readers(torch, library),
        _dtypes(library),
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        torch.is_grad_enabled,
        vars(torch.autograd.forward_ad),
        "_current_level",
        natives,
        getattr(allocators, "_empty_strided_cpu", None),
        current_device and getattr(allocators, "_empty_strided_cuda", None),
        current_device,
    )


def version_incrementer(torch: Any) -> Any:
    """A function of a tuple of tensors."""
    return getattr(torch._C, "_increment_version", torch.autograd.graph.increment_version)
