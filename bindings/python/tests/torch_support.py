"""The devices on which a test that uses PyTorch runs, and ways to tell what a call did."""

from collections import Counter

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


def profiled(call):
    """The call's result, and how often each op of declops and of ATen ran in it."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = call()
    names = [event.name.partition("::") for event in profile.events()]
    ours, theirs = (
        Counter(op for at, _, op in names if at == space) for space in ("declops", "aten")
    )
    return result, ours, theirs


def with_gradients(function, operands, order=1):
    """The outputs, and the derivatives of an uneven sum of them, up to that order."""
    outs = function(*operands)
    found = latest = [outs] if isinstance(outs, torch.Tensor) else list(outs)
    leaves = [t for t in operands if isinstance(t, torch.Tensor) and t.requires_grad]
    for step in range(order):
        live = [out for out in latest if out.requires_grad]
        if live:
            seeds = [(torch.arange(out.numel()) % 7 + 1).view(out.shape).to(out) for out in live]
            # Seeds that depend on the outputs give even a linear op a second derivative.
            goes_on = step + 1 < order
            seeds = (
                [seed * out for seed, out in zip(seeds, live, strict=True)] if goes_on else seeds
            )
            grads = torch.autograd.grad(
                live, leaves, seeds, create_graph=goes_on, materialize_grads=True
            )
            latest = [grad.to_dense() if grad.is_sparse else grad for grad in grads]
            found = [*found, *latest]
    return found
