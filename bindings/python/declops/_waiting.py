"""Blocks, whose calls on a GPU only queue, and which raise a bad index as they end.

`deferred()` is one, and so is a run of a compiled graph. The extension asks `current_collector`
where a call's error is to go. A collector has an error record of its own on each stream.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from . import _core

# Waits for some work, and returns its errors.
Collect = Callable[[], list[Exception]]


class Block:
    def __init__(self) -> None:
        self.collector = _core.new_collector(True)
        self.is_open = True
        # For the CUDA graphs that a compiler replayed in it, whose errors have other collectors.
        self.replays: dict[object, Collect] = {}

    def end(self) -> None:
        self.is_open = False
        errors = _core.close_collector(self.collector)
        for collect in self.replays.values():
            errors += collect()
        raise_first(errors)


class Scope(NamedTuple):
    block: Block
    # The collector of the calls that a compiler captures. Without one, a capture is the user's.
    captured: object = None


scope: ContextVar[Scope | None] = ContextVar("declops.scope", default=None)

# Autograd's threads inherit no context, so a scope is lent to them in PyTorch's own way.
_lend: Callable[[Scope | None], None] | None = None
_lent: Callable[[], Scope | None] | None = None


def _lend_to_autograd(lent: Scope | None) -> None:
    global _lend, _lent
    if _lend is None and "torch.autograd" in sys.modules:
        from ._torch_private.eager import lend_to_autograd, lent_to_autograd

        _lend, _lent = lend_to_autograd, lent_to_autograd
    if _lend:
        _lend(lent)


def current_scope() -> Scope | None:
    # A task or a thread that copied its context may outlive the block.
    found = scope.get() or (_lent() if _lent else None)
    return found if found and found.block.is_open else None


def current_collector(is_captured: bool) -> object:
    found = current_scope()
    return found and (found.captured if is_captured else found.block.collector)


def raise_first(errors: list[Exception]) -> None:
    if errors:
        for other in errors[1:]:
            errors[0].add_note(f"Also, on another stream or in a CUDA graph: {other}")
        raise errors.pop(0)


@contextmanager
def deferred() -> Iterator[None]:
    """A block in which calls on a GPU only queue. As it ends it waits, and raises a bad index.

    It does so however it ends, and covers the compiled functions and backward passes that run in
    it. Blocks nest. Each raises only the errors of its own calls, and so none of another thread's.
    """
    outer, inner = scope.get(), Scope(Block())
    scope.set(inner)
    try:
        _lend_to_autograd(inner)
        yield
    finally:
        scope.set(outer)
        _lend_to_autograd(outer)
        inner.block.end()
