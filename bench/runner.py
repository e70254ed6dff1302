"""A whole run: chooses workloads, starts the peers, and prints and saves each row."""

import argparse
import importlib
import os
import platform
import re
import sys
from pathlib import Path

import torch

from . import baseline, peers, tables, timing
from .inputs import CPU_SHRINK
from .measure import Meter
from .results import Results
from .workloads import GROUPS, Workload


def _choose(options: argparse.Namespace) -> list[tuple[str, Workload]]:
    matching = [
        (group, workload)
        for group, workloads in GROUPS.items()
        for workload in workloads
        if options.filter.search(workload.name) and workload.fits(options.shrink)
    ]
    chosen = [(group, workload) for group, workload in matching if group in options.groups]
    if not chosen:
        hint = f"; add --groups {matching[0][0]}" if matching else ""
        sys.exit(f"no workload of {', '.join(options.groups)} matches the filter{hint}")
    return chosen


def _start_peers(device: str, wanted: list[str]) -> dict[str, peers.Peer]:
    started = {}
    for name, (_, devices, start) in peers.PEERS.items():
        if name in wanted and device in devices:
            try:
                started[name] = start(device)
            except Exception as error:  # It may be absent, or not work on this device.
                print(f"{name} is left out: {error}")
    return started


def _hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"


def _new_results(options: argparse.Namespace, peer_names: list[str]) -> Results:
    modules = ["declops", "torch", *(peers.PEERS[name][0] for name in peer_names)]
    return Results(
        device=options.device,
        hardware=_hardware(options.device),
        command=options.command,
        versions={m: str(getattr(importlib.import_module(m), "__version__", "")) for m in modules},
        shrink=options.shrink,
        copy_rate=timing.copy_rate(options.device),
        peers=peer_names,
        has_baseline=options.baseline is not None,
    )


def _restart_if_gpu_is_lost() -> None:
    """A fault in a kernel ends the CUDA context, and only a new process gets another."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        print("the CUDA context is lost; going on in a new process", flush=True)
        os.execv(sys.executable, [*sys.orig_argv, "--resume"])


def _leave_memory_for_peers() -> None:
    """PyTorch keeps what it frees, where JAX and CuPy cannot have it."""
    if torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[1] // 3:
        torch.cuda.empty_cache()


def run(options: argparse.Namespace, json_path: Path) -> Results:
    if options.device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    options.shrink = options.shrink or (1 if options.device == "cuda" else CPU_SHRINK)
    chosen = _choose(options)
    timing.keep_freed_memory()
    started = _start_peers(options.device, options.peers)
    results = Results.load(json_path) if options.resume else _new_results(options, list(started))
    seconds = options.seconds or (0.04 if options.device == "cuda" else 0.25)
    other_build = baseline.load(options.baseline) if options.baseline else None
    meter = Meter(results, started, other_build, seconds, options.kernels)
    print(tables.heading(results), flush=True)
    done = {row.name for row in results.rows}
    for group, workload in chosen:
        if workload.name in done:
            continue
        row = meter.measure(group, workload)
        print(*tables.lines(results, row), sep="\n", flush=True)
        results.rows.append(row)
        results.save(json_path)
        if options.device == "cuda":
            _restart_if_gpu_is_lost()
            _leave_memory_for_peers()
    return results
