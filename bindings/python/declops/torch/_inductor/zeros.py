"""The table that an index is checked against. A graph would spend a launch on making it."""

import functools

import torch
from torch import Tensor

from .._settings import is_capturing

_kept: dict[torch.device, Tensor] = {}


def keep_zero_on(device: torch.device) -> None:
    """To be called as a graph is compiled: while it runs, memory may be a CUDA graph's."""
    if device not in _kept and not is_capturing():
        # The copy waits, so the zero is there for every stream.
        _kept[device] = torch.zeros((), dtype=torch.int8, device="cpu").to(device)


@functools.lru_cache(maxsize=256)
def _spread(size: int, device: torch.device) -> Tensor:
    return _kept[device].expand(size)


def zeros(size: int, device: torch.device) -> Tensor:
    if device in _kept:
        return _spread(size, device)
    return torch.zeros((), dtype=torch.int8, device=device).expand(size)
