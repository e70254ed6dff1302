from collections.abc import Callable
from typing import Any, NoReturn

from ._frameworks import Framework
from ._tensors import Device, Shape
from ._torch_private.eager import ProfilerFlag

def set_hooks(
    framework_of: Callable[[type], Framework | None],
    as_arrays: Callable[[str, tuple[Any, ...], Any], tuple[Any, ...]],
    as_attribute: Callable[[Any], object],
    is_column: Callable[[object], bool],
    as_exception: Callable[[int, str, int, int, int, int, int], Exception],
    refuse_operand: Callable[[object, str], NoReturn],
    current_collector: Callable[[bool], object],
    find_profiler: Callable[[], ProfilerFlag | None],
    /,
) -> None:
    """Names the functions that the extension hands its rare cases to."""

def make_function(
    op: str,
    doc: str,
    parameters: tuple[tuple[str, int, int, bool], ...],
    positional_count: int,
    roles: tuple[str, ...],
    is_profiled: bool,
    /,
) -> Callable[..., Any]:
    """The parameters and roles are those of op_function in core.h."""

def identify(value: object, role: str, /) -> tuple[Framework, Device, int, Shape] | None:
    """An array's framework, device, dtype and shape; None for anything else."""

def may_be_dual(tensor: object, /) -> bool:
    """False if a shortcut can tell that it is a tensor with no forward-mode tangent."""

def schemas() -> list[tuple[Any, ...]]: ...
def find_op(name: str, /) -> None:
    """Raises the library's error if there is no such op."""

def engine_address() -> int:
    """The dop_engine, which is never destroyed, for another binding in this process."""

def load_ops(path: bytes, /) -> None: ...
def dtype_name(dtype: int, /) -> str | None: ...
def version() -> str: ...
def threads() -> int: ...
def set_threads(threads: int, /) -> None: ...
def cuda_device_count() -> int: ...
def synchronize() -> list[Exception]:
    """Waits for the devices in use, and returns and clears the errors of no block."""

def new_collector(is_open: bool, /) -> object:
    """Error records for a block, which is open, or for the calls that a compiler captures."""

def collector_devices(collector: object, /) -> set[int]: ...
def collect(collector: object, /) -> list[Exception]:
    """Waits for the last call that can have failed, and returns and clears the errors."""

def close_collector(collector: object, /) -> list[Exception]:
    """As `collect`, for the last time."""

def trim() -> None: ...
def read_capsule(capsule: object, /) -> tuple[int, Device, int, Shape, Shape | None, bool]:
    """The address, device, dtype, shape and strides, and whether it is known to be writable."""

def allocate(shape: Shape, dtype: int, device: Device, contents: object, /) -> object:
    """C-contiguous memory, for `export`. The contents are None, bytes or other such memory."""

def export(memory: object, versioned: bool, is_copied: bool, /) -> object: ...
