"""Averages each node's features with its neighbours', for several rounds, on every device.

The edges are grouped by their receiving node once, with group_index. Each round is then one
pool_rows, and gives the same bits on a CPU and on a GPU.
"""

import argparse
import hashlib
import importlib
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import declops
from edge_list import EdgeListError, read_edge_list


def average(features: Any, senders: Any, receivers: Any, rounds: int) -> Any:
    """Takes arrays of any kind, on any device, and returns the same kind."""
    order, offsets = declops.group_index(receivers, size=len(features))
    neighbours = declops.pull_rows(senders, order)
    for _ in range(rounds):
        features = declops.pool_rows(features, neighbours, offsets, reduce="mean")
    return features


def average_on(device: str, arrays: list[NDArray[Any]], rounds: int) -> tuple[NDArray[Any], float]:
    """The result on the host, and the milliseconds that it took on the device."""
    placed: list[Any] = arrays
    if device != "cpu":
        torch = importlib.import_module("torch")
        placed = [torch.from_numpy(array).to(device) for array in arrays]
    features, senders, receivers = placed
    average(features, senders, receivers, 1)  # loads the kernels
    start = time.perf_counter()
    with declops.deferred():  # A GPU's calls only queue, and the block waits once.
        result = average(features, senders, receivers, rounds)
    milliseconds = (time.perf_counter() - start) * 1e3
    return result if device == "cpu" else result.cpu().numpy(), milliseconds


def usable_devices() -> list[str]:
    devices = declops.devices()
    try:
        if devices == ["cpu"] or importlib.import_module("torch").cuda.is_available():
            return devices
    except ImportError:
        pass
    print("the GPU is left out: this example needs PyTorch with CUDA to hold its arrays")
    return ["cpu"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a text file with two whole-number ids a line")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--width", type=int, default=64, help="features for each node")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="lines of header")
    options = parser.parse_args()
    if min(options.rounds, options.width) < 1 or options.skip < 0:
        parser.error("--rounds and --width are at least 1, and --skip is at least 0")
    try:
        graph = read_edge_list(options.path, options.skip)
    except (OSError, EdgeListError) as error:
        sys.exit(f"{options.path}: {getattr(error, 'strerror', None) or error}")
    print(f"{graph.nodes} nodes, {len(graph.first)} edges, {options.rounds} rounds")

    features = np.random.default_rng(0).random((graph.nodes, options.width), np.float32)
    # Each node counts as its own neighbour, so one that no edge reaches keeps its features.
    itself = np.arange(graph.nodes)
    directions = {
        "forward": ([graph.first], [graph.second]),
        "backward": ([graph.second], [graph.first]),
        "both ways": ([graph.first, graph.second], [graph.second, graph.first]),
    }
    agree, devices = True, usable_devices()
    for direction, ends in directions.items():
        arrays = [features, *(np.concatenate([itself, *parts]) for parts in ends)]
        checksums = set()
        for device in devices:
            result, milliseconds = average_on(device, arrays, options.rounds)
            checksum = hashlib.sha256(result.tobytes()).hexdigest()[:16]
            checksums.add(checksum)
            print(f"{direction:<9} {device:<6} checksum {checksum} in {milliseconds:.2f} ms")
        agree &= len(checksums) == 1
    if len(devices) > 1:
        print("the same bits on every device" if agree else "DIFFERENT bits")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
