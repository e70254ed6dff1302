"""Turns the arguments of a function into those of its operator, in ways that Dynamo can trace."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from .._arguments import refuse_index
from .._columns import SEQUENCES, column_array, is_column, list_array
from .._signatures import REDUCE_SYNONYMS
from .._tensors import Column
from .._updates import shape_of_updates
from ._library import ops
from ._shapes import DTYPES

Values = Tensor | Column | Sequence[Any]
Index = Values | int
Ints = Sequence[int] | int

_NARROW_INTEGERS = (torch.int8, torch.int16, torch.uint8, torch.uint16, torch.uint32)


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


def with_own_names(attributes: Mapping[str, Any]) -> Mapping[str, Any]:
    """So that a derivative meets each reduction under one name."""
    name = REDUCE_SYNONYMS.get(attributes.get("reduce", ""))
    return {**attributes, "reduce": name} if name else attributes


def _from_numpy(array: Any, like: Tensor | None) -> Tensor:
    """A copy, since PyTorch has no tensor that is read-only or has a negative stride."""
    made = torch.from_numpy(array.copy())
    return made if like is None else made.to(like.device)


def tensor(value: Any, role: str, like: Tensor | None = None) -> Any:
    """A list, a column or a NumPy array as a tensor beside `like`. Anything else as it is."""
    if value is None or isinstance(value, Tensor) or _is_number(value):
        return value
    if isinstance(value, SEQUENCES):
        return _from_numpy(list_array(value, role), like)
    if type(value) is numpy.ndarray:
        return _from_numpy(value, like)
    if is_column(value):
        return _from_numpy(column_array(value, role, is_index=False), like)
    return value


def _is_number(value: object) -> bool:
    if isinstance(value, numpy.ndarray):
        return value.ndim == 0
    return isinstance(value, (int, float, complex, numpy.generic, torch.SymInt, torch.SymFloat))


def roomy(index: Tensor) -> Tensor:
    """For arithmetic, which would wrap in a narrow dtype, and which the unsigned ones mostly lack.

    A u64 that is too large stays so. Floats and bools keep their dtype, for the op to refuse.
    """
    if index.dtype == torch.uint64:
        saturated: Tensor = ops.cast(index, dtype="i64", saturate=True)
        return saturated
    return index.long() if index.dtype in _NARROW_INTEGERS else index


def _index(index: Any, like: Tensor | None) -> Tensor:
    if isinstance(index, Tensor):
        return index
    if isinstance(index, numpy.ndarray):
        index = _from_numpy(index, like)
    elif isinstance(index, (*SEQUENCES, int, numpy.generic, torch.SymInt)):
        index = torch.tensor(index, device=None if like is None else like.device)
    elif is_column(index):
        index = _from_numpy(column_array(index, "index", is_index=True), like)
    else:
        raise TypeError(f"index must be a tensor, not {type(index)!r}")
    made: Tensor = index.long() if index.numel() == 0 else index
    return made


def indices(like: Any, *given: Any) -> Sequence[Any]:
    for index in given:
        if index is not None and not isinstance(index, Tensor):
            return [None if each is None else _index(each, like) for each in given]
    return given


def zipped(like: Any, index: Index) -> Index:
    """One array for each axis, as in x[i, j], as an index whose last axis holds tuples."""
    if not isinstance(index, tuple) or not any(map(_is_array, index)):
        return index
    parts = [roomy(_index(part, like)).to(like.device) for part in index]
    if any(part.dtype not in (torch.int32, torch.int64) for part in parts):
        raise refuse_index("index", is_mask=any(part.dtype == torch.bool for part in parts))
    shape = torch.broadcast_shapes(*(part.shape for part in parts))  # type: ignore[no-untyped-call]
    return torch.stack([part.long().expand(shape) for part in parts], -1)


def _is_array(value: object) -> bool:
    if isinstance(value, (*SEQUENCES, int)):
        return False
    return isinstance(value, (Tensor, numpy.ndarray)) or is_column(value)


def _branch(value: Tensor | complex, like: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value
    # Stored by declops, which refuses a value that the dtype cannot hold. `skip` needs no wait.
    first = like.new_zeros((), dtype=torch.int64)
    stored: Tensor = ops.pull_rows(like.new_zeros(0), first, index_mode="skip", fill=number(value))
    return stored


def updates(op: str, dest: Any, index: Any, src: Any, axis: Any = None, along: Any = None) -> Any:
    """One value for every update is expanded, which costs nothing, and sums its gradient."""
    src = _branch(src, dest) if _is_number(src) else tensor(src, f"{op}: src", dest)
    if not isinstance(src, Tensor) or src.ndim > 0:
        return src
    return src.expand(shape_of_updates(op, dest.shape, index.shape, number(axis), numbers(along)))


def branches(condition: Any, a: Any, b: Any) -> tuple[Tensor, Tensor]:
    """A number takes the other branch's dtype."""
    like = a if isinstance(a, Tensor) else b
    if not isinstance(like, Tensor):
        dtype = (torch.as_tensor(a)[None] * torch.as_tensor(b)[None]).dtype
        like = condition.new_empty(0, dtype=dtype)
    return _branch(a, like), _branch(b, like)
