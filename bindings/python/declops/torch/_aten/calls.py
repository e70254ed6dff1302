"""What the ATen ops share: their tests of arguments, and the call of a declops op.

Every write passes through here, with cold caches, so these functions call few others.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._settings import Check, Declined, is_served

INDEX_DTYPES = (torch.int64, torch.int32)
HALVES = (torch.float16, torch.bfloat16)
_WIDE_FLOATS = (torch.float32, torch.float64)
_REFUSALS = (TypeError, ValueError, NotImplementedError)
_F32_MAX = torch.finfo(torch.float32).max


def require(condition: object, reason: str, *, could_vary: bool = True) -> None:
    if not condition:
        raise Declined(reason, could_vary=could_vary)


def require_index(index: Tensor, dtypes: tuple[torch.dtype, ...] = INDEX_DTYPES) -> None:
    # PyTorch waives some of its rules for an empty index, and not others.
    if not index.numel():
        raise Declined("its index is empty", could_vary=False)
    if index.dtype not in dtypes:
        raise Declined("its index has the wrong dtype")


def axis_of(x: Tensor, dim: int) -> int:
    rank = x.ndim or 1
    require(-rank <= dim < rank, "its dim is out of range")
    return dim % rank


def lifted(x: Tensor) -> Tensor:
    """PyTorch indexes a scalar as a vector of one."""
    return x if x.ndim else x[None]


def place_of_subscripts(axes: Sequence[int]) -> int:
    """The first of the indices' own axes in x[indices]. Only adjacent ones keep their place."""
    return axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0


def number(like: Tensor, value: Any) -> Any:
    """As PyTorch converts it, which truncates where declops would refuse."""
    if type(value) in (int, float) and like.dtype in _WIDE_FLOATS and abs(value) <= _F32_MAX:
        return value
    # For fewer than two elements it would skip its test for overflow.
    return torch.full((2,), value, dtype=like.dtype, device="cpu").tolist()[0]


@functools.cache
def _require_device(device: torch.device) -> None:
    require(is_served(device), f"declops cannot run on {device}")


def _declined(refusal: Exception, first: Tensor, reduce: str) -> Declined:
    is_exact = not (first.is_floating_point() or first.is_complex())
    return Declined(str(refusal), could_vary=not is_exact or reduce == "none")


def call(op: Callable[..., Any], first: Tensor, *rest: Any, **attributes: Any) -> Any:
    """Operands come as `.data`, which has no derivative, and a version counter of its own."""
    _require_device(first.device)
    try:
        return op(first, *rest, **attributes)
    except _REFUSALS as refusal:
        raise _declined(refusal, first, attributes.get("reduce", "none")) from None


def combine(
    op: Callable[..., Any],
    dest: Tensor,
    index: Tensor,
    src: Tensor,
    reduce: str,
    check: Check,
    **attributes: Any,
) -> None:
    """A write in place."""
    dtype = dest.dtype
    if src.dtype is not dtype:
        raise Declined("its dtypes differ")
    _require_device(dest.device)
    dest, src = dest.data, src.data
    if reduce == "add" and dtype.is_complex:
        combine(op, dest.real, index, src.real, reduce, check, **attributes)
        dest, src = dest.imag, src.imag
    try:
        op(dest, index, src, out=dest, reduce=reduce, check=check, **attributes)
    except _REFUSALS as refusal:
        raise _declined(refusal, dest, reduce) from None
