"""The ops that read by index."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..case import Case, Form, Forms, count_distinct, flat_keys, size_of
from ..checks import equals, equals_loop

TRUSTED = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def _take(xp: Any, out: Any, x: Any, index: Any, axis: int) -> Any:
    # NumPy's default mode writes to a buffer first, and CuPy has no modes.
    options = {"mode": "clip"} if xp.__name__ == "numpy" else {}
    return xp.take(x, index, axis, out=out, **options)


def _rows_read(x: Tensor, keys: Tensor, rows: int) -> int:
    return count_distinct(keys, rows) * (x.nbytes // rows)


def pull_rows(x: Tensor, index: Tensor, axis: int = 0) -> Case:
    expected = x.index_select(axis, index)
    before = (slice(None),) * axis
    return Case(
        inputs=(x, index),
        out=torch.empty_like(expected),
        least_bytes=size_of(index, expected) + _rows_read(x, index, x.shape[axis]),
        check=equals(expected),
        ours=lambda lib, check, out, x, i: lib.pull_rows(x, i, axis=axis, out=out, check=check),
        eager={
            "index_select": lambda out, x, i: torch.index_select(x, axis, i, out=out),
            "x[index]": lambda _, x, i: x[(*before, i)],
        },
        compiled=lambda _, x, i: x.index_select(axis, i),
        arrays=lambda xp: {"take": lambda out, x, i: _take(xp, out, x, i, axis)},
        jax=lambda _: {"at.get": lambda _, x, i: x.at[(*before, i)].get(**TRUSTED)},
    )


def gather(x: Tensor, index: Tensor, axis: int = 0, *, allocate: bool = False) -> Case:
    """With `allocate`, the plain call that makes its own result."""
    expected = x.gather(axis, index)

    def arrays(xp: Any) -> Forms:
        if x.ndim == 1:
            return {"take": lambda out, x, i: _take(xp, out, x, i, 0)}
        return {"take_along_axis": lambda _, x, i: xp.take_along_axis(x, i, axis)}

    keys = flat_keys(index, x.shape, axis)
    return Case(
        inputs=(x, index),
        out=torch.empty_like(expected),
        least_bytes=size_of(index, expected) + _rows_read(x, keys, x.numel()),
        check=equals(expected),
        ours=(lambda lib, check, _, x, i: lib.gather(x, i, axis=axis, check=check))
        if allocate
        else (lambda lib, check, out, x, i: lib.gather(x, i, axis=axis, out=out, check=check)),
        eager={
            "gather": (lambda _, x, i: torch.gather(x, axis, i))
            if allocate
            else (lambda out, x, i: torch.gather(x, axis, i, out=out))
        },
        compiled=lambda _, x, i: x.gather(axis, i),
        arrays=arrays,
        jax=lambda jax: {
            "take_along_axis": lambda _, x, i: jax.numpy.take_along_axis(
                x, i, axis, mode="promise_in_bounds"
            )
        },
    )


def gather_expanded(x: Tensor, index: Tensor) -> Case:
    """Rows index[b] of each x[b], asked for as a gather whose index has a stride of 0."""
    batches, rows, width = x.shape
    batch = torch.arange(batches, device=x.device)[:, None]
    expanded = index[:, :, None].expand(-1, -1, width)
    expected = x[batch, index]
    return Case(
        inputs=(x, index, batch),
        out=torch.empty_like(expected),
        least_bytes=size_of(index, expected) + _rows_read(x, batch * rows + index, batches * rows),
        check=equals(expected),
        ours=lambda lib, check, out, x, *_: lib.gather(x, expanded, axis=1, out=out, check=check),
        eager={
            "gather": lambda out, x, *_: torch.gather(x, 1, expanded, out=out),
            "x[batch, index]": lambda _, x, i, b: x[b, i],
        },
        compiled=lambda _, x, i, b: x.gather(1, i[:, :, None].expand(-1, -1, width)),
        arrays=lambda _: {"x[batch, index]": lambda _, x, i, b: x[b, i]},
        jax=lambda jax: {
            "vmap": lambda _, x, i, b: jax.vmap(lambda x, i: x.at[i].get(**TRUSTED))(x, i)
        },
    )


def gather_nd(x: Tensor, pairs: Tensor) -> Case:
    def pick(_: Any, x: Any, i: Any) -> Any:
        return x[i[:, 0], i[:, 1]]

    def keys(i: Any) -> Any:
        return i[:, 0] * x.shape[1] + i[:, 1]

    expected = pick(None, x, pairs)
    flat = (x.shape[0] * x.shape[1], *x.shape[2:])
    return Case(
        inputs=(x, pairs),
        out=torch.empty_like(expected),
        least_bytes=size_of(pairs, expected) + _rows_read(x, keys(pairs), flat[0]),
        check=equals(expected),
        ours=lambda lib, check, out, x, i: lib.gather_nd(x, i, out=out, check=check),
        eager={
            "x[i, j]": pick,
            "index_select": lambda out, x, i: torch.index_select(x.view(flat), 0, keys(i), out=out),
        },
        compiled=pick,
        arrays=lambda xp: {
            "x[i, j]": pick,
            "take": lambda out, x, i: _take(xp, out, x.reshape(flat), keys(i), 0),
        },
        jax=lambda _: {"at.get": lambda _, x, i: x.at[i[:, 0], i[:, 1]].get(**TRUSTED)},
    )


def pool_rows(x: Tensor, index: Tensor, lengths: Tensor, weights: Tensor | None = None) -> Case:
    """Sums of bags of rows. Peers that want each index's bag are handed it ready-made."""
    offsets = functional.pad(lengths.cumsum(0), (1, 0))
    bag_of = torch.repeat_interleave(lengths)
    zeros = x.new_zeros(len(lengths), x.shape[1])
    weighted = () if weights is None else (weights,)

    def scaled(rows: Any, w: Any) -> Any:
        return rows * w[0][:, None] if w else rows

    def embedding_bag(_: Any, x: Tensor, i: Tensor, o: Tensor, _bag: Tensor, *w: Tensor) -> Tensor:
        return functional.embedding_bag(
            i, x, o, mode="sum", per_sample_weights=w[0] if w else None, include_last_offset=True
        )

    def unfused(out: Tensor, x: Tensor, i: Tensor, _o: Tensor, bag: Tensor, *w: Tensor) -> Tensor:
        return out.zero_().index_add_(0, bag, scaled(x.index_select(0, i), w))

    def arrays(xp: Any) -> Forms:
        def add_at(out: Any, x: Any, i: Any, _o: Any, bag: Any, *w: Any) -> Any:
            out.fill(0)
            xp.add.at(out, bag, scaled(x.take(i, 0), w))
            return out

        return {"take, add.at": add_at}

    def segment_sum(jax: Any) -> Forms:
        return {
            "segment_sum": lambda _, x, i, o, bag, *w: jax.ops.segment_sum(
                scaled(x.at[i].get(**TRUSTED), w), bag, len(lengths), indices_are_sorted=True
            )
        }

    def sparse() -> Forms:
        def product(dtype: torch.dtype) -> Form:
            assert weights is not None
            # A bag may name a row twice, and in any order, which the product allows.
            matrix = torch.sparse_csr_tensor(
                offsets.to(dtype),
                index.to(dtype),
                weights,
                (len(lengths), len(x)),
                check_invariants=False,
            )
            return lambda _, x, *rest: matrix @ x

        return {"i64 indices": product(torch.int64), "i32 indices": product(torch.int32)}

    wide = torch.promote_types(x.dtype, torch.float32)
    terms = scaled(x[index].to(wide), [w.to(wide) for w in weighted])
    return Case(
        inputs=(x, index, offsets, bag_of, *weighted),
        out=torch.empty_like(zeros),
        least_bytes=size_of(index, offsets, zeros, *weighted) + _rows_read(x, index, len(x)),
        check=equals_loop(zeros, bag_of, terms, "add"),
        ours=lambda lib, check, out, x, i, o, _, *w: lib.pool_rows(
            x, i, o, *w, out=out, check=check
        ),
        eager={"embedding_bag": embedding_bag, "gather, index_add_": unfused},
        compiled=unfused,
        arrays=arrays,
        jax=segment_sum,
        sparse=sparse if weighted and x.dtype == torch.float32 else None,
        only_moves=False,
    )


def group_index(index: Tensor, size: int) -> Case:
    bounds = torch.arange(size + 1, device=index.device)

    def by_count(_: Any, i: Tensor, _bounds: Tensor) -> tuple[Tensor, Tensor]:
        counts = torch.bincount(i, minlength=size)
        return i.argsort(stable=True), functional.pad(counts.cumsum(0), (1, 0))

    def by_search(_: Any, i: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor]:
        keys, order = i.sort(stable=True)
        return order, torch.searchsorted(keys, bounds)

    def arrays(xp: Any) -> Forms:
        def argsort(_: Any, i: Any, bounds: Any) -> Any:
            order = xp.argsort(i, kind="stable")
            return order, xp.searchsorted(i[order], bounds)

        return {"argsort, searchsorted": argsort}

    def jax_forms(jax: Any) -> Forms:
        jnp = jax.numpy
        return {
            "argsort, bincount": lambda _, i, b: (
                jnp.argsort(i, stable=True),
                jnp.bincount(i + 1, length=size + 1).cumsum(),
            )
        }

    expected = by_count(None, index, bounds)
    return Case(
        inputs=(index, bounds),
        out=[torch.empty_like(tensor) for tensor in expected],
        least_bytes=size_of(index, *expected),
        check=equals(expected),
        ours=lambda lib, check, out, i, _: lib.group_index(i, size=size, out=out, check=check),
        eager={"argsort, bincount": by_count, "sort, searchsorted": by_search},
        compiled=by_search,
        arrays=arrays,
        jax=jax_forms,
    )
