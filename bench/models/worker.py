"""One model, run in one way, in a fresh process that steps only when it is asked to."""

import ctypes
import hashlib
import os
import re
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import torch

import declops
import declops.torch

from .zoo import TASKS

# Enough to see each batch, and to compile for sizes that change.
FIRST_STEPS = 8


class Way(NamedTuple):
    is_compiled: bool
    has_switch: bool = False
    is_deterministic: bool = False


def _resident_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) << 10


def _peak_on_cpu(step: Callable[[], object]) -> int:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    at_rest = _resident_bytes("VmRSS")
    step()
    return _resident_bytes("VmHWM") - at_rest


def _peak_on_cuda(step: Callable[[], object]) -> int:
    def outside_pytorch() -> int:
        torch.cuda.synchronize()
        free, total = torch.cuda.mem_get_info()
        return total - free - torch.cuda.memory_reserved()

    torch.cuda.reset_peak_memory_stats()
    at_rest = torch.cuda.memory_allocated() + outside_pytorch()
    step()
    return torch.cuda.max_memory_allocated() + outside_pytorch() - at_rest


def serve(pipe: Connection, name: str, way: Way, device: str, shrink: int, caches: str) -> None:
    """Sends a checksum after the first steps. Then answers a time to run for with the seconds of a
    step, and None with the bytes that a step needs, declops' scratch included."""
    if way.has_switch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = caches
        declops.torch.enable()
    # Deterministic mode asks this of cuBLAS.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.manual_seed(0)
    task = TASKS[name](device, shrink)
    if way.is_deterministic or (task.needs_deterministic_mode and device == "cuda"):
        torch.use_deterministic_algorithms(True)
    steps = task.steps(torch.compile(task.model) if way.is_compiled else task.model)
    wait = torch.get_device_module(device).synchronize

    for _ in range(FIRST_STEPS):
        state = next(steps)
    digest = hashlib.sha256()
    for tensor in state:
        digest.update(tensor.detach().cpu().contiguous().view(torch.uint8).numpy().tobytes())
    torch.cuda.empty_cache()
    pipe.send(digest.hexdigest()[:12])

    while (seconds := pipe.recv()) is not None:
        next(steps)  # Another process has had the caches.
        wait()
        count, start = 0, time.perf_counter()
        while not count or time.perf_counter() - start < seconds:
            next(steps)
            count += 1
        wait()
        pipe.send((time.perf_counter() - start) / count)
    declops.empty_cache()
    pipe.send((_peak_on_cpu if device == "cpu" else _peak_on_cuda)(lambda: next(steps)))
    pipe.recv()  # The others' figures hold only while this one's memory stays.
