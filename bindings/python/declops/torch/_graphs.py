"""Makes a compiled graph wait once for its bad indices, whichever compiler made it."""

from functools import partial
from typing import Any

import torch

from .. import _core
from .._torch_private.replays import Boxed
from .._waiting import Block, Scope, current_scope, scope

_cuda: Any = torch.cuda


class WaitOnce:
    """Runs one graph as a block, or as a part of the `deferred()` block that it is in."""

    def __init__(self) -> None:
        # The replays of a CUDA graph report to the collector that it was captured with.
        self._captured = _core.new_collector(False)

    def __call__(self, graph: Boxed, inputs: list[Any]) -> Any:
        if not _cuda.is_initialized() or _cuda.is_current_stream_capturing():
            return graph(inputs)  # on the CPU, or in a capture that its caller made
        outer = current_scope()
        block = outer.block if outer else Block()
        token = scope.set(Scope(block, self._captured))
        try:
            return graph(inputs)
        finally:
            scope.reset(token)
            for device in _core.collector_devices(self._captured):
                stream = _cuda.current_stream(device)
                block.replays[self, stream] = partial(self._collect_replay, stream)
            if not outer:
                block.end()

    def _collect_replay(self, stream: torch.cuda.Stream) -> list[Exception]:
        stream.synchronize()
        return _core.collect(self._captured)
