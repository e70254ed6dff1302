"""The ops on segments of rows, which are given their grouping, and the dot products of rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..case import Case, Forms, no_forms, size_of
from ..checks import equals, equals_loop, is_near

# A reference takes this many edges at a time, so that it makes no row of features for them all.
EDGES_AT_ONCE = 1 << 16


def _grouping(ids: Tensor, size: int) -> tuple[Tensor, Tensor]:
    offsets = functional.pad(torch.bincount(ids, minlength=size).cumsum(0), (1, 0))
    return offsets, ids.argsort(stable=True)


def _maxima(x: Tensor, ids: Tensor, size: int) -> Tensor:
    zeros = x.new_zeros(size, x.shape[1])
    return zeros.scatter_reduce_(0, ids[:, None].expand_as(x), x, "amax", include_self=False)


def _in_parts(*lists: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(torch.split(each, EDGES_AT_ONCE) for each in lists), strict=True)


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

    def groupies(module: Any) -> Forms:
        def argmax(ids: Any, x: Any, **axis: int) -> Any:
            return module.aggregate(ids, x, "argmax", size=size, fill_value=-1, **axis)

        if x.shape[1] == 1:
            return {"argmax": lambda _, x, _o, ids: argmax(ids, x[:, 0])}
        return {
            "argmax on axis 0": lambda _, x, _o, ids: argmax(ids, x, axis=0),
            "argmax by columns": lambda _, x, _o, ids: np.stack([argmax(ids, c) for c in x.T], 1),
        }

    def check(result: Any, ordered: bool) -> None:
        # numpy_groupies gives the rows alone.
        equals(expected[1] if isinstance(result, np.ndarray) else expected)(result, ordered)

    expected = by_scatters(None, x, offsets, sorted_ids)
    return Case(
        inputs=(x, offsets, sorted_ids),
        out=[torch.empty_like(each) for each in expected],
        least_bytes=size_of(x, offsets, *expected),
        check=check,
        ours=lambda lib, check, out, x, o, _: lib.segment_arg(x, o, out=out, check=check),
        eager={"amax, amin": by_scatters},
        compiled=by_scatters,
        arrays=no_forms,
        jax=no_forms,
        groupies=groupies,
        max_alone=segment_reduce(x, sorted_ids, size, "max"),
    )


def arg_of_neighbours(x: Tensor, sources: Tensor, sorted_targets: Tensor) -> Case:
    offsets, _ = _grouping(sorted_targets, len(x))
    is_empty = (offsets.diff() == 0)[:, None]

    def embedding_bag(_: Any, x: Tensor, o: Tensor, i: Tensor) -> tuple[Tensor, Tensor]:
        largest = 2
        values, *_, rows = torch.embedding_bag(x, i, o, False, largest, False, None, True)
        return values, rows

    def settled(values: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        return values, rows.masked_fill(is_empty, -1)

    expected = settled(*embedding_bag(None, x, offsets, sources))
    alone = Case(
        inputs=(x, offsets, sources),
        out=torch.empty_like(x),
        least_bytes=size_of(x, offsets, sources, x),
        check=equals(expected[0]),
        ours=lambda lib, check, out, *given: lib.segment_reduce(
            *given, reduce="max", out=out, check=check
        ),
        eager={},
        compiled=None,
        arrays=no_forms,
        jax=no_forms,
    )
    return replace(
        alone,
        out=[torch.empty_like(each) for each in expected],
        least_bytes=alone.least_bytes + size_of(expected[1]),
        check=lambda got, ordered: equals(expected)(got if ordered else settled(*got), ordered),
        ours=lambda lib, check, out, *given: lib.segment_arg(*given, out=out, check=check),
        eager={"embedding_bag": embedding_bag},
        max_alone=alone,
    )


def sum_of_neighbours(x: Tensor, sources: Tensor, sorted_targets: Tensor, weights: Tensor) -> Case:
    """There is a weight for each edge, and for each head if x has those."""
    offsets, _ = _grouping(sorted_targets, len(x))

    def add_to(out: Tensor, x: Tensor, i: Tensor, targets: Tensor, w: Tensor) -> Tensor:
        return out.index_add_(0, targets, x.index_select(0, i) * w[..., None])

    def sparse() -> Forms:
        heads = x.view(len(x), -1, x.shape[-1]).unbind(1)
        matrices = [
            torch.sparse_csr_tensor(
                offsets, sources, w.contiguous(), (len(x), len(x)), check_invariants=False
            )
            for w in weights.view(len(weights), -1).unbind(1)
        ]

        def products(*_: Any) -> Tensor:
            sums = [matrix @ head for matrix, head in zip(matrices, heads, strict=True)]
            return torch.stack(sums, 1) if len(sums) > 1 else sums[0]

        return {"a product a head": products}

    expected = torch.zeros_like(x, dtype=torch.float64)
    for part in _in_parts(sources, sorted_targets, weights.double()):
        add_to(expected, x, *part)
    return Case(
        inputs=(x, offsets, sources, sorted_targets, weights),
        out=torch.empty_like(x),
        least_bytes=size_of(x, offsets, sources, weights, x),
        check=is_near(expected.to(x.dtype), math.sqrt(int(offsets.diff().max()))),
        ours=lambda lib, check, out, x, o, i, _, w: lib.pool_rows(x, i, o, w, out=out, check=check),
        eager={},
        compiled=lambda _, x, _o, *edges: add_to(torch.zeros_like(x), x, *edges),
        arrays=no_forms,
        jax=no_forms,
        sparse=sparse,
    )


def segment_softmax(x: Tensor, ids: Tensor, size: int, *, grouped: bool) -> Case:
    def by_scatters(_: Any, x: Tensor, ids: Tensor, *_grouping: Tensor) -> Tensor:
        weights = (x - _maxima(x, ids, size).index_select(0, ids)).exp()
        sums = x.new_zeros(size, x.shape[1]).scatter_add_(0, ids[:, None].expand_as(x), weights)
        return weights / sums.index_select(0, ids)

    def pyg(utils: Any) -> Forms:
        forms: dict[str, Callable[..., Any]] = {
            "softmax": lambda _, x, ids, *_grouping: utils.softmax(x, ids, num_nodes=size)
        }
        if grouped and bool((ids.diff() >= 0).all()):
            forms["softmax by ptr"] = lambda _, x, _ids, o, _order: utils.softmax(x, ptr=o)
        return forms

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
        compiled=None,
        arrays=no_forms,
        jax=no_forms,
        pyg=pyg,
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

    expected = torch.cat([unfused(None, a, i, b, j) for i, j in _in_parts(sorted_ids, b_index)])
    return Case(
        inputs=(a, sorted_ids, b, b_index),
        out=torch.empty_like(expected),
        least_bytes=size_of(a, sorted_ids, b, b_index, expected),
        check=is_near(expected, math.sqrt(a.shape[-1])),
        ours=lambda lib, check, out, *given: lib.dot_rows(*given, out=out, check=check),
        eager={"gather, multiply, sum": unfused},
        compiled=unfused,
        arrays=no_forms,
        jax=no_forms,
        sparse=sparse,
    )
