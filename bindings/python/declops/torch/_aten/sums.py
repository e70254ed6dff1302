"""The ops that sum by key without an index argument: bins, segments and sparse tensors."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import declops

from ..._torch_private.eager import sparse_parts
from .._reductions import widened
from .._settings import Check
from . import writes
from .calls import INDEX_DTYPES, call, combine, require, require_index

_BIN_DTYPES = (*INDEX_DTYPES, torch.int16, torch.int8, torch.uint8)
_OF_NO_TERMS = {"add": 0.0, "mean": math.nan, "min": math.inf, "max": -math.inf}


def bincount(check: Check, x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    require(weights is not None, "it only counts", could_vary=False)
    assert weights is not None
    require_index(x, _BIN_DTYPES)
    require(x.ndim == 1 and x.shape == weights.shape and minlength >= 0, "its shapes differ")
    lowest, highest = torch.stack(x.aminmax()).tolist()
    require(lowest >= 0 and not weights.is_complex(), "a bin is negative, or a weight complex")
    terms = weights.data if weights.dtype == torch.float32 else weights.data.double()
    bins = terms.new_zeros(max(highest + 1, minlength))
    combine(declops.push_rows, bins, x, terms, "add", check)
    return bins


def segment_reduce(
    check: Check,
    data: Tensor,
    reduce: str,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Any = None,
) -> Tensor:
    ours, bounds = writes.REDUCTIONS.get(reduce), lengths if offsets is None else offsets
    # PyTorch's own kernel has no atomics.
    is_plain = indices is None and data.ndim and axis in (0, -data.ndim) and data.numel()
    require(is_plain and data.is_floating_point(), "it is batched or empty", could_vary=False)
    require(ours in _OF_NO_TERMS, "declops has no such reduction of segments", could_vary=False)
    require(bounds is not None and bounds.ndim == 1, "it is batched", could_vary=False)
    assert bounds is not None
    assert ours is not None
    require_index(bounds)
    if offsets is None:
        offsets = functional.pad(bounds.cumsum(0), (1, 0))
        is_whole = unsafe or ((bounds.min() >= 0) & (offsets[-1] == len(data))).item()
        require(is_whole, "its lengths do not make up the data", could_vary=False)
    terms = data.data if initial is None else widened(data.data)
    out: Tensor = call(declops.segment_reduce, terms, offsets, reduce=ours, check=check)
    if initial is None and ours == "add":
        return out
    counts = offsets.diff().view(-1, *[1] * (data.ndim - 1))
    if initial is None:
        return out.masked_fill_(counts == 0, _OF_NO_TERMS[ours])
    if ours in ("min", "max"):
        out = out.clamp(max=initial) if ours == "min" else out.clamp(min=initial)
    else:
        out += initial / counts.to(out.dtype) if ours == "mean" else initial
    return out.masked_fill_(counts == 0, initial).to(data.dtype)


def _flat_keys(shape: Sequence[int], coordinates: Tensor) -> Tensor:
    keys, *later = coordinates.unbind()
    for extent, each in zip(shape[1:], later, strict=False):
        keys = keys * extent + each
    return keys


def add_sparse(check: Check, dense: Tensor, sparse: Tensor, alpha: Any = 1, *, out: Tensor) -> Any:
    """How an optimizer applies a sparse gradient, and what `to_dense` calls."""
    is_mixed = dense.layout == out.layout == torch.strided and sparse.is_sparse
    require(is_mixed, "it adds nothing to a dense tensor", could_vary=False)
    (coordinates, values), shape, dtype = sparse_parts(sparse), dense.shape, out.dtype
    require_index(coordinates)
    require(dtype.is_floating_point or dtype.is_complex, "it adds integers", could_vary=False)
    require(shape == sparse.shape, "its shapes differ")
    if out is not dense or values.dtype != dtype:
        fits = (
            dtype == torch.promote_types(dense.dtype, values.dtype) and out.device == dense.device
        )
        require(fits and (out.shape == shape or not out.numel()), "its out differs")
        values = values.to(dtype)
    if out is not dense:
        out.resize_(shape).copy_(dense)
    keys, axes = _flat_keys(shape, coordinates), coordinates.shape[0]
    # The keys number the sub-tensors that the values fill, in any layout.
    rows = {"axis": 0} if axes == 1 else {"along": tuple(range(axes, len(shape)))}
    writes.add_rows(check, out, keys, values, alpha, **rows)
    return out


def coalesce(check: Check, sparse: Tensor) -> Tensor:
    coordinates, values = sparse_parts(sparse)
    require_index(coordinates)
    keys, slots = torch.unique(_flat_keys(sparse.shape, coordinates), return_inverse=True)
    sums = values.new_zeros(len(keys), *values.shape[1:])
    combine(declops.push_rows, sums, slots, values, "add", check)
    distinct = coordinates.new_empty(len(coordinates), len(keys))
    combine(declops.push_rows, distinct, slots, coordinates, "none", check, axis=1)
    return torch.sparse_coo_tensor(
        distinct, sums, sparse.shape, is_coalesced=True, check_invariants=False
    )
