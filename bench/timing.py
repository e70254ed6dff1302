"""Clocks: a call's median time, the machine's copy rate, and the kernels behind a call."""

import ctypes
import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from .peers import Call, Peer

# Calls are timed in batches this long, so that the wait at the end costs little.
BATCH_SECONDS = 0.004
# Rivals take this many turns each, so that a machine's changing pace falls on all alike.
TURNS = 8
# A call this quick first runs untimed in each turn, to have the caches as it leaves them.
WARMED_SECONDS = 0.03
# A call this slow is timed only once.
SLOW_SECONDS = 0.5
# Aligned allocations fragment glibc's heap, so it grows for a dozen calls before it settles.
# A batch with this many page faults a call is run again, up to a limit.
MANY_FAULTS = 100
MOST_RERUNS = 24


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks, so that no peer pays for page faults."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt:
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        mallopt(trim_threshold, -1)
        mallopt(mmap_max, 0)
        mallopt(arena_max, 1)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


class Stopwatch:
    """Samples, turn by turn, the time of a call that has already run once."""

    def __init__(self, call: Call, wait: Callable[[Any], None]) -> None:
        self._call, self._wait = call, wait
        self._reruns = 0
        self._calls = 0  # in a batch
        self._estimate = 0.0
        self._samples: list[float] = []

    def _batch(self, calls: int) -> float:
        while True:
            faults, start = _page_faults(), time.perf_counter()
            for _ in range(calls - 1):
                self._call()
            self._wait(self._call())
            elapsed = time.perf_counter() - start
            if _page_faults() - faults < MANY_FAULTS * calls or self._reruns == MOST_RERUNS:
                return elapsed / calls
            self._reruns += 1

    def take_turn(self, seconds: float) -> None:
        if not self._calls:
            self._estimate = self._batch(1)
            if self._estimate < BATCH_SECONDS:
                self._estimate = self._batch(int(BATCH_SECONDS / self._estimate))
            self._calls = max(round(BATCH_SECONDS / self._estimate), 1)
        elif self._estimate < WARMED_SECONDS:
            self._batch(1)
        while seconds > 0 and self._estimate <= SLOW_SECONDS:
            self._samples.append(self._batch(self._calls))
            seconds -= self._samples[-1] * self._calls

    def median_us(self) -> float:
        return statistics.median(self._samples or [self._estimate]) * 1e6


def copy_rate(device: str) -> float:
    """GB/s, reads and writes both counted, of a copy far larger than the caches."""
    src = torch.ones(1 << (28 if device == "cuda" else 26), device=device)
    dest = src.clone()
    watches = [Stopwatch(lambda: dest.copy_(src), Peer(device).wait) for _ in range(3)]
    for watch in watches:
        watch.take_turn(0.1)
    return 2 * src.nbytes / min(watch.median_us() for watch in watches) / 1e3


@cache
def _capturing_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


def capture(call: Call, calls: int) -> Call:
    """A function that replays some calls as one CUDA graph, and returns the last one's result."""
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    # torch.cuda.graph() would also collect garbage and empty the caches, which takes far longer.
    with torch.cuda.stream(_capturing_stream()):
        call()  # Whatever a first call on this stream sets up stays out of the graph.
        torch.cuda.synchronize()
        graph.capture_begin()
        try:
            for _ in range(calls):
                result = call()
        finally:
            graph.capture_end()

    def replay() -> Any:
        graph.replay()
        return result

    return replay


def kernel_times(call: Call) -> list[tuple[str, float, float]]:
    """(name, launches, microseconds) of each CUDA kernel in one call, in launch order."""
    calls = 5
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
    spans: dict[str, list[float]] = {}
    for event in sorted(profile.events() or [], key=lambda event: event.time_range.start):
        if event.device_type.name == "CUDA":
            spans.setdefault(event.name, []).append(event.time_range.elapsed_us())
    return [(name, len(times) / calls, sum(times) / calls) for name, times in spans.items()]
