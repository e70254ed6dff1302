"""The sharded embedding table, against a plain loop."""

import hashlib
import re
import subprocess
import sys
from argparse import Namespace

import numpy as np
import torch

from script_support import load
from torch_support import on_each_device


def train_in_one_loop(example, options):
    """The sharded example's training, in NumPy on one table."""
    table = example.initial_rows(torch.arange(options.rows), options.width).numpy()
    for step in range(options.steps):
        ids, targets = (tensor.numpy() for tensor in example.batch(step, options))
        count = example.IDS_PER_SAMPLE
        total = sum(table[ids[:, slot]].astype(np.float64) for slot in range(count))
        means = (total / count).astype(np.float32)
        steps = 2 * (means - targets) / count * example.LEARNING_RATE
        np.subtract.at(table, ids.ravel(), steps.repeat(count, 0))
    assert np.isfinite(table).all()
    return hashlib.sha256(table.tobytes()).hexdigest()[:16]


@on_each_device
def test_one_two_and_three_ranks_end_with_the_bits_of_a_plain_loop(device):
    example = load("sharded_embedding")
    sizes = {"rows": 101, "width": 5, "batch": 50, "steps": 4}
    command = [sys.executable, example.__file__, device, *(f"--{k}={v}" for k, v in sizes.items())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    expected = train_in_one_loop(example, Namespace(**sizes))
    found = re.findall(r"ranks: (\d), .* checksum (\w+)", done.stdout)
    assert found == [("1", expected), ("2", expected), ("3", expected)]
