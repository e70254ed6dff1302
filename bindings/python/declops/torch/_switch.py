"""The switch, which moves an unmodified program's indexing ops into declops."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._torch_private.compiler import intercept_inductor, outside_dynamo
from .._torch_private.eager import destroy_library
from . import _inductor, _overrides, _settings
from ._settings import Settings

_lock = threading.Lock()
_library: Any = None


@outside_dynamo
def _move(settings: Settings | None) -> Settings | None:
    global _library
    with _lock:
        if settings and not _library:
            intercept_inductor(_inductor.compile_by_switch)
            _library = _overrides.register()
        elif _library and not settings:
            destroy_library(_library)
            _library = None
        before, _settings.current, _settings.is_on = _settings.current, settings, bool(settings)
    return before


def enable(*, strict: bool = False, check: bool = False) -> None:
    """From now on, PyTorch's writes by index and the gradients of its reads run in declops.

    That holds on every thread, in eager mode and under `torch.compile`. `strict` makes it an error
    for such an op to stay with PyTorch, if its result could vary between runs. With `check`, an
    eager call on a GPU waits and raises a bad index, which would otherwise stop the device.
    """
    _move(Settings(strict, check))


def disable() -> None:
    """Gives PyTorch its own kernels back."""
    _move(None)


@contextmanager
def enabled(*, strict: bool = False, check: bool = False) -> Iterator[None]:
    """`enable` for a block or a function, at whose end the switch goes back to where it was."""
    before = _move(Settings(strict, check))
    try:
        yield
    finally:
        _move(before)
