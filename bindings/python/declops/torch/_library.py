"""The `declops::` namespace of operators."""

from typing import Any

import torch

# These corners of PyTorch have no types.
_torch: Any = torch
LIBRARY = _torch.library.Library("declops", "DEF")
ops = _torch.ops.declops
