"""The `declops::` namespace of operators."""

from typing import Any

import torch

# These corners of PyTorch have no types.
_torch: Any = torch
LIBRARY = _torch.library.Library("declops", "DEF")
ops = _torch.ops.declops


def aten_overload(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")
