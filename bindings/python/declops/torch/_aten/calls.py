"""What the ATen ops share: their tests of arguments, and the call of a declops op."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._settings import Check, Declined, is_served

INDEX_DTYPES = (torch.int64, torch.int32)
HALVES = (torch.float16, torch.bfloat16)
_WIDE_FLOATS = (torch.float32, torch.float64)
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


def call(op: Callable[..., Any], first: Tensor, *rest: Any, **attributes: Any) -> Any:
    """Operands come as `.data`, which has no derivative, and a version counter of its own."""
    if not (first.is_cpu or is_served(first.device)):
        raise Declined(f"declops cannot run on {first.device}")
    try:
        return op(first, *rest, **attributes)
    except (TypeError, ValueError, NotImplementedError) as refusal:
        is_exact = not (first.is_floating_point() or first.is_complex())
        has_any_order = is_exact and attributes.get("reduce", "none") != "none"
        raise Declined(str(refusal), could_vary=not has_any_order) from None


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
    require(src.dtype == dest.dtype, "its dtypes differ")
    dest, src = dest.data, src.data
    if reduce == "add" and dest.is_complex():
        combine(op, dest.real, index, src.real, reduce, check, **attributes)
        dest, src = dest.imag, src.imag
    call(op, dest, index, src, out=dest, reduce=reduce, check=check, **attributes)
