# Written from the registry by `./dev refresh`. Do not edit.
"""The schemas of the `declops::` operators, and typed functions over them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _arguments as given
from ._arguments import Index, Ints, Values
from ._library import ops

__all__ = [
    "cast",
    "concat",
    "copy",
    "dot_rows",
    "gather",
    "gather_nd",
    "group_index",
    "nonzero",
    "pool_matches",
    "pool_rows",
    "pull_rows",
    "push_rows",
    "scalar_bool",
    "scatter",
    "scatter_add",
    "scatter_fill",
    "scatter_nd",
    "segment_arg",
    "segment_reduce",
    "segment_softmax",
    "split",
    "stack",
    "unstack",
    "where",
]

SCHEMAS = {
    "cast": "(Tensor x, *, str dtype, bool saturate=False) -> Tensor",
    "concat": "(Tensor[] tensors, *, int axis=0) -> Tensor",
    "copy": "(Tensor x) -> Tensor",
    "dot_rows": (
        '(Tensor a, Tensor a_index, Tensor b, Tensor b_index, *, str index_mode="strict", '
        "bool? check=None) -> Tensor"
    ),
    "gather": (
        '(Tensor x, Tensor index, *, int axis=0, str index_mode="strict", Scalar fill=0, '
        "bool? check=None) -> Tensor"
    ),
    "gather_nd": (
        '(Tensor x, Tensor index, *, int batch_dims=0, str index_mode="strict", Scalar '
        "fill=0, bool? check=None) -> Tensor"
    ),
    "group_index": (
        '(Tensor index, *, SymInt size, str index_mode="strict", bool? check=None) -> '
        "(Tensor, Tensor)"
    ),
    "nonzero": "(Tensor x, *, SymInt? size=None) -> (Tensor, Tensor)",
    "pool_matches": (
        "(Tensor x, Tensor index, Tensor offsets, Tensor keys, Tensor? values=None, *, str "
        'index_mode="strict", bool? check=None) -> Tensor'
    ),
    "pool_rows": (
        '(Tensor x, Tensor index, Tensor offsets, Tensor? weights=None, *, str reduce="add", '
        'str index_mode="strict", bool? check=None) -> Tensor'
    ),
    "pull_rows": (
        "(Tensor x, Tensor index, *, int? axis=None, int[]? along=None, str "
        'index_mode="strict", Scalar fill=0, int[]? out_along=None, bool? check=None) -> '
        "Tensor"
    ),
    "push_rows": (
        "(Tensor dest, Tensor index, Tensor src, *, int? axis=None, int[]? along=None, str "
        'reduce="none", bool include_self=True, str index_mode="strict", bool relaxed=False, '
        "bool? check=None) -> Tensor"
    ),
    "scalar_bool": (
        "(Tensor x, Tensor? scalars=None, *, Scalar? scalar=None, str op, int[]? along=None, "
        "float eps=1e-05) -> Tensor"
    ),
    "scatter": (
        '(Tensor dest, Tensor index, Tensor src, *, int axis=0, str reduce="none", bool '
        'include_self=True, str index_mode="strict", bool relaxed=False, bool? check=None) ->'
        " Tensor"
    ),
    "scatter_add": (
        "(Tensor dest, Tensor index, Tensor src, *, int axis=0, bool include_self=True, str "
        'index_mode="strict", bool relaxed=False, bool? check=None) -> Tensor'
    ),
    "scatter_fill": (
        '(Tensor dest, Tensor index, Scalar value, *, int axis=0, str index_mode="strict", '
        "bool relaxed=False, bool? check=None) -> Tensor"
    ),
    "scatter_nd": (
        '(Tensor dest, Tensor index, Tensor src, *, str reduce="none", bool '
        'include_self=True, str index_mode="strict", bool relaxed=False, bool? check=None) ->'
        " Tensor"
    ),
    "segment_arg": (
        '(Tensor x, Tensor offsets, Tensor? order=None, *, str reduce="max", str '
        'index_mode="strict", bool? check=None) -> (Tensor, Tensor)'
    ),
    "segment_reduce": (
        '(Tensor x, Tensor offsets, Tensor? order=None, *, str reduce="add", str '
        'index_mode="strict", bool? check=None) -> Tensor'
    ),
    "segment_softmax": (
        "(Tensor x, Tensor index, Tensor? offsets=None, Tensor? order=None, *, SymInt size, "
        'bool log=False, str index_mode="strict", bool? check=None) -> Tensor'
    ),
    "split": "(Tensor x, *, int axis=0, SymInt[] sizes) -> Tensor[]",
    "stack": "(Tensor[] tensors, *, int axis=0) -> Tensor",
    "unstack": "(Tensor x, *, int axis=0) -> Tensor[]",
    "where": "(Tensor condition, Tensor a, Tensor b) -> Tensor",
}


def cast(x: Values, *, dtype: str | torch.dtype, saturate: bool = False) -> Tensor:
    """Converts each element to another real dtype."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "cast: x")
    out: Tensor = ops.cast(x, dtype=given.dtype_name(dtype), saturate=given.number(saturate))
    return out


def concat(tensors: Sequence[Values], *, axis: int = 0) -> Tensor:
    """Joins tensors on an existing axis."""
    tensors = [given.tensor(each, "concat: tensors") for each in tensors]
    out: Tensor = ops.concat(tensors, axis=given.number(axis))
    return out


def copy(x: Values) -> Tensor:
    """Copies a tensor into another layout."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "copy: x")
    out: Tensor = ops.copy(x)
    return out


def dot_rows(
    a: Values,
    a_index: Index,
    b: Values,
    b_index: Index,
    *,
    index_mode: str = "strict",
    check: bool | None = None,
) -> Tensor:
    """The dot products of pairs of rows, without making the rows that it pulls."""
    if not isinstance(a, Tensor):
        a = given.tensor(a, "dot_rows: a")
    if not isinstance(b, Tensor):
        b = given.tensor(b, "dot_rows: b", a)
    a_index, b_index = given.indices(a, a_index, b_index)
    out: Tensor = ops.dot_rows(a, a_index, b, b_index, index_mode=index_mode, check=check)
    return out


def gather(
    x: Values,
    index: Index,
    *,
    axis: int = 0,
    index_mode: str = "strict",
    fill: complex = 0,
    check: bool | None = None,
) -> Tensor:
    """Picks elements along an axis: out[i, j, k] = x[i, index[i, j, k], k] for axis 1."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "gather: x")
    (index,) = given.indices(x, index)
    out: Tensor = ops.gather(
        x,
        index,
        axis=given.number(axis),
        index_mode=index_mode,
        fill=given.number(fill),
        check=check,
    )
    return out


def gather_nd(
    x: Values,
    index: Index,
    *,
    batch_dims: int = 0,
    index_mode: str = "strict",
    fill: complex = 0,
    check: bool | None = None,
) -> Tensor:
    """Picks the slices that tuples of indices name."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "gather_nd: x")
    index = given.zipped(x, index)
    (index,) = given.indices(x, index)
    out: Tensor = ops.gather_nd(
        x,
        index,
        batch_dims=given.number(batch_dims),
        index_mode=index_mode,
        fill=given.number(fill),
        check=check,
    )
    return out


def group_index(
    index: Index, *, size: int, index_mode: str = "strict", check: bool | None = None
) -> tuple[Tensor, Tensor]:
    """Groups the positions of an index by their value."""
    (index,) = given.indices(None, index)
    return tuple(
        ops.group_index(index, size=given.number(size), index_mode=index_mode, check=check)
    )


def nonzero(x: Values, *, size: int | None = None) -> tuple[Tensor, Tensor]:
    """Lists the non-zero elements, in a result whose shape needs no data."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "nonzero: x")
    return tuple(ops.nonzero(x, size=given.number(size)))


def pool_matches(
    x: Values,
    index: Index,
    offsets: Index,
    keys: Values,
    values: Values | None = None,
    *,
    index_mode: str = "strict",
    check: bool | None = None,
) -> Tensor:
    """Counts the elements of each bag that equal its key, or sums their values."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "pool_matches: x")
    if not isinstance(keys, Tensor):
        keys = given.tensor(keys, "pool_matches: keys", x)
    if not isinstance(values, Tensor):
        values = given.tensor(values, "pool_matches: values", x)
    index, offsets = given.indices(x, index, offsets)
    out: Tensor = ops.pool_matches(
        x, index, offsets, keys, values, index_mode=index_mode, check=check
    )
    return out


def pool_rows(
    x: Values,
    index: Index,
    offsets: Index,
    weights: Values | None = None,
    *,
    reduce: str = "add",
    index_mode: str = "strict",
    check: bool | None = None,
) -> Tensor:
    """Reduces bags of rows, without making the rows that it pulls."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "pool_rows: x")
    if not isinstance(weights, Tensor):
        weights = given.tensor(weights, "pool_rows: weights", x)
    index, offsets = given.indices(x, index, offsets)
    out: Tensor = ops.pool_rows(
        x, index, offsets, weights, reduce=reduce, index_mode=index_mode, check=check
    )
    return out


def pull_rows(
    x: Values,
    index: Index,
    *,
    axis: int | None = None,
    along: Ints | None = None,
    index_mode: str = "strict",
    fill: complex = 0,
    out_along: Ints | None = None,
    check: bool | None = None,
) -> Tensor:
    """Picks whole slices of an axis, or whole TADs."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "pull_rows: x")
    (index,) = given.indices(x, index)
    out: Tensor = ops.pull_rows(
        x,
        index,
        axis=given.number(axis),
        along=given.numbers(along),
        index_mode=index_mode,
        fill=given.number(fill),
        out_along=given.numbers(out_along),
        check=check,
    )
    return out


def push_rows(
    dest: Values,
    index: Index,
    src: Values | complex,
    *,
    axis: int | None = None,
    along: Ints | None = None,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool | None = None,
) -> Tensor:
    """Combines rows into whole slices of an axis, or whole TADs: the reverse of
    pull_rows."""
    if not isinstance(dest, Tensor):
        dest = given.tensor(dest, "push_rows: dest")
    (index,) = given.indices(dest, index)
    if not isinstance(src, Tensor) or src.ndim == 0:
        src = given.updates("push_rows", dest, index, src, axis, along)
    out: Tensor = ops.push_rows(
        dest,
        index,
        src,
        axis=given.number(axis),
        along=given.numbers(along),
        reduce=reduce,
        include_self=given.number(include_self),
        index_mode=index_mode,
        relaxed=given.number(relaxed),
        check=check,
    )
    return out


def scalar_bool(
    x: Values,
    scalar: Values | complex | None = None,
    *,
    op: str,
    along: Ints | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """Tests each element against a scalar, or against its TAD's scalar."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "scalar_bool: x")
    if not isinstance(scalar, Tensor):
        scalar = given.tensor(scalar, "scalar_bool: scalar", x)
    out: Tensor = ops.scalar_bool(
        x,
        scalar if isinstance(scalar, Tensor) else None,
        scalar=None if isinstance(scalar, Tensor) else given.number(scalar),
        op=op,
        along=given.numbers(along),
        eps=given.number(eps),
    )
    return out


def scatter(
    dest: Values,
    index: Index,
    src: Values | complex,
    *,
    axis: int = 0,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool | None = None,
) -> Tensor:
    """Combines src[i, j, k] into dest[i, index[i, j, k], k] for axis 1."""
    if not isinstance(dest, Tensor):
        dest = given.tensor(dest, "scatter: dest")
    (index,) = given.indices(dest, index)
    if not isinstance(src, Tensor) or src.ndim == 0:
        src = given.updates("scatter", dest, index, src)
    out: Tensor = ops.scatter(
        dest,
        index,
        src,
        axis=given.number(axis),
        reduce=reduce,
        include_self=given.number(include_self),
        index_mode=index_mode,
        relaxed=given.number(relaxed),
        check=check,
    )
    return out


def scatter_add(
    dest: Values,
    index: Index,
    src: Values | complex,
    *,
    axis: int = 0,
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool | None = None,
) -> Tensor:
    """scatter with reduce = add."""
    if not isinstance(dest, Tensor):
        dest = given.tensor(dest, "scatter_add: dest")
    (index,) = given.indices(dest, index)
    if not isinstance(src, Tensor) or src.ndim == 0:
        src = given.updates("scatter_add", dest, index, src)
    out: Tensor = ops.scatter_add(
        dest,
        index,
        src,
        axis=given.number(axis),
        include_self=given.number(include_self),
        index_mode=index_mode,
        relaxed=given.number(relaxed),
        check=check,
    )
    return out


def scatter_fill(
    dest: Values,
    index: Index,
    value: complex,
    *,
    axis: int = 0,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool | None = None,
) -> Tensor:
    """scatter of one value."""
    if not isinstance(dest, Tensor):
        dest = given.tensor(dest, "scatter_fill: dest")
    (index,) = given.indices(dest, index)
    out: Tensor = ops.scatter_fill(
        dest,
        index,
        given.number(value),
        axis=given.number(axis),
        index_mode=index_mode,
        relaxed=given.number(relaxed),
        check=check,
    )
    return out


def scatter_nd(
    dest: Values,
    index: Index,
    src: Values | complex,
    *,
    reduce: str = "none",
    include_self: bool = True,
    index_mode: str = "strict",
    relaxed: bool = False,
    check: bool | None = None,
) -> Tensor:
    """Combines updates into the slices that tuples of indices name."""
    if not isinstance(dest, Tensor):
        dest = given.tensor(dest, "scatter_nd: dest")
    index = given.zipped(dest, index)
    (index,) = given.indices(dest, index)
    if not isinstance(src, Tensor) or src.ndim == 0:
        src = given.updates("scatter_nd", dest, index, src)
    out: Tensor = ops.scatter_nd(
        dest,
        index,
        src,
        reduce=reduce,
        include_self=given.number(include_self),
        index_mode=index_mode,
        relaxed=given.number(relaxed),
        check=check,
    )
    return out


def segment_arg(
    x: Values,
    offsets: Index,
    order: Index | None = None,
    *,
    reduce: str = "max",
    index_mode: str = "strict",
    check: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """Finds the extremes of each segment of rows, and the rows that hold them."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "segment_arg: x")
    offsets, order = given.indices(x, offsets, order)
    return tuple(
        ops.segment_arg(x, offsets, order, reduce=reduce, index_mode=index_mode, check=check)
    )


def segment_reduce(
    x: Values,
    offsets: Index,
    order: Index | None = None,
    *,
    reduce: str = "add",
    index_mode: str = "strict",
    check: bool | None = None,
) -> Tensor:
    """Reduces each segment of rows to one row."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "segment_reduce: x")
    offsets, order = given.indices(x, offsets, order)
    out: Tensor = ops.segment_reduce(
        x, offsets, order, reduce=reduce, index_mode=index_mode, check=check
    )
    return out


def segment_softmax(
    x: Values,
    index: Index,
    offsets: Index | None = None,
    order: Index | None = None,
    *,
    size: int,
    log: bool = False,
    index_mode: str = "strict",
    check: bool | None = None,
) -> Tensor:
    """The softmax of each element among the rows that have the same id."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "segment_softmax: x")
    index, offsets, order = given.indices(x, index, offsets, order)
    out: Tensor = ops.segment_softmax(
        x,
        index,
        offsets,
        order,
        size=given.number(size),
        log=given.number(log),
        index_mode=index_mode,
        check=check,
    )
    return out


def split(x: Values, *, axis: int = 0, sizes: Ints) -> tuple[Tensor, ...]:
    """Copies out consecutive pieces of an axis."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "split: x")
    return tuple(ops.split(x, axis=given.number(axis), sizes=given.numbers(sizes)))


def stack(tensors: Sequence[Values], *, axis: int = 0) -> Tensor:
    """Joins tensors on a new axis."""
    tensors = [given.tensor(each, "stack: tensors") for each in tensors]
    out: Tensor = ops.stack(tensors, axis=given.number(axis))
    return out


def unstack(x: Values, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Copies out each position on an axis."""
    if not isinstance(x, Tensor):
        x = given.tensor(x, "unstack: x")
    return tuple(ops.unstack(x, axis=given.number(axis)))


def where(condition: Values, a: Values | complex, b: Values | complex) -> Tensor:
    """Takes each element from a or from b."""
    if not isinstance(condition, Tensor):
        condition = given.tensor(condition, "where: condition")
    if not isinstance(a, Tensor):
        a = given.tensor(a, "where: a", condition)
    if not isinstance(b, Tensor):
        b = given.tensor(b, "where: b", condition)
    a, b = given.branches(condition, a, b)
    out: Tensor = ops.where(condition, a, b)
    return out
