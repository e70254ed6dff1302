"""How the package describes an array, whatever its framework."""

from typing import Any, NamedTuple, Protocol

CPU = 1
CUDA = 2

Device = tuple[int, int]
Shape = tuple[int, ...]

HOST: Device = (CPU, 0)


def _code(kind: int, bits: int) -> int:
    return kind | bits << 8 | 1 << 16


# The library's dtypes, by the names that NumPy, ml_dtypes and PyTorch share.
DTYPES = {
    "bool": _code(6, 8),
    **{f"int{bits}": _code(0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": _code(1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": _code(2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": _code(5, bits) for bits in (64, 128)},
    "bfloat16": _code(4, 16),
    "float8_e4m3fn": _code(10, 8),
    "float8_e5m2": _code(12, 8),
}
DTYPE_NAMES = {code: name for name, code in DTYPES.items()}
# And the library's own names for them, such as "bf16".
SHORT_NAMES = {
    name: name.replace("float", "f").replace("uint", "u").replace("int", "i") for name in DTYPES
}


class Array(Protocol):
    """What the ops take: any array that supports DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


class Column(Protocol):
    """What an input may be too: an object that NumPy makes an array of, such as a pandas Series."""

    def __array__(self, *args: Any, **kwargs: Any) -> Any: ...


class View(NamedTuple):
    """An array's memory. The extension reads the fields by position."""

    address: int
    device: Device
    dtype: int
    shape: Shape
    strides: Shape | None  # in elements; None is C-contiguous
    owner: object = None  # what must be kept, besides the array, while the memory is in use
    has_byte_strides: bool = False


def device_name(device: Device) -> str:
    return "cpu" if device[0] == CPU else f"cuda:{device[1]}"
