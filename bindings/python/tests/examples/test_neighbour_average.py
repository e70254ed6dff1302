"""Neighbour averaging, from a file to its checksums."""

import hashlib
import re

import numpy as np
import pytest

from script_support import load, run_main
from torch_support import HAS_GPU

example = load("neighbour_average")


def test_each_direction_and_device_gives_the_bits_of_a_plain_loop(tmp_path):
    edges = (np.random.default_rng(1).random((400, 2)) ** 2 * 60).astype(int) * 1000 + 7
    np.savetxt(tmp_path / "edges", edges, "%d", "\t")
    status, printed = run_main(example, tmp_path / "edges", "--rounds", 3, "--width", 5)
    assert status == 0

    numbers = {node: at for at, node in enumerate(dict.fromkeys(edges.ravel()))}
    forward = [(numbers[a], numbers[b]) for a, b in edges]
    backward = [(b, a) for a, b in forward]
    for name, pairs in {
        "forward": forward,
        "backward": backward,
        "both ways": forward + backward,
    }.items():
        x = np.random.default_rng(0).random((len(numbers), 5), np.float32)
        for _ in range(3):
            sums, counts = x.astype(np.float64), np.ones((len(x), 1))
            for sender, receiver in pairs:
                sums[receiver] += x[sender]
                counts[receiver] += 1
            x = (sums / counts).astype(np.float32)
        found = dict(re.findall(rf"{name} +(\S+) +checksum (\w+)", printed))
        assert set(found.values()) == {hashlib.sha256(x.tobytes()).hexdigest()[:16]}
        assert ("cuda:0" in found) == HAS_GPU


def test_a_missing_file_is_a_message(tmp_path):
    with pytest.raises(SystemExit, match="No such file"):
        run_main(example, tmp_path / "absent")
