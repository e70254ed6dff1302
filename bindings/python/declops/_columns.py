"""Data that is no array, but of which NumPy makes one: lists, and columns such as pandas'."""

import sys
from typing import Any

import numpy
from numpy.typing import NDArray

SEQUENCES = (list, tuple, range)


def is_column(value: object) -> bool:
    """For a value of no known framework. A masked array or a fake tensor is more than its data."""
    torch = sys.modules.get("torch")
    if isinstance(value, (numpy.ndarray, numpy.generic)) or (torch and torch.is_tensor(value)):
        return False
    return hasattr(type(value), "__array__")


def list_array(values: Any, role: str) -> NDArray[Any]:
    try:
        return numpy.asarray(values)
    except ValueError:
        raise ValueError(f"{role} is a ragged list") from None
    except TypeError as error:
        if type(error).__name__ != "TracerArrayConversionError":
            raise
        raise TypeError(f"{role} holds a JAX tracer; use declops.jax") from None


def _holds_plain_floats(column: Any, array: NDArray[Any]) -> bool:
    """Whether a NaN in it is a number, and was no mark of a missing value before NumPy took it."""
    dtypes = [column.dtype] if hasattr(column, "dtype") else getattr(column, "dtypes", [None])
    return array.dtype.kind in "fc" and all(isinstance(each, numpy.dtype) for each in dtypes)


def _refuse_missing(column: Any, role: str, is_index: bool) -> None:
    find = getattr(column, "isna", None) or getattr(column, "is_null", None)
    missing = numpy.flatnonzero(numpy.asarray(find() if find else []))
    if len(missing):
        advice = 'fill them with -1, which index_mode="padded" skips' if is_index else "fill them"
        raise ValueError(
            f"{role} has missing values ({len(missing)}, the first at position {missing[0]}); "
            f"drop them, or {advice}"
        )


def column_array(column: Any, role: str, *, is_index: bool) -> NDArray[Any]:
    """As `numpy.asarray` gives it, which for most columns is a view."""
    array = numpy.asarray(column)
    # NumPy has no missing integer, so a column that holds one comes as floats or as objects.
    if array.dtype.kind not in "iub" and (is_index or not _holds_plain_floats(column, array)):
        _refuse_missing(column, role, is_index)
    if array.dtype.kind in "OSUT":
        advice = (
            "number its keys, with pandas.factorize or .cat.codes"
            if is_index
            else "convert it, as with to_numpy(dtype=...)"
        )
        raise TypeError(f"{role} gives NumPy the dtype {array.dtype}, and not numbers; {advice}")
    return array
