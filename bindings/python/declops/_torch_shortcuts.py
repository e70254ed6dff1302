"""The parts of PyTorch that the extension calls directly, to make a call as cheap as PyTorch's own.

All the package's use of PyTorch's internals is here. Each is looked for at run time, and where one
is missing the extension goes the slower, public way of the Torch adapter.
"""

import ctypes
from typing import Any, NamedTuple


class Shortcuts(NamedTuple):
    """torch.c reads the fields by position."""

    exchange_api: object
    # The addresses of C++ functions, or 0. The Python methods cost more than all the rest of an
    # operand, and let go of the GIL.
    is_neg: int  # of a const at::Tensor &
    is_conj: int  # likewise
    requires_grad: int  # of a const c10::TensorImpl *
    is_grad_enabled: object
    # The globals of torch.autograd.forward_ad, and the key of a level that is -1 when it is idle.
    forward_ad: dict[str, Any]
    dual_level: str
    natives: dict[int, Any]
    # Inductor's allocators, or None. They take half the time of torch.empty.
    empty_on_cpu: object
    empty_on_cuda: object
    current_cuda_device: object


def _function_address(torch: Any, symbol: str) -> int:
    # torch.c takes the at::Tensor, which is one pointer, to follow the Python object's header.
    probe = torch.Tensor()
    pointer = ctypes.c_void_p.from_address(id(probe) + object.__basicsize__).value
    function = getattr(ctypes.CDLL(torch._C.__file__), symbol, None)
    if function is None or pointer != getattr(probe, "_cdata", 0):
        return 0
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def find_shortcuts(torch: Any, natives: dict[int, Any]) -> Shortcuts:
    allocators = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
    current_device = getattr(torch._C, "_cuda_getDevice", None)
    return Shortcuts(
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        _function_address(torch, "_ZN2at6native6is_negERKNS_6TensorE"),
        _function_address(torch, "_ZN2at6native7is_conjERKNS_6TensorE"),
        _function_address(torch, "_ZNK3c1010TensorImpl13requires_gradEv"),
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
