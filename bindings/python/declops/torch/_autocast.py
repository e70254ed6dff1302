"""Under autocast, floats of several dtypes become the widest, as in cat and index_put."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .._signatures import WRITES
from ._library import ops

_WIDER_SUMS = (
    (torch.float16, torch.float32),
    (torch.bfloat16, torch.float32),
    (torch.float32, torch.float64),
)


def _converted(operand: Any, dtype: torch.dtype) -> Any:
    if isinstance(operand, list):
        return [_converted(each, dtype) for each in operand]
    is_float = isinstance(operand, Tensor) and operand.is_floating_point()
    return operand.to(dtype) if is_float else operand


def _widens_its_terms(name: str, operands: Sequence[Any], attributes: Mapping[str, Any]) -> bool:
    is_sum = name == "scatter_add" or attributes.get("reduce") in ("add", "sum")
    if name not in WRITES or not is_sum:
        return False
    return (operands[2].dtype, operands[0].dtype) in _WIDER_SUMS


def promoted(name: str, operands: Sequence[Any], attributes: Mapping[str, Any]) -> Sequence[Any]:
    flat = [item for each in operands for item in (each if isinstance(each, list) else [each])]
    dtypes = {t.dtype for t in flat if isinstance(t, Tensor) and t.is_floating_point()}
    if len(dtypes) < 2 or _widens_its_terms(name, operands, attributes):
        return operands
    widest = functools.reduce(torch.promote_types, dtypes)
    return [_converted(each, widest) for each in operands]


def promoting_kernel(name: str, device: str) -> Callable[..., Any]:
    def kernel(*operands: Any, **attributes: Any) -> Any:
        widest = promoted(name, operands, attributes)
        torch.set_autocast_enabled(device, False)
        try:
            return getattr(ops, name).default(*widest, **attributes)
        finally:
            torch.set_autocast_enabled(device, True)

    return kernel
