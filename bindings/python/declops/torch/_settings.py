"""The position of the switch, and what follows from it for one call."""

import functools
import logging
import warnings
from typing import Any, Literal, NamedTuple

import torch

import declops

from .._waiting import current_scope

_cuda: Any = torch.cuda
_log = logging.getLogger("declops.torch")

Check = bool | Literal["halt"] | None


class Settings(NamedTuple):
    strict: bool
    check: bool


current: Settings | None = None
is_on = False  # `current is not None`, as a constant that Dynamo can guard


class Declined(Exception):
    """Raised, before anything is written, by a call that is to stay with PyTorch."""

    def __init__(self, reason: str, *, could_vary: bool = True) -> None:
        super().__init__(reason)
        self.could_vary = could_vary


def leave_to_pytorch(name: str, why: Declined) -> None:
    pytorch_repeats = (
        torch.are_deterministic_algorithms_enabled()
        and not torch.is_deterministic_algorithms_warn_only_enabled()
    )
    if current and current.strict and why.could_vary and not pytorch_repeats:
        message = f"strict=True refuses {name}, which stays with PyTorch and could vary: {why}"
        raise RuntimeError(message) from None
    _log.info("%s stays with PyTorch: %s", name, why)


@functools.cache
def is_served(device: torch.device) -> bool:
    found = device.type == "cpu" or str(device) in declops.devices()
    if not found and device.type != "meta":
        warnings.warn(f"declops cannot run on {device}; PyTorch will", stacklevel=1)
    return found


def is_capturing() -> bool:
    return bool(_cuda.is_initialized() and _cuda.is_current_stream_capturing())


def switched_check(*, may_wait: bool) -> Check:
    """The `check` of a call that the program did not ask for, and so will not collect errors of."""
    scope = current_scope()
    if scope and scope.captured:
        return None
    return None if (scope or may_wait) and not is_capturing() else "halt"
