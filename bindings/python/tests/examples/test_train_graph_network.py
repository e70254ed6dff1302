"""The graph network, trained eagerly and with the switch."""

import re

import numpy as np
import torch

from script_support import load, run_main
from torch_support import on_each_device


@on_each_device
def test_the_graph_network_trains_in_declops_and_repeats(device):
    torch.compiler.reset()
    arguments = [device, "--nodes", 2048, "--width", 16, "--steps", 12]
    status, printed = run_main(load("train_graph_network"), *arguments)
    assert status == 0
    assert re.search(r"^declops .* weights (\w+) and \1: identical$", printed, re.MULTILINE)
    eager, _, ours = map(float, re.findall(r"loss ([\d.]+)", printed))
    assert abs(ours - eager) < 0.01 * eager
    assert ours < np.log(8) - 0.1, "no better than a guess"
    calls = printed.splitlines()[-1]
    assert "aten::" not in calls
    assert all(f"declops::{op}" in calls for op in ("segment_softmax", "pool_rows", "dot_rows"))
