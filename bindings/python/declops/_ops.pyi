# Written from the registry by `./dev refresh`. Do not edit.

from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsComplex, SupportsFloat, SupportsIndex, TypeAlias

from typing_extensions import TypeVar

from ._tensors import Array, Column

_Kind = TypeVar("_Kind", bound=Array, default=Any)
_Indices: TypeAlias = int | Sequence[_Indices]
_Numbers: TypeAlias = Sequence[complex | _Numbers]
_Ints: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Scalar: TypeAlias = complex | SupportsFloat | SupportsComplex

def cast(
    x: _Kind | Column | _Numbers,
    *,
    dtype: object,
    saturate: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Converts each element to another real dtype.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, f8_e4m3fn,
            f8_e5m2): Of any real dtype.
        dtype ('bool', 'i8', 'i16', 'i32', 'i64', 'u8', 'u16', 'u32', 'u64', 'f16', 'bf16',
            'f32', 'f64', 'f8_e4m3fn', 'f8_e5m2'; required): The result's.
        saturate (bool; default False): What does not fit becomes the nearest finite value,
            and not infinite or wrapped.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, f8_e4m3fn,
            f8_e5m2): Rounded once, to nearest even. A float is truncated to an integer, and
            NaN is 0.
    """

def concat(
    tensors: Iterable[_Kind | Column | _Numbers],
    *,
    axis: SupportsIndex = 0,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Joins tensors on an existing axis.

    Args:
        tensors (a sequence): Of one dtype, and of one shape outside the axis.
        axis (int; default 0): The axis to join on.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: Their shape, with the sum of their extents on the axis.
    """

def copy(
    x: _Kind | Column | _Numbers,
    *,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Copies a tensor into another layout.

    Args:
        x: The tensor to copy.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: Of x's shape, in any layout.
    """

def dot_rows(
    a: _Kind | Column | _Numbers,
    a_index: Array | Column | _Indices,
    b: Array | Column | _Numbers,
    b_index: Array | Column | _Indices,
    *,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """The dot products of pairs of rows, without making the rows that it pulls.

    Args:
        a (f16, bf16, f32, f64): Of rank 2 or more. Its first axis numbers the rows.
        a_index (i8, i16, i32, i64, u8, u16, u32, u64): Of rank 1: each entry's row of a.
        b (f16, bf16, f32, f64): With a's dtype and shape of row.
        b_index (i8, i16, i32, i64, u8, u16, u32, u64): Of that length: each entry's row of
            b.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (f16, bf16, f32, f64): For each entry, the products summed in order over the
            last axis; 0 if it is skipped.
    """

def gather(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    *,
    axis: SupportsIndex = 0,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    fill: _Scalar = 0,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Picks elements along an axis: out[i, j, k] = x[i, index[i, j, k], k] for axis 1.

    Args:
        x: The tensor to read.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of x's rank, and no larger than x
            outside the axis.
        axis (int; default 0): The axis that is indexed.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        fill (scalar; default 0): What a skipped index reads.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: Of the index's shape.
    """

def gather_nd(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices | tuple[Array | Column | _Indices, ...],
    *,
    batch_dims: SupportsIndex = 0,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    fill: _Scalar = 0,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Picks the slices that tuples of indices name.

    Args:
        x: The tensor to read.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Its last axis holds the tuples.
        batch_dims (int; default 0): How many leading axes x and the index share.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        fill (scalar; default 0): What a skipped index reads.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: The index's shape without its last axis, then the axes of x that are not
            indexed.
    """

def group_index(
    index: _Kind | Column | _Indices,
    *,
    size: SupportsIndex,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: Sequence[_Kind] | None = None,
    check: bool | Literal["halt"] | None = None,
) -> tuple[_Kind, ...]:
    """Groups the positions of an index by their value.

    Args:
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of any shape; taken as flat.
        size (int; required): The number of groups.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: A sequence of arrays to write the results to, in place of new ones.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns a tuple of:
        order (i32, i64): The stable argsort of the resolved indices. Skipped ones come
            last. Both results are i32 for an i32 index, and else i64.
        offsets (i32, i64): size + 1 of them: group g is order[offsets[g]:offsets[g + 1]].
    """

def nonzero(
    x: _Kind | Column | _Numbers,
    *,
    size: SupportsIndex | None = None,
    out: Sequence[_Kind] | None = None,
    check: bool | Literal["halt"] | None = None,
) -> tuple[_Kind, ...]:
    """Lists the non-zero elements, in a result whose shape needs no data.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, f8_e4m3fn,
            f8_e5m2): A NaN is not zero, and -0.0 is.
        size (int): The length of positions; by default, x's number of elements.
        out: A sequence of arrays to write the results to, in place of new ones.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns a tuple of:
        positions (i64): The flat row-major positions of the first non-zero elements, then
            -1.
        count (i64): Of rank 0: how many there are in all.
    """

def pool_matches(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    offsets: Array | Column | _Indices,
    keys: Array | Column | _Numbers,
    values: Array | Column | _Numbers | None = None,
    *,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Counts the elements of each bag that equal its key, or sums their values.

    Args:
        x (f16, bf16, f32, f64): Its first axis numbers the rows.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of rank 1: the rows of every bag, bag
            after bag.
        offsets (i8, i16, i32, i64, u8, u16, u32, u64): Bag b is index[offsets[b]:offsets[b
            + 1]].
        keys (f16, bf16, f32, f64): Of x's dtype: for each bag, the row that its rows are
            compared with.
        values (f16, bf16, f32, f64; optional): With x's dtype and shape: what each element
            counts for, if not 1.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (f16, bf16, f32, f64): For each bag, the sum in index order of (x == keys) *
            values.
    """

def pool_rows(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    offsets: Array | Column | _Indices,
    weights: Array | Column | _Numbers | None = None,
    *,
    reduce: Literal["add", "mean", "min", "max", "sum", "amin", "amax"] = "add",
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Reduces bags of rows, without making the rows that it pulls.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): Its first axis
            numbers the rows.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of rank 1: the rows of every bag, bag
            after bag.
        offsets (i8, i16, i32, i64, u8, u16, u32, u64): Bag b is index[offsets[b]:offsets[b
            + 1]].
        weights (f16, bf16, f32, f64; optional): For add: one for each position in the
            index, and perhaps for a row's leading axes.
        reduce ('add', 'mean', 'min', 'max', 'sum', 'amin', 'amax'; default 'add'): How a
            bag's rows combine, in index order.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): A row for
            each bag; 0 if it is empty.
    """

def pull_rows(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    *,
    axis: SupportsIndex = 0,
    along: _Ints | None = None,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    fill: _Scalar = 0,
    out_along: _Ints | None = None,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Picks whole slices of an axis, or whole TADs.

    Args:
        x: The tensor to read.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of any shape.
        axis (int; default 0): The axis that is indexed.
        along (ints): In place of axis: the axes that a row spans. The index then numbers
            those TADs.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        fill (scalar; default 0): What a skipped index reads.
        out_along (ints): The axes of the output that a row spans; the index has the others.
            A given output needs only a TAD of the row's length for each index.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: x with the axis replaced by the index's shape; with along, that shape and then
            a TAD's.
    """

def push_rows(
    dest: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    src: Array | Column | _Numbers | _Scalar,
    *,
    axis: SupportsIndex = 0,
    along: _Ints | None = None,
    reduce: Literal[
        "none", "add", "sub", "mul", "div", "min", "max", "mean", "sum", "prod", "amin", "amax"
    ] = "none",
    include_self: bool = True,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    relaxed: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Combines rows into whole slices of an axis, or whole TADs: the reverse of pull_rows.

    Args:
        dest: The values to start from. For add, it may be f32 under an f16 or bf16 src, or
            f64 under f32.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of any shape.
        src: The updates, of the shape that pull_rows would give; or one for all, of rank 0.
        axis (int; default 0): The axis that is indexed.
        along (ints): In place of axis: the axes that a row spans. The index then numbers
            those TADs.
        reduce ('none', 'add', 'sub', 'mul', 'div', 'min', 'max', 'mean', 'sum', 'prod',
            'amin', 'amax'; default 'none'): How an update combines with what is there, in
            index order.
        include_self (bool; default True): Whether dest's value is a reduction's first term.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        relaxed (bool; default False): Gives up order, exact rounding and the unchanged dest
            on an error, for speed.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (may be dest): dest with the updates; it may be dest itself.
    """

def scalar_bool(
    x: _Kind | Column | _Numbers,
    scalar: Array | Column | _Numbers | _Scalar | None = None,
    *,
    op: Literal[
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
        "and",
        "or",
        "xor",
        "close",
        "not_close",
        "abs_lt",
        "abs_le",
        "abs_gt",
        "abs_ge",
        "is_nan",
        "is_inf",
        "is_finite",
        "not_finite",
    ],
    along: _Ints | None = None,
    eps: SupportsFloat = 1e-05,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Tests each element against a scalar, or against its TAD's scalar.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): The tensor to
            test.
        scalar (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64; optional):
            In place of the attribute, and of x's dtype: one, or with along one for each
            TAD. Extents of 1 do not matter.
        scalar (scalar): What x is compared with.
        op ('eq', 'ne', 'lt', 'le', 'gt', 'ge', 'and', 'or', 'xor', 'close', 'not_close',
            'abs_lt', 'abs_le', 'abs_gt', 'abs_ge', 'is_nan', 'is_inf', 'is_finite',
            'not_finite'; required): The predicate.
        along (ints): The axes that a TAD spans, when each has its own scalar.
        eps (float; default 1e-05): The largest distance that is close.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (bool): Of x's shape.
    """

def scatter(
    dest: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    src: Array | Column | _Numbers | _Scalar,
    *,
    axis: SupportsIndex = 0,
    reduce: Literal[
        "none", "add", "sub", "mul", "div", "min", "max", "mean", "sum", "prod", "amin", "amax"
    ] = "none",
    include_self: bool = True,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    relaxed: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Combines src[i, j, k] into dest[i, index[i, j, k], k] for axis 1.

    Args:
        dest: The values to start from. For add, it may be f32 under an f16 or bf16 src, or
            f64 under f32.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of dest's rank, and no larger than
            dest outside the axis.
        src: The updates, of the index's shape; or one for all, of rank 0.
        axis (int; default 0): The axis that is indexed.
        reduce ('none', 'add', 'sub', 'mul', 'div', 'min', 'max', 'mean', 'sum', 'prod',
            'amin', 'amax'; default 'none'): How an update combines with what is there, in
            index order.
        include_self (bool; default True): Whether dest's value is a reduction's first term.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        relaxed (bool; default False): Gives up order, exact rounding and the unchanged dest
            on an error, for speed.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (may be dest): dest with the updates; it may be dest itself.
    """

def scatter_add(
    dest: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    src: Array | Column | _Numbers | _Scalar,
    *,
    axis: SupportsIndex = 0,
    include_self: bool = True,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    relaxed: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """scatter with reduce = add.

    Args:
        dest (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): The values
            to start from. For add, it may be f32 under an f16 or bf16 src, or f64 under
            f32.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of dest's rank, and no larger than
            dest outside the axis.
        src (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): The updates,
            of the index's shape; or one for all, of rank 0.
        axis (int; default 0): The axis that is indexed.
        include_self (bool; default True): Whether dest's value is a reduction's first term.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        relaxed (bool; default False): Gives up order, exact rounding and the unchanged dest
            on an error, for speed.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64; may be dest):
            dest with the updates; it may be dest itself.
    """

def scatter_fill(
    dest: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    value: _Scalar,
    *,
    axis: SupportsIndex = 0,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    relaxed: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """scatter of one value.

    Args:
        dest: The values to start from. For add, it may be f32 under an f16 or bf16 src, or
            f64 under f32.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of dest's rank, and no larger than
            dest outside the axis.
        value (scalar; required): The value to store.
        axis (int; default 0): The axis that is indexed.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        relaxed (bool; default False): Gives up order, exact rounding and the unchanged dest
            on an error, for speed.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (may be dest): dest with the updates; it may be dest itself.
    """

def scatter_nd(
    dest: _Kind | Column | _Numbers,
    index: Array | Column | _Indices | tuple[Array | Column | _Indices, ...],
    src: Array | Column | _Numbers | _Scalar,
    *,
    reduce: Literal[
        "none", "add", "sub", "mul", "div", "min", "max", "mean", "sum", "prod", "amin", "amax"
    ] = "none",
    include_self: bool = True,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    relaxed: bool = False,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Combines updates into the slices that tuples of indices name.

    Args:
        dest: The values to start from. For add, it may be f32 under an f16 or bf16 src, or
            f64 under f32.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Its last axis holds the tuples.
        src: The updates, of the shape that gather_nd would give; or one for all, of rank 0.
        reduce ('none', 'add', 'sub', 'mul', 'div', 'min', 'max', 'mean', 'sum', 'prod',
            'amin', 'amax'; default 'none'): How an update combines with what is there, in
            index order.
        include_self (bool; default True): Whether dest's value is a reduction's first term.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        relaxed (bool; default False): Gives up order, exact rounding and the unchanged dest
            on an error, for speed.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (may be dest): dest with the updates; it may be dest itself.
    """

def segment_arg(
    x: _Kind | Column | _Numbers,
    offsets: Array | Column | _Indices,
    order: Array | Column | _Indices | None = None,
    *,
    reduce: Literal["max", "min", "amax", "amin"] = "max",
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: Sequence[_Kind] | None = None,
    check: bool | Literal["halt"] | None = None,
) -> tuple[_Kind, ...]:
    """Finds the extremes of each segment of rows, and the rows that hold them.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): Its first axis
            numbers the rows.
        offsets (i8, i16, i32, i64, u8, u16, u32, u64): Segment b is rows offsets[b] to
            offsets[b + 1].
        order (i8, i16, i32, i64, u8, u16, u32, u64; optional): The row to take at each
            place.
        reduce ('max', 'min', 'amax', 'amin'; default 'max'): Which extreme. The first in
            the segment wins a tie, and the first NaN wins.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: A sequence of arrays to write the results to, in place of new ones.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns a tuple of:
        values (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): A row for
            each segment; 0 if it is empty.
        rows (i64): For each of those elements, the row of x that gave it; -1 if none did.
    """

def segment_reduce(
    x: _Kind | Column | _Numbers,
    offsets: Array | Column | _Indices,
    order: Array | Column | _Indices | None = None,
    *,
    reduce: Literal["add", "mean", "min", "max", "logsumexp", "sum", "amin", "amax"] = "add",
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Reduces each segment of rows to one row.

    Args:
        x (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): Its first axis
            numbers the rows.
        offsets (i8, i16, i32, i64, u8, u16, u32, u64): Segment b is rows offsets[b] to
            offsets[b + 1].
        order (i8, i16, i32, i64, u8, u16, u32, u64; optional): The row to take at each
            place.
        reduce ('add', 'mean', 'min', 'max', 'logsumexp', 'sum', 'amin', 'amax'; default
            'add'): How a segment's rows combine, in order.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64): A row for
            each segment. An empty one gives 0, or a logsumexp of -inf.
    """

def segment_softmax(
    x: _Kind | Column | _Numbers,
    index: Array | Column | _Indices,
    offsets: Array | Column | _Indices | None = None,
    order: Array | Column | _Indices | None = None,
    *,
    size: SupportsIndex,
    log: bool = False,
    index_mode: Literal["strict", "signed", "padded", "clamp", "skip"] = "strict",
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """The softmax of each element among the rows that have the same id.

    Args:
        x (f16, bf16, f32, f64): Its first axis numbers the rows.
        index (i8, i16, i32, i64, u8, u16, u32, u64): Of rank 1: the segment of each row.
        offsets (i8, i16, i32, i64, u8, u16, u32, u64; optional): What group_index gave for
            the index. They save the grouping.
        order (i8, i16, i32, i64, u8, u16, u32, u64; optional): Likewise; give both or
            neither.
        size (int; required): The number of segments.
        log (bool; default False): Gives the softmax's logarithm.
        index_mode ('strict', 'signed', 'padded', 'clamp', 'skip'; default 'strict'): What
            becomes of an index outside [0, n).
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (f16, bf16, f32, f64): Of x's shape. A skipped row is 0, or -inf with log.
    """

def split(
    x: _Kind | Column | _Numbers,
    *,
    axis: SupportsIndex = 0,
    sizes: _Ints,
    out: Sequence[_Kind] | None = None,
    check: bool | Literal["halt"] | None = None,
) -> tuple[_Kind, ...]:
    """Copies out consecutive pieces of an axis.

    Args:
        x: The tensor to cut.
        axis (int; default 0): The axis to cut.
        sizes (ints; required): The pieces' lengths, which may be 0 and sum to the extent.
        out: A sequence of arrays to write the results to, in place of new ones.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns a tuple of:
        outputs (a sequence): One for each size.
    """

def stack(
    tensors: Iterable[_Kind | Column | _Numbers],
    *,
    axis: SupportsIndex = 0,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Joins tensors on a new axis.

    Args:
        tensors (a sequence): Of one shape and dtype.
        axis (int; default 0): The new axis, among those of the output.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out: Their shape, with their number inserted at the axis.
    """

def unstack(
    x: _Kind | Column | _Numbers,
    *,
    axis: SupportsIndex = 0,
    out: Sequence[_Kind] | None = None,
    check: bool | Literal["halt"] | None = None,
) -> tuple[_Kind, ...]:
    """Copies out each position on an axis.

    Args:
        x: The tensor to take apart.
        axis (int; default 0): The axis to remove.
        out: A sequence of arrays to write the results to, in place of new ones.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns a tuple of:
        outputs (a sequence): One for each position on the axis, without that axis.
    """

def where(
    condition: _Kind | Column | _Numbers,
    a: Array | Column | _Numbers | _Scalar,
    b: Array | Column | _Numbers | _Scalar,
    *,
    out: _Kind | None = None,
    check: bool | Literal["halt"] | None = None,
) -> _Kind:
    """Takes each element from a or from b.

    Args:
        condition (bool): Which to take.
        a: Taken where the condition is true.
        b: Taken elsewhere; of a's dtype.
        out: Where to write the result, in place of a new array.
        check: On CUDA, True always waits, False leaves a bad index to synchronize(), and
            'halt' lets it stop the device. By default the call raises it, or else the
            deferred() block that the call is in.

    Returns:
        out (may be a or b): Of the three shapes, broadcast; it may be a or b itself.
    """
