"""The ops with no index: joins, cuts, copies and comparisons."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from ..case import Case, Forms, along, as_given, no_forms, size_of
from ..checks import equals

# torch.compile needs minutes for a graph with thousands of inputs.
MOST_COMPILED_OPERANDS = 256

View = Callable[..., Sequence[Any]]


def transposed(*matrices: Any) -> Sequence[Any]:
    return [matrix.T for matrix in matrices]


def _dense(x: Tensor) -> Tensor:
    return x.clone(memory_format=torch.contiguous_format)


def _join(op: str, array_op: str, parts: Sequence[Tensor], axis: int, view: View) -> Case:
    join = getattr(torch, op)
    expected = _dense(join(list(view(*parts)), axis))
    return Case(
        inputs=parts,
        view=view,
        out=torch.empty_like(expected),
        least_bytes=2 * expected.nbytes,
        check=equals(expected),
        ours=lambda lib, check, out, *xs: getattr(lib, op)(xs, axis=axis, out=out, check=check),
        eager={op: lambda out, *xs: join(xs, axis, out=out)},
        compiled=(lambda _, *xs: join(xs, axis).contiguous())
        if len(parts) <= MOST_COMPILED_OPERANDS
        else None,
        arrays=lambda xp: {array_op: lambda out, *xs: getattr(xp, array_op)(xs, axis, out=out)},
        jax=lambda jax: {array_op: lambda _, *xs: getattr(jax.numpy, array_op)(xs, axis)},
    )


def stack(parts: Sequence[Tensor], axis: int, view: View = as_given) -> Case:
    return _join("stack", "stack", parts, axis, view)


def concat(parts: Sequence[Tensor], axis: int) -> Case:
    return _join("concat", "concatenate", parts, axis, as_given)


def _copy_each(outs: Sequence[Any], pieces: Sequence[Any]) -> Sequence[Any]:
    for out, piece in zip(outs, pieces, strict=True):
        out[...] = piece
    return outs


def unstack(x: Tensor, axis: int) -> Case:
    expected = x.unbind(axis)

    def unbind_copy(out: list[Tensor], x: Tensor) -> list[Tensor]:
        torch.unbind_copy(x, axis, out=out)
        return out

    return Case(
        inputs=(x,),
        out=[_dense(piece) for piece in expected],
        least_bytes=2 * x.nbytes,
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.unstack(x, axis=axis, out=out, check=check),
        eager={
            "unbind_copy": unbind_copy,
            "one transpose": lambda _, x: _dense(x.movedim(axis, 0)).unbind(),
        },
        compiled=(lambda _, x: [_dense(piece) for piece in x.unbind(axis)])
        if len(expected) <= MOST_COMPILED_OPERANDS
        else None,
        arrays=lambda xp: {
            "copy each": lambda out, x: _copy_each(out, xp.moveaxis(x, axis, 0)),
            "one transpose": lambda _, x: list(xp.moveaxis(x, axis, 0).copy()),
        },
        jax=lambda jax: {"unstack": lambda _, x: jax.numpy.unstack(x, axis=axis)},
    )


def split(x: Tensor, sizes: list[int], axis: int) -> Case:
    expected = torch.split(x, sizes, axis)
    cuts = list(accumulate(sizes[:-1]))

    def split_copy(out: list[Tensor], x: Tensor) -> list[Tensor]:
        torch.split_with_sizes_copy(x, sizes, axis, out=out)
        return out

    return Case(
        inputs=(x,),
        out=[_dense(piece) for piece in expected],
        least_bytes=2 * x.nbytes,
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.split(x, sizes=sizes, axis=axis, out=out, check=check),
        eager={"split_with_sizes_copy": split_copy},
        compiled=lambda _, x: [_dense(piece) for piece in x.split(sizes, axis)],
        arrays=lambda xp: {"copy each": lambda out, x: _copy_each(out, xp.split(x, cuts, axis))},
        jax=lambda jax: {"split": lambda _, x: jax.numpy.split(x, cuts, axis)},
    )


def copy(x: Tensor, view: View) -> Case:
    (expected,) = view(x)
    return Case(
        inputs=(x,),
        view=view,
        out=_dense(expected),
        least_bytes=2 * expected.nbytes,
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.copy(x, out=out, check=check),
        eager={"copy_": lambda out, x: out.copy_(x)},
        compiled=lambda _, x: _dense(x),
        arrays=lambda _: {"assign": lambda out, x: _copy_each([out], [x])[0]},
        jax=lambda _: {"copy": lambda _, x: x},
    )


def where(condition: Tensor, a: Tensor, b: Tensor) -> Case:
    expected = torch.where(condition, a, b)

    def forms(xp: Any) -> Forms:
        return {"where": lambda _, c, a, b: xp.where(c, a, b)}

    return Case(
        inputs=(condition, a, b),
        out=torch.empty_like(expected),
        least_bytes=size_of(condition, a, b, expected),
        check=equals(expected),
        ours=lambda lib, check, out, c, a, b: lib.where(c, a, b, out=out, check=check),
        eager={"where": lambda out, c, a, b: torch.where(c, a, b, out=out)},
        compiled=forms(torch)["where"],
        arrays=forms,
        jax=lambda jax: forms(jax.numpy),
    )


def greater(x: Tensor, scalar: float, view: View = as_given) -> Case:
    (operand,) = view(x)
    expected = _dense(operand > scalar)
    return Case(
        inputs=(x,),
        view=view,
        out=torch.empty_like(expected),
        least_bytes=size_of(operand, expected),
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.scalar_bool(x, scalar, op="gt", out=out, check=check),
        eager={"gt": lambda out, x: torch.gt(x, scalar, out=out)},
        compiled=lambda _, x: (x > scalar).contiguous(),
        arrays=lambda xp: {"greater": lambda out, x: xp.greater(x, x.dtype.type(scalar), out=out)},
        jax=lambda _: {"greater": lambda _, x: x > scalar},
        only_moves=False,
    )


def greater_per_lane(x: Tensor, limits: Tensor, axis: int) -> Case:
    """Compares each lane of a matrix, along `axis`, with its own limit."""

    def compare(_: Any, x: Any, limits: Any) -> Any:
        return x > along(limits, 1 - axis, 2)

    def into(greater: Callable[..., Any]) -> Forms:
        return {"greater": lambda out, x, s: greater(x, along(s, 1 - axis, 2), out=out)}

    expected = compare(None, x, limits)
    return Case(
        inputs=(x, limits),
        out=torch.empty_like(expected),
        least_bytes=size_of(x, limits, expected),
        check=equals(expected),
        ours=lambda lib, check, out, x, s: lib.scalar_bool(
            x, s, op="gt", along=(axis,), out=out, check=check
        ),
        eager=into(torch.gt),
        compiled=compare,
        arrays=lambda xp: into(xp.greater),
        jax=lambda _: {"greater": compare},
        only_moves=False,
    )


def cast(x: Tensor, dtype: torch.dtype) -> Case:
    expected = x.to(dtype)
    return Case(
        inputs=(x,),
        out=torch.empty_like(expected),
        least_bytes=size_of(x, expected),
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.cast(x, dtype=dtype, out=out, check=check),
        eager={"copy_": lambda out, x: out.copy_(x)},
        compiled=lambda _, x: x.to(dtype),
        arrays=no_forms,
        jax=no_forms,
    )


def nonzero(mask: Tensor) -> Case:
    """Ours is told the number of positions, which PyTorch has to wait for."""
    expected = mask.nonzero().flatten()
    return Case(
        inputs=(mask,),
        out=[torch.empty_like(expected), expected.new_empty(1)],
        least_bytes=size_of(mask, expected),
        check=equals(expected),
        ours=lambda lib, check, out, x: lib.nonzero(
            x, size=len(expected), out=(out[0], out[1][0]), check=check
        )[0],
        eager={"nonzero": lambda _, x: x.nonzero()},
        compiled=None,
        arrays=lambda xp: {"flatnonzero": lambda _, x: xp.flatnonzero(x)},
        jax=no_forms,
    )
