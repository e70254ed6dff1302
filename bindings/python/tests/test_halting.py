"""check="halt". A halt ends the CUDA context, so each runs in a process of its own."""

import numpy as np
import pytest

import declops
from array_kinds import run_python

torch = pytest.importorskip("torch")
from torch_support import NEEDS_GPU  # noqa: E402

SCRIPT = """
import ctypes, os, torch, declops

x, index = torch.ones(3, device="cuda"), torch.tensor([0, 1], device="cuda")
{}
try:
    torch.cuda.synchronize()
except RuntimeError as error:
    print(error, flush=True)
ctypes.CDLL(None).fflush(None)  # where the device printed
os._exit(0)
"""
EAGER = """
index[1] = 9
declops.pull_rows(x, index, check="halt")
"""
REPLAYED = """
declops.pull_rows(x, index, check="halt")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    declops.pull_rows(x, index, check="halt")
graph.replay()
torch.cuda.synchronize()
index[1] = 9
graph.replay()
"""


def test_on_the_cpu_the_call_raises():
    assert declops.gather(np.arange(3), [2], check="halt").tolist() == [2]
    with pytest.raises(declops.BadIndexError):
        declops.gather(np.arange(3), [9], check="halt")


def test_no_other_word_is_taken():
    with pytest.raises(ValueError, match="'halt'"):
        declops.gather(np.arange(3), [2], check="stop")


@NEEDS_GPU
@pytest.mark.parametrize("calls", [EAGER, REPLAYED], ids=["eager", "replayed"])
def test_a_bad_index_stops_the_device(calls):
    printed = run_python(SCRIPT.format(calls)).stdout
    assert "declops: pull_rows: index has the value 9 at position 1, outside [0, 3)" in printed
    assert "device-side assert" in printed


@NEEDS_GPU
def test_an_error_that_was_left_for_synchronize_stops_nothing():
    calls = """
declops.gather(x, index + 8, check=False)
print(declops.gather(x, index, check="halt").tolist(), flush=True)
try:
    declops.synchronize()
except declops.BadIndexError as error:
    print(error.value, flush=True)
"""
    assert run_python(SCRIPT.format(calls)).stdout == "[1.0, 1.0]\n8\n"
