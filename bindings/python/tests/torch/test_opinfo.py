"""PyTorch's own samples and error inputs for each op that the switch takes.

The reference is PyTorch on the CPU, where duplicates have an order. Compiling takes seconds, so
only a seeded few of the samples are compiled, unless DECLOPS_TEST_OPINFO is "all".
"""

import functools
import logging
import os
import random
import re
import warnings

import pytest
import torch
from torch.utils import _pytree as pytree

import declops
import declops.torch as ours
from torch_support import on_each_device, profiled, with_gradients

pytestmark = pytest.mark.filterwarnings("ignore")

REDUCTIONS = ("mean", "prod", "amin", "amax")
WRITES = (
    *("index_add", "index_copy", "index_fill", "index_put", "put", "scatter", "scatter_add"),
    *(f"index_reduce.{each}" for each in REDUCTIONS),
    *(f"scatter_reduce.{each}" for each in ("sum", *REDUCTIONS)),
    *("bincount", "_segment_reduce.lengths", "_segment_reduce.offsets"),
    *(f"nn.functional.max_unpool{rank}d.grad" for rank in (1, 2, 3)),
    "_unsafe_masked_index_put_accumulate",
)
READS = (
    *("gather", "index_select", "take", "take_along_dim", "__getitem__"),
    *("nn.functional.embedding", "nn.functional.embedding_bag"),
)
OPS = (*WRITES, *READS)
DTYPES = (torch.float64, torch.float32, torch.bfloat16, torch.int32, torch.bool, torch.complex64)

COMPILES_ALL = os.environ.get("DECLOPS_TEST_OPINFO") == "all"
COMPILED_OPS = OPS if COMPILES_ALL else random.Random(1).sample(OPS, 6)
SAMPLES_IN_A_GRAPH = 25 if COMPILES_ALL else 3

# All that may be said of a sample that stays with PyTorch.
EXCUSES = re.compile(
    "index is empty|only counts|batched|reduction of segments|summed later|adds nothing"
    "|a scalar or an empty tensor|complex|mean"
)


@functools.cache
def op_info(name):
    # The import takes seconds, and sets a seed.
    with torch.random.fork_rng(devices=()), warnings.catch_warnings():
        from torch.testing._internal.common_methods_invocations import op_db
    return next(op for op in op_db if name in (op.name, f"{op.name}.{op.variant_test_name}"))


def usual_dtype(name):
    return torch.int32 if name == "bincount" else torch.float32


class Sample:
    """A call as a function of its tensors."""

    def __init__(self, sample):
        # Some versions take a slice apart, and some do not.
        is_slice = lambda each: isinstance(each, slice)  # noqa: E731
        parts = (sample.input, *sample.args), sample.kwargs
        self._leaves, self._structure = pytree.tree_flatten(parts, is_leaf=is_slice)
        self._tensors = [each for each in self._leaves if isinstance(each, torch.Tensor)]

    def tensors(self, device, widen=False):
        def copied(x):
            dtype = torch.float64 if widen and x.is_floating_point() else x.dtype
            return x.detach().to(device, dtype, copy=True).requires_grad_(x.requires_grad)

        return [copied(each) for each in self._tensors]

    def bound(self, op):
        leaves, structure = (
            [... if isinstance(each, torch.Tensor) else (each,) for each in self._leaves],
            self._structure,
        )

        def call(*tensors, **more):
            given = iter(tensors)
            filled = [next(given) if each is ... else each[0] for each in leaves]
            arguments, keywords = pytree.tree_unflatten(filled, structure)
            return op(*arguments, **keywords, **more)

        return call


def samples_of(info, dtype):
    torch.manual_seed(0)
    needs_grad = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    return list(map(Sample, info.sample_inputs("cpu", dtype, requires_grad=needs_grad)))


def said(caplog):
    return [message for name, _, message in caplog.record_tuples if name == "declops.torch"]


def unexcused(caplog):
    return [message for message in said(caplog) if not EXCUSES.search(message)]


def assert_same(found, expected, dtype):
    tolerance = (
        {"rtol": 0.04, "atol": 0.3} if dtype == torch.bfloat16 else {"rtol": 1e-4, "atol": 1e-4}
    )
    for mine, theirs in zip(found, expected, strict=True):
        is_exact = not (mine.is_floating_point() or mine.is_complex())
        assert mine.dtype == theirs.dtype or dtype == torch.bfloat16
        torch.testing.assert_close(
            mine.cpu().to(theirs.dtype), theirs, equal_nan=True, **({} if is_exact else tolerance)
        )


def eager_results(info, sample, device, dtype, widen=False):
    order = 2 if info.supports_gradgrad and dtype == torch.float64 else 1
    found = with_gradients(sample.bound(info.op), sample.tensors(device, widen), order)
    with torch.no_grad():
        if info.inplace_variant:
            found.append(sample.bound(info.inplace_variant)(*sample.tensors(device, widen)))
        if info.supports_out:
            for out in found[0].new_empty(0), torch.zeros_like(found[0]):
                assert sample.bound(info.op)(*sample.tensors(device, widen), out=out) is out
                found.append(out)
    return found


@on_each_device
@pytest.mark.parametrize("name", OPS)
def test_samples_in_eager_mode(device, name, caplog):
    info = op_info(name)
    caplog.set_level(logging.INFO, "declops.torch")
    dtypes = info.supported_dtypes("cpu") & info.supported_dtypes(device)
    for dtype in (each for each in DTYPES if each in dtypes):
        samples = samples_of(info, dtype)
        expected = [
            eager_results(info, each, "cpu", dtype, dtype == torch.bfloat16) for each in samples
        ]

        def run(samples=samples, dtype=dtype):
            return [eager_results(info, each, device, dtype) for each in samples]

        with ours.enabled(strict=not dtype.is_complex):
            if dtype == usual_dtype(name):
                found, in_declops, _ = profiled(run)
                assert in_declops
            else:
                found = run()
        for mine, theirs in zip(found, expected, strict=True):
            assert_same(mine, theirs, dtype)
            assert mine[0].stride() == theirs[0].stride() or device != "cpu" or mine[0].numel() < 2
    assert unexcused(caplog) == []


@on_each_device
@pytest.mark.parametrize("name", COMPILED_OPS)
def test_samples_compiled(device, name, caplog):
    info, dtype = op_info(name), usual_dtype(name)
    caplog.set_level(logging.INFO, "declops.torch")
    samples, proved = samples_of(info, dtype), False
    if name == "index_fill" and torch.__version__ < "2.16":
        # The gradient of a value calls `_unique`, for which Inductor has the wrong size.
        samples = [each for each in samples if len(each.tensors("cpu")) == 2]
    if not COMPILES_ALL:
        samples = random.Random(name).sample(samples, SAMPLES_IN_A_GRAPH)
    for start in range(0, len(samples), SAMPLES_IN_A_GRAPH):
        batch = samples[start : start + SAMPLES_IN_A_GRAPH]
        calls = [(each.bound(info.op), len(each.tensors("cpu"))) for each in batch]

        def all_calls(*tensors, calls=calls):
            given = iter(tensors)
            return [call(*[next(given) for _ in range(count)]) for call, count in calls]

        def results(function, device, batch=batch):
            return with_gradients(function, [t for each in batch for t in each.tensors(device)])

        expected = results(all_calls, "cpu")
        torch.compiler.reset()
        with ours.enabled(strict=True):
            compiled = torch.compile(all_calls)
            assert_same(results(compiled, device), expected, dtype)
            _, in_declops, _ = profiled(functools.partial(results, compiled, device))
        proved |= bool(in_declops)
    assert proved or (said(caplog) and not COMPILES_ALL)
    assert unexcused(caplog) == []


def error_inputs(name, device):
    info = op_info(name.removesuffix(".grad"))
    return [(info, each) for each in info.error_inputs(device)] if info.error_inputs_func else []


def run_error_input(info, case):
    sample = case.sample_input
    return info.op(sample.input, *sample.args, **sample.kwargs)


@on_each_device
def test_error_inputs_in_eager_mode(device):
    cases = [case for name in OPS for case in error_inputs(name, device)]
    # On a GPU PyTorch has none for an index out of range, which would stop the device.
    assert len(cases) > (25 if device == "cpu" else 20)
    with ours.enabled(check=True):
        for info, case in cases:
            with pytest.raises(Exception) as caught:  # noqa: PT011
                run_error_input(info, case)
            if isinstance(caught.value, declops.BadIndexError):
                assert re.search("out of (bounds|range)|invalid max index", case.error_regex)
            else:
                assert isinstance(caught.value, case.error_type)
                assert re.search(case.error_regex, str(caught.value))


@on_each_device
@pytest.mark.parametrize("name", COMPILED_OPS if COMPILES_ALL else ["index_add", "scatter_add"])
def test_error_inputs_compiled(device, name):
    for info, case in error_inputs(name, device):
        # A compiled graph writes to fresh memory, and so has a result for these.
        if "unsupported operation" not in case.error_regex:
            torch.compiler.reset()
            with ours.enabled(), pytest.raises((RuntimeError, case.error_type, IndexError)):
                torch.compile(run_error_input)(info, case)
