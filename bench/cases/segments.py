"""The ops on segments of rows, which are given their grouping, and the dot products of rows."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..case import Case, Forms, no_forms, size_of
from ..checks import equals, equals_loop, is_near


def _grouping(ids: Tensor, size: int) -> tuple[Tensor, Tensor]:
    offsets = functional.pad(torch.bincount(ids, minlength=size).cumsum(0), (1, 0))
    return offsets, ids.argsort(stable=True)


def _maxima(x: Tensor, ids: Tensor, size: int) -> Tensor:
    zeros = x.new_zeros(size, x.shape[1])
    return zeros.scatter_reduce_(0, ids[:, None].expand_as(x), x, "amax", include_self=False)


def segment_reduce(x: Tensor, sorted_ids: Tensor, size: int, reduce: str) -> Case:
    offsets, _ = _grouping(sorted_ids, size)
    zeros = x.new_zeros(size, x.shape[1])
    maxima = _maxima(x, sorted_ids, size)
    is_empty = (offsets.diff() == 0)[:, None]

    def check_maxima(result: Tensor, ordered: bool) -> None:
        # PyTorch leaves -inf in an empty segment.
        equals(maxima)(result if ordered else result.masked_fill(is_empty, 0), ordered)

    name = "sum" if reduce == "add" else reduce
    return Case(
        inputs=(x, offsets),
        out=torch.empty_like(zeros),
        least_bytes=size_of(x, offsets, zeros),
        check=equals_loop(zeros, sorted_ids, x, "add") if reduce == "add" else check_maxima,
        ours=lambda lib, check, out, x, o: lib.segment_reduce(
            x, o, reduce=reduce, out=out, check=check
        ),
        eager={
            "segment_reduce": lambda _, x, o: torch.segment_reduce(x, name, offsets=o, unsafe=True)
        },
        compiled=None,
        arrays=no_forms,
        jax=no_forms,
    )


def segment_arg(x: Tensor, sorted_ids: Tensor, size: int) -> Case:
    offsets, _ = _grouping(sorted_ids, size)

    def by_scatters(_: Any, x: Tensor, _offsets: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        values = _maxima(x, ids, size)
        rows = torch.where(x == values[ids], torch.arange(len(x), device=x.device)[:, None], len(x))
        first = rows.new_full(values.shape, -1)
        index = ids[:, None].expand_as(x)
        return values, first.scatter_reduce_(0, index, rows, "amin", include_self=False)

    expected = by_scatters(None, x, offsets, sorted_ids)
    return Case(
        inputs=(x, offsets, sorted_ids),
        out=[torch.empty_like(each) for each in expected],
        least_bytes=size_of(x, offsets, *expected),
        check=equals(expected),
        ours=lambda lib, check, out, x, o, _: lib.segment_arg(x, o, out=out, check=check),
        eager={"amax, amin": by_scatters},
        compiled=by_scatters,
        arrays=no_forms,
        jax=no_forms,
    )


def segment_softmax(x: Tensor, ids: Tensor, size: int, *, grouped: bool) -> Case:
    def by_scatters(_: Any, x: Tensor, ids: Tensor, *_grouping: Tensor) -> Tensor:
        weights = (x - _maxima(x, ids, size).index_select(0, ids)).exp()
        sums = x.new_zeros(size, x.shape[1]).scatter_add_(0, ids[:, None].expand_as(x), weights)
        return weights / sums.index_select(0, ids)

    inputs = (x, ids, *(_grouping(ids, size) if grouped else ()))
    return Case(
        inputs=inputs,
        out=torch.empty_like(x),
        least_bytes=size_of(x, *inputs),
        check=is_near(by_scatters(None, x.double(), ids).to(x.dtype), 0),
        ours=lambda lib, check, out, *given: lib.segment_softmax(
            *given, size=size, out=out, check=check
        ),
        eager={"amax, exp, add": by_scatters},
        compiled=by_scatters,
        arrays=no_forms,
        jax=no_forms,
    )


def dot_rows(a: Tensor, sorted_ids: Tensor, b: Tensor, b_index: Tensor) -> Case:
    def unfused(_: Any, a: Tensor, i: Tensor, b: Tensor, j: Tensor) -> Tensor:
        return (a.index_select(0, i) * b.index_select(0, j)).sum(-1)

    def sparse() -> Forms:
        offsets, _ = _grouping(sorted_ids, len(a))
        pattern = torch.sparse_csr_tensor(
            offsets, b_index, a.new_zeros(len(b_index)), (len(a), len(b)), check_invariants=False
        )
        return {
            "sampled_addmm": lambda _, a, i, b, j: torch.sparse.sampled_addmm(
                pattern, a, b.T, beta=0
            ).values()
        }

    expected = unfused(None, a, sorted_ids, b, b_index)
    return Case(
        inputs=(a, sorted_ids, b, b_index),
        out=torch.empty_like(expected),
        least_bytes=size_of(a, sorted_ids, b, b_index, expected),
        check=is_near(expected, math.sqrt(a.shape[1])),
        ours=lambda lib, check, out, *given: lib.dot_rows(*given, out=out, check=check),
        eager={"gather, multiply, sum": unfused},
        compiled=unfused,
        arrays=no_forms,
        jax=no_forms,
        sparse=sparse,
    )
