"""The devices on which a test that uses PyTorch runs, and ways to tell whether a call waited."""

import pytest
import torch

import declops

HAS_GPU = "cuda:0" in declops.devices() and torch.cuda.is_available()
NEEDS_GPU = pytest.mark.skipif(not HAS_GPU, reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])


def hold(stream):
    """Keeps the stream busy for tens of milliseconds, so that misordered work overtakes it."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)


def side_stream(kind):
    if hasattr(kind, "cupy"):
        return torch.cuda.ExternalStream(kind.cupy.cuda.get_current_stream().ptr)
    return torch.cuda.current_stream()


def warmed(call):
    """The first call on a stream may wait for the device, which would hide a fault of order."""
    call()
    declops.synchronize()
    torch.cuda.synchronize()
    return call
