"""The results of calls on arrays whose framework lends no allocator."""

from typing import Any

from . import _core
from ._tensors import CUDA, HOST, Device, Shape, device_name


class Buffer:
    """A C-contiguous result that offers only DLPack: pass it to a framework's `from_dlpack`.

    An op returns one where it cannot make an array of the first input's kind. Only ops make them.
    """

    __module__ = "declops"
    __slots__ = ("_device", "_dtype", "_memory", "_shape")

    def __init__(
        self, shape: Shape, dtype: int, device: Device, contents: bytes | None = None, /
    ) -> None:
        self._memory = _core.allocate(shape, dtype, device, contents)
        self._shape = shape
        self._dtype = dtype
        self._device = device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        """A name such as "f32"."""
        return str(_core.dtype_name(self._dtype))

    @property
    def device(self) -> str:
        """A name such as "cuda:0"."""
        return device_name(self._device)

    def __repr__(self) -> str:
        return f"<declops.Buffer {self.dtype} {list(self.shape)} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # Every call that writes a Buffer waits for its work, so `stream` has nothing to wait for.
        device = self._device if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        if device != self._device and copy is False:
            raise BufferError(f"a Buffer on {self.device} must be copied to reach another device")
        if device != HOST and device[0] != CUDA:
            raise BufferError(f"DLPack device {device} is neither the CPU nor CUDA")
        is_copied = bool(copy) or device != self._device
        memory = self._memory
        if is_copied:
            memory = _core.allocate(self._shape, self._dtype, device, memory)
        return _core.export(memory, max_version is not None and max_version[0] >= 1, is_copied)
