"""The ops that write by index, all in place."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..case import Case, Form, Forms, Reduce, along, count_distinct, flat_keys, size_of
from ..checks import equals, equals_loop
from .reads import TRUSTED


def _in_place(
    dest: Tensor,
    index: Tensor,
    src: Tensor,
    *,
    keys: Tensor,
    reduce: Reduce,
    ours: Callable[[bool], Form],
    eager: Forms,
    arrays: Callable[[Any], Forms],
    jax: Callable[[Any], Forms],
) -> Case:
    """`keys` gives each row of src, seen as a matrix, its row of dest."""
    rows = src.reshape(len(keys), -1)
    table = dest.view(-1, rows.shape[1])
    touched = count_distinct(keys, len(table)) * table[0].nbytes
    return Case(
        inputs=(index, src),
        out=dest.clone(),
        initial=dest,
        least_bytes=size_of(index, src) + touched * (1 if reduce == "none" else 2),
        check=equals_loop(table, keys, rows, reduce),
        ours=ours(False),
        relaxed=ours(True),
        eager=eager,
        compiled=next(iter(eager.values())),
        arrays=arrays,
        jax=jax,
        only_moves=reduce == "none",
    )


def _torch_scatter(dest: Tensor, axis: int, index: Tensor, src: Tensor, reduce: Reduce) -> Tensor:
    if reduce == "none":
        return dest.scatter_(axis, index, src)
    if reduce == "add":
        return dest.scatter_add_(axis, index, src)
    return dest.scatter_reduce_(axis, index, src, "amax")


def _array_update(xp: Any, dest: Any, where: Any, src: Any, reduce: Reduce) -> Any:
    if reduce == "none":
        dest[where] = src
    else:
        (xp.add if reduce == "add" else xp.maximum).at(dest, where, src)
    return dest


def _jax_update(dest: Any, where: Any, src: Any, reduce: Reduce, unique: bool = False) -> Any:
    update = getattr(dest.at[where], "set" if reduce == "none" else reduce)
    return update(src, unique_indices=unique, **TRUSTED)


def scatter(
    dest: Tensor, index: Tensor, src: Tensor, axis: int = 0, reduce: Reduce = "none"
) -> Case:
    """On a vector, or on a matrix with a lane of the index for each of its own."""
    keys = flat_keys(index, dest.shape, axis)
    unique = count_distinct(keys, dest.numel()) == len(keys)

    def arrays(xp: Any) -> Forms:
        # Both libraries are quickest on one flat index.
        def flat(d: Any, i: Any, s: Any) -> Any:
            if d.ndim == 2:
                lane = along(xp.arange(d.shape[1 - axis]), 1 - axis, 2)
                i = lane * d.shape[1] + i if axis == 1 else i * d.shape[1] + lane
            return _array_update(xp, d.reshape(-1), i.reshape(-1), s.reshape(-1), reduce)

        return {"flat index": flat}

    def jax_forms(jax: Any) -> Forms:
        def lane(d: Any, i: Any, s: Any) -> Any:
            return _jax_update(d, i, s, reduce, unique)

        return {"at": lane if dest.ndim == 1 else jax.vmap(lane, 1 - axis, 1 - axis)}

    return _in_place(
        dest,
        index,
        src,
        keys=keys,
        reduce=reduce,
        ours=lambda relaxed: (
            lambda lib, check, d, i, s: lib.scatter(
                d, i, s, axis=axis, reduce=reduce, relaxed=relaxed, out=d, check=check
            )
        ),
        eager={"scatter_": lambda d, i, s: _torch_scatter(d, axis, i, s, reduce)},
        arrays=arrays,
        jax=jax_forms,
    )


def _row_forms(reduce: Reduce) -> Forms:
    def indexed(d: Tensor, i: Tensor, s: Tensor) -> Tensor:
        return d.index_copy_(0, i, s) if reduce == "none" else d.index_add_(0, i, s)

    def expanded(d: Tensor, i: Tensor, s: Tensor) -> Tensor:
        return _torch_scatter(d, 0, i[:, None].expand_as(s), s, reduce)

    if reduce == "max":
        return {"scatter_": expanded}
    return {"index_copy_" if reduce == "none" else "index_add_": indexed, "scatter_": expanded}


def push_rows(dest: Tensor, index: Tensor, src: Tensor, reduce: Reduce = "none") -> Case:
    unique = count_distinct(index, len(dest)) == len(index)
    return _in_place(
        dest,
        index,
        src,
        keys=index,
        reduce=reduce,
        ours=lambda relaxed: (
            lambda lib, check, d, i, s: lib.push_rows(
                d, i, s, reduce=reduce, relaxed=relaxed, out=d, check=check
            )
        ),
        eager=_row_forms(reduce),
        arrays=lambda xp: {"at": lambda d, i, s: _array_update(xp, d, i, s, reduce)},
        jax=lambda _: {"at": lambda d, i, s: _jax_update(d, i, s, reduce, unique)},
    )


def scatter_expanded(dest: Tensor, index: Tensor, src: Tensor, reduce: Reduce) -> Case:
    """A push of rows, asked for as a scatter whose index has a stride of 0."""
    expanded = index[:, None].expand_as(src)

    def ours(relaxed: bool) -> Form:
        return lambda lib, check, d, _, s: lib.scatter(
            d, expanded, s, reduce=reduce, relaxed=relaxed, out=d, check=check
        )

    return replace(push_rows(dest, index, src, reduce), ours=ours(False), relaxed=ours(True))


def scatter_nd(dest: Tensor, pairs: Tensor, src: Tensor, reduce: Reduce) -> Case:
    def keys(i: Any) -> Any:
        return i[:, 0] * dest.shape[1] + i[:, 1]

    def flattened(form: Form) -> Form:
        return lambda d, i, s: form(d.flatten(0, 1), keys(i), s)

    def index_put(d: Tensor, i: Tensor, s: Tensor) -> Tensor:
        return d.index_put_((i[:, 0], i[:, 1]), s, accumulate=reduce == "add")

    flat_forms = {name: flattened(form) for name, form in _row_forms(reduce).items()}
    return _in_place(
        dest,
        pairs,
        src,
        keys=keys(pairs),
        reduce=reduce,
        ours=lambda relaxed: (
            lambda lib, check, d, i, s: lib.scatter_nd(
                d, i, s, reduce=reduce, relaxed=relaxed, out=d, check=check
            )
        ),
        eager={"index_put_": index_put, **flat_forms},
        arrays=lambda xp: {
            "at": lambda d, i, s: _array_update(xp, d, (i[:, 0], i[:, 1]), s, reduce)
        },
        jax=lambda _: {"at": lambda d, i, s: _jax_update(d, (i[:, 0], i[:, 1]), s, reduce)},
    )


def scatter_fill(dest: Tensor, index: Tensor) -> Case:
    """Masks the given columns of each row, which are distinct."""
    value = -math.inf

    def ours(relaxed: bool) -> Form:
        return lambda lib, check, d, i: lib.scatter_fill(
            d, i, value, axis=1, relaxed=relaxed, out=d, check=check
        )

    def fill(d: Tensor, i: Tensor) -> Tensor:
        return d.scatter_(1, i, value)

    return Case(
        inputs=(index,),
        out=dest.clone(),
        initial=dest,
        least_bytes=index.nbytes + index.numel() * dest.element_size(),
        check=equals(torch.scatter(dest, 1, index, value)),
        ours=ours(False),
        relaxed=ours(True),
        eager={"scatter_": fill},
        compiled=fill,
        arrays=lambda xp: {
            "at": lambda d, i: _array_update(xp, d, (xp.arange(len(d))[:, None], i), value, "none")
        },
        jax=lambda jax: {"at": jax.vmap(lambda d, i: _jax_update(d, i, value, "none", True))},
        only_moves=False,
    )
