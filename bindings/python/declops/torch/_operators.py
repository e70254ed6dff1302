"""Defines the `declops::` operators: a schema, a kernel and a fake kernel for each.

A fake kernel gives the shapes of the results, in Python because extents may be symbolic. It leaves
most validation to the real run.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import declops

# These corners of PyTorch have no types.
_torch: Any = torch
LIBRARY = _torch.library.Library("declops", "DEF")
ops = _torch.ops.declops

_INDEXED = 'str index_mode="strict", bool check=False'
_READ = f"Scalar fill=0, {_INDEXED}"
_WRITE = f"bool include_self=True, bool relaxed=False, {_INDEXED}"
_REDUCE = f'str reduce="none", {_WRITE}'
_ROWS = "int? axis=None, int[]? along=None"
_SOURCE = "Tensor x, Tensor index, *"
_UPDATE = "Tensor dest, Tensor index, Tensor src, *"


def _plain(operand: Any) -> Any:
    """The operand without its place in the graph, which the caller has recorded by now."""
    if isinstance(operand, Tensor):
        if _torch.autograd.forward_ad.unpack_dual(operand).tangent is not None:
            raise NotImplementedError("declops has no forward-mode derivatives")
        return operand.detach() if operand.requires_grad else operand
    return [_plain(item) for item in operand] if isinstance(operand, list) else operand


def _compare(x: Tensor, scalars: Tensor | None = None, *, scalar: Any = None, **rest: Any) -> Any:
    # A schema has no type for "a number or a tensor", so the operator takes one of each.
    if scalars is not None and scalar is not None:
        raise ValueError("scalar_bool takes `scalar` or `scalars`, not both")
    return declops.scalar_bool(x, scalar if scalars is None else scalars, **rest)


def _define(name: str, signature: str, fake: Callable[..., Any]) -> None:
    function: Callable[..., Any] = _compare if name == "scalar_bool" else getattr(declops, name)

    def kernel(*operands: Any, **attributes: Any) -> Any:
        return function(*map(_plain, operands), **attributes)

    LIBRARY.define(name + signature, tags=(torch.Tag.pt2_compliant_tag,))
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"declops::{name}", fake, lib=LIBRARY)


def resolve_axis(axis: int | None, rank: int) -> int:
    if not -rank <= (axis or 0) < rank:
        raise ValueError(f"axis {axis or 0} is out of range for rank {rank}")
    return (axis or 0) % rank


def _spliced(x: Tensor, axis: int | None, extents: Sequence[int]) -> Tensor:
    """A new tensor like x, with `extents` in place of one axis."""
    at = resolve_axis(axis, x.ndim)
    return x.new_empty((*x.shape[:at], *extents, *x.shape[at + 1 :]))


def _like_first(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x.new_empty(x.shape)


def _gather(x: Tensor, index: Tensor, **_: Any) -> Tensor:
    return x.new_empty(index.shape)


def _pull_rows(
    x: Tensor, index: Tensor, *, axis: int | None = None, along: list[int] | None = None, **_: Any
) -> Tensor:
    if along is None:
        return _spliced(x, axis, index.shape)
    spanned = sorted({resolve_axis(dim, x.ndim) for dim in along})
    return x.new_empty((*index.shape, *(x.shape[dim] for dim in spanned)))


def _gather_nd(x: Tensor, index: Tensor, *, batch_dims: int = 0, **_: Any) -> Tensor:
    return x.new_empty((*index.shape[:-1], *x.shape[batch_dims + int(index.shape[-1]) :]))


def _stack(tensors: list[Tensor], *, axis: int = 0) -> Tensor:
    shape = list(tensors[0].shape)
    shape.insert(resolve_axis(axis, len(shape) + 1), len(tensors))
    return tensors[0].new_empty(shape)


def _unstack(x: Tensor, *, axis: int = 0) -> list[Tensor]:
    return [_spliced(x, axis, ()) for _ in range(x.shape[resolve_axis(axis, x.ndim)])]


def _concat(tensors: list[Tensor], *, axis: int = 0) -> Tensor:
    at = resolve_axis(axis, tensors[0].ndim)
    return _spliced(tensors[0], at, [sum(tensor.shape[at] for tensor in tensors)])


def _split(x: Tensor, *, sizes: list[int], axis: int = 0) -> list[Tensor]:
    return [_spliced(x, axis, [size]) for size in sizes]


def _where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(torch.where(condition, a, b).shape)


def _scalar_bool(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x.new_empty(x.shape, dtype=torch.bool)


def _group_index(index: Tensor, *, size: int, **_: Any) -> tuple[Tensor, Tensor]:
    return index.new_empty(index.shape), index.new_empty((size + 1,))


def _pool_rows(x: Tensor, index: Tensor, offsets: Tensor, *_: Any, **__: Any) -> Tensor:
    return _spliced(x, 0, [offsets.shape[0] - 1])


_define("gather", f"({_SOURCE}, int axis=0, {_READ}) -> Tensor", _gather)
_define("pull_rows", f"({_SOURCE}, {_ROWS}, {_READ}) -> Tensor", _pull_rows)
_define("gather_nd", f"({_SOURCE}, int batch_dims=0, {_READ}) -> Tensor", _gather_nd)
_define("scatter", f"({_UPDATE}, int axis=0, {_REDUCE}) -> Tensor", _like_first)
_define("scatter_add", f"({_UPDATE}, int axis=0, {_WRITE}) -> Tensor", _like_first)
_define("push_rows", f"({_UPDATE}, {_ROWS}, {_REDUCE}) -> Tensor", _like_first)
_define("scatter_nd", f"({_UPDATE}, {_REDUCE}) -> Tensor", _like_first)
_define(
    "scatter_fill",
    "(Tensor dest, Tensor index, Scalar value, *, int axis=0, bool relaxed=False, "
    f"{_INDEXED}) -> Tensor",
    _like_first,
)
_define("stack", "(Tensor[] tensors, *, int axis=0) -> Tensor", _stack)
_define("unstack", "(Tensor x, *, int axis=0) -> Tensor[]", _unstack)
_define("concat", "(Tensor[] tensors, *, int axis=0) -> Tensor", _concat)
_define("split", "(Tensor x, *, SymInt[] sizes, int axis=0) -> Tensor[]", _split)
_define("copy", "(Tensor x) -> Tensor", _like_first)
_define("where", "(Tensor condition, Tensor a, Tensor b) -> Tensor", _where)
_define(
    "scalar_bool",
    "(Tensor x, Tensor? scalars=None, *, str op, Scalar? scalar=None, int[]? along=None, "
    "float eps=1e-05) -> Tensor",
    _scalar_bool,
)
_define(
    "group_index", f"(Tensor index, *, SymInt size, {_INDEXED}) -> (Tensor, Tensor)", _group_index
)
_define(
    "pool_rows",
    '(Tensor x, Tensor index, Tensor offsets, Tensor? weights=None, *, str reduce="add", '
    f"{_INDEXED}) -> Tensor",
    _pool_rows,
)
