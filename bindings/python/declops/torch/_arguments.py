"""Turns the arguments of a function into those of its operator, in ways that Dynamo can trace."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from ._library import ops
from ._shapes import DTYPES

Index = Tensor | Sequence[Any] | int
Ints = Sequence[int] | int

_NARROW_INTEGERS = (torch.int8, torch.int16, torch.int32, torch.uint8, torch.uint16, torch.uint32)


def number(value: Any) -> Any:
    """An operator takes no NumPy scalar, which Dynamo shows as an array."""
    if value is None or type(value) is int:
        return value
    if isinstance(value, numpy.generic):
        return value.item()
    if isinstance(value, numpy.ndarray) and value.ndim == 0:
        return torch.as_tensor(value).item()
    return value


def numbers(values: Any) -> Sequence[Any] | None:
    if values is None:
        return None
    values = number(values)
    is_one = isinstance(values, (int, float, torch.SymInt))
    return [values] if is_one else [number(value) for value in values]


def dtype_name(dtype: torch.dtype | str) -> Any:
    """What is neither a name nor one of the library's dtypes is left for the operator to refuse."""
    for name, each in DTYPES.items():
        if each == dtype:
            return name
    return dtype


def _widened(index: Any, like: Tensor) -> Tensor:
    """As i64. Floats and bools keep their dtype, for the op to refuse."""
    if isinstance(index, numpy.ndarray):
        index = torch.from_numpy(index.copy()).to(like.device)
    elif not isinstance(index, Tensor):
        index = torch.tensor(index, device=like.device)
    made: Tensor = index.long() if index.dtype in _NARROW_INTEGERS or index.numel() == 0 else index
    return made


def indices(like: Tensor, *given: Any) -> Sequence[Any]:
    for index in given:
        if index is not None and not isinstance(index, Tensor):
            # All need one dtype, and a list narrowed to i32 could wrap.
            return [None if each is None else _widened(each, like) for each in given]
    return given


def zipped(like: Tensor, index: Index) -> Index:
    """One array for each axis, as in x[i, j], as an index whose last axis holds tuples."""
    if not isinstance(index, tuple) or not any(map(_is_array, index)):
        return index
    parts = [_widened(part, like).to(like.device) for part in index]
    if any(part.dtype != torch.int64 for part in parts):
        raise TypeError("index must hold only ints")
    shape = torch.broadcast_shapes(*(part.shape for part in parts))  # type: ignore[no-untyped-call]
    return torch.stack([part.expand(shape) for part in parts], -1)


def _is_array(value: object) -> bool:
    return isinstance(value, (Tensor, numpy.ndarray))


def _branch(value: Tensor | complex, like: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value
    # Stored by declops, which refuses a value that the dtype cannot hold. `skip` needs no wait.
    first = like.new_zeros((), dtype=torch.int64)
    stored: Tensor = ops.pull_rows(like.new_zeros(0), first, index_mode="skip", fill=number(value))
    return stored


def branches(condition: Tensor, a: Tensor | complex, b: Tensor | complex) -> tuple[Tensor, Tensor]:
    """A number takes the other branch's dtype."""
    like = a if isinstance(a, Tensor) else b
    if not isinstance(like, Tensor):
        dtype = (torch.as_tensor(a)[None] * torch.as_tensor(b)[None]).dtype
        like = condition.new_empty(0, dtype=dtype)
    return _branch(a, like), _branch(b, like)
