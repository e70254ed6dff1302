"""Clocks: a call's median time, the machine's copy rate, and the kernels behind a call."""

import ctypes
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from .peers import Call, Peer

# Calls are timed in batches this long, so that the wait at the end costs little.
BATCH_SECONDS = 0.004
FEWEST_BATCHES = 5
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


def median_us(call: Call, wait: Callable[[Any], None], seconds: float) -> float:
    """The median time of a call that has already run once, sampled for about `seconds`."""

    reruns = 0

    def batch(calls: int) -> float:
        nonlocal reruns
        while True:
            faults, start = _page_faults(), time.perf_counter()
            for _ in range(calls - 1):
                call()
            wait(call())
            elapsed = time.perf_counter() - start
            if _page_faults() - faults < MANY_FAULTS * calls or reruns == MOST_RERUNS:
                return elapsed / calls
            reruns += 1

    estimate = batch(1)
    if estimate > SLOW_SECONDS:
        return estimate * 1e6
    if estimate < BATCH_SECONDS:
        estimate = batch(int(BATCH_SECONDS / estimate))
    calls = max(round(BATCH_SECONDS / estimate), 1)
    samples: list[float] = []
    while len(samples) < FEWEST_BATCHES or sum(samples) * calls < seconds:
        samples.append(batch(calls))
    return statistics.median(samples) * 1e6


def copy_rate(device: str) -> float:
    """GB/s, reads and writes both counted, of a copy far larger than the caches."""
    src = torch.ones(1 << (28 if device == "cuda" else 26), device=device)
    dest = src.clone()
    best = min(median_us(lambda: dest.copy_(src), Peer(device).wait, 0.1) for _ in range(3))
    return 2 * src.nbytes / best / 1e3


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
