"""PyTorch, for the rules that it shares with JAX."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from .._batching import Arrays
from .._call import Call
from .._registry import describe
from ._arguments import roomy
from ._library import ops


def _searchsorted(bounds: Tensor, values: Tensor) -> Tensor:
    # Under vmap the zero gives the values the bounds' batch, for want of which PyTorch would warn.
    return torch.searchsorted(bounds.contiguous(), values + bounds.new_zeros(()))


# PyTorch has NumPy's names too, but vmap has no rules for some of them.
_NUMPY_NAMES = SimpleNamespace(
    argmax=torch.argmax,
    broadcast_to=Tensor.expand,
    clip=torch.clamp,
    concatenate=torch.cat,
    moveaxis=torch.movedim,
    searchsorted=_searchsorted,
    stack=torch.stack,
    where=torch.where,
)


def _run(call: Call, *operands: Tensor) -> list[Tensor]:
    inputs = describe(call.op).inputs
    given: Any = [list(operands)] if inputs[0].variadic else operands
    out = getattr(ops, call.op).default(*given, **call.given)
    return [out] if isinstance(out, Tensor) else list(out)


ARRAYS = Arrays(
    xp=_NUMPY_NAMES,
    run=_run,
    counting=lambda index, _: roomy(index).long(),
    arange=lambda count, like: torch.arange(count, dtype=like.dtype, device=like.device),
    zeros=lambda shape, like: torch.zeros((), dtype=torch.float32, device=like.device).expand(
        shape
    ),
)
