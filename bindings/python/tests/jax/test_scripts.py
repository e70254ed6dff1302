"""The example and the benchmark. No test here depends on a time."""

import re
from unittest import mock

import numpy as np
import pytest

from script_support import load, run_main


@pytest.mark.usefixtures("device")
def test_the_graph_network_learns_as_with_xla_and_repeats(tmp_path):
    random = np.random.default_rng(0)
    first = random.integers(0, 200, 2000)
    # Most edges stay within a group of 20 nodes.
    second = first // 20 * 20 + random.integers(0, 22, len(first))
    np.savetxt(tmp_path / "edges", np.stack([first, second], 1), "%d")
    example = load("jax_graph_network")
    ours, again, xla = (
        run_main(example, tmp_path / "edges", "--steps", 30, "--sums", sums)[1]
        for sums in ("declops", "declops", "xla")
    )
    assert ours == again
    losses, xla_losses = ([*map(float, re.findall(r"\d\.\d{4}", each))] for each in (ours, xla))
    assert losses == pytest.approx(xla_losses, rel=0.02)
    assert losses[1] < 0.8 * losses[0]


def test_the_benchmark_checks_and_times_wide_and_narrow_rows(device):
    platform = "cpu" if device.platform == "cpu" else "cuda"
    arguments = platform, "^(molecule_pool|histogram|tiny_call)$", "--seconds", 0.001
    with mock.patch.object(load("bench.timing", "."), "keep_freed_memory"):
        status, printed = run_main(load("bench.jit", "."), *arguments)
    assert status == 0
    for start in ("molecule_pool", "tiny_call", "rows of 32 or more: decl", "narrower rows: decl"):
        assert re.search(rf"^{start}.* \d+\.\d\d", printed, re.MULTILINE)
