"""A caller's arguments as arrays and attributes."""

import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy
from jax import Array

from .._arguments import _index_array, _number_array, as_attribute, refuse_index
from .._call import Call, Value
from .._columns import SEQUENCES, column_array, is_column, list_array
from .._frameworks import NUMPY
from .._schema import Attribute, Operand
from .._signatures import NUMBER_INPUTS, TUPLE_INPUTS, is_src, takes_list
from .._tensors import HOST
from .._updates import shape_of_updates
from ._arrays import ARRAYS

NUMBERS = (int, float, complex, numpy.generic)
_INDICES = (*SEQUENCES, int)


def _item(value: Any, is_float: bool, role: str) -> Any:
    if isinstance(value, bool) or not hasattr(value, "__float__" if is_float else "__index__"):
        raise TypeError(f"{role} cannot hold {value!r}")
    if not is_float and not -(2**63) <= operator.index(value) < 2**63:
        raise ValueError(f"{role} does not fit in 64 bits")
    return float(value) if is_float else operator.index(value)


def attribute(op: str, declared: Attribute, value: Any) -> Value:
    """As a built-in value, which the library then checks against the schema."""
    role = f"{op}: {declared.name}"
    if _holds_tracers(value):
        raise TypeError(f"{role} is traced, and an attribute must be static")
    if not isinstance(value, bool):
        value = as_attribute(numpy.asarray(value) if isinstance(value, Array) else value)
    if declared.type in ("ints", "floats"):
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_item(item, declared.type == "floats", role) for item in items)
    if not isinstance(value, int | float | complex | str):
        raise TypeError(f"{role} cannot be of {type(value)!r}")
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ValueError(f"{role} does not fit in 64 bits")
    if isinstance(value, str) and "\0" in value:
        raise ValueError(f"{role} holds a null character")
    return value


def _holds_tracers(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def array(value: Any, role: str, *, is_index: bool = False) -> Array:
    if isinstance(value, Array):
        return value
    if isinstance(value, SEQUENCES):
        if _holds_tracers(value):
            return jnp.asarray(value)
        value = list_array(value, role)
    elif is_column(value):
        value = column_array(value, role, is_index=is_index)
    if not isinstance(value, numpy.ndarray | numpy.generic) or numpy.ma.isMaskedArray(value):
        raise TypeError(f"{role} must be a JAX or NumPy array, not {type(value)!r}")
    narrow = jax.dtypes.canonicalize_dtype(value.dtype)
    if narrow.kind in "iu":
        # JAX would wrap a large value around, and might so make a bad index good.
        value = _index_array(value, narrow.type, role)
    return jnp.asarray(value)


def _index(value: Any, dtype: Any, role: str) -> Array:
    if not isinstance(value, _INDICES) or _holds_tracers(value):
        return array(value, role, is_index=True)
    return jnp.asarray(_index_array(value, dtype, role))


def _zipped(parts: Sequence[Any], dtype: Any, role: str) -> Array:
    """One array for each axis, as in x[i, j], as an index whose last axis holds tuples."""
    arrays = [_index(part, dtype, role) for part in parts]
    if not all(jnp.issubdtype(each.dtype, jnp.integer) for each in arrays):
        raise refuse_index(role, is_mask=any(each.dtype == bool for each in arrays))
    return jnp.stack(jnp.broadcast_arrays(*(ARRAYS.counting(each, 0) for each in arrays)), -1)


def _is_weak(value: Any) -> bool:
    return isinstance(value, NUMBERS) or (isinstance(value, Array) and value.weak_type)


def _like(number: Any, dtype: Any, role: str) -> Array:
    """A number, or one that jit has made an array of, in the dtype of the array beside it."""
    if not isinstance(number, Array):
        return jnp.asarray(_number_array(number, NUMPY.code(dtype, role), NUMPY, HOST, role))
    fits = jnp.issubdtype(dtype, jnp.inexact) and jnp.result_type(number, dtype) == dtype
    return number.astype(dtype) if fits else number


def _updates(call: Call, dest: Array, index: Array, src: Any, role: str) -> Array:
    """One value for every update is broadcast, which sums its gradient."""
    is_number = _is_weak(src) and jnp.ndim(src) == 0
    values = _like(src, dest.dtype, role) if is_number else array(src, role)
    if values.ndim > 0:
        return values
    shape = shape_of_updates(call.op, dest.shape, index.shape, call["axis"], call["along"])
    return jnp.broadcast_to(values, shape)


def operands(call: Call, given: Sequence[tuple[Operand, Any]]) -> list[Array]:
    op = call.op
    # An index and its offsets are read as they are if they have one dtype.
    typed = (each for declared, each in given if takes_list(declared) and isinstance(each, Array))
    is_narrow = any(each.dtype == "int32" for each in typed)
    index_dtype = jax.dtypes.canonicalize_dtype(numpy.int32 if is_narrow else numpy.int64).type
    values = [each for declared, each in given if declared.name in _values_of(op)]
    arrays: list[Array] = []
    for declared, value in given:
        role = f"{op}: {declared.name}"
        is_zipped = (op, declared.name) in TUPLE_INPUTS and isinstance(value, tuple)
        if is_zipped and any(
            isinstance(part, Array | numpy.ndarray) or is_column(part) for part in value
        ):
            arrays.append(_zipped(value, index_dtype, role))
        elif takes_list(declared):
            arrays.append(_index(value, index_dtype, role))
        elif is_src(op, declared.name):
            arrays.append(_updates(call, arrays[0], arrays[1], value, role))
        elif declared.name in _values_of(op) and _is_weak(value):
            strong = [array(each, role) for each in values if not _is_weak(each)]
            arrays.append(_like(value, jnp.result_type(*(strong or values)), role))
        else:
            arrays.append(array(value, role))
    return arrays


def _values_of(op: str) -> list[str]:
    """The inputs that share a dtype, and of which one may be a number."""
    return (
        ["x", "scalar"] if op == "scalar_bool" else [name for of, name in NUMBER_INPUTS if of == op]
    )
