"""The functions under torch.compile, make_fx and export, alone and inside torch.func."""

import warnings

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import declops.torch as ours
from torch_samples import CPU, Make
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def test_the_functions_trace_into_one_graph():
    def model(x, ids):
        order, offsets = ours.group_index(ids, size=x.shape[0])
        pooled = ours.pool_rows(x, ours.pull_rows(ids, order), offsets, reduce="mean")
        return ours.where(ours.scalar_bool(pooled, 1, op="gt"), pooled, 0.0).sum()

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows in (4, 7):
        x = CPU.values(rows, 3)
        got, expected = (torch.autograd.grad(f(x, CPU.ids()), x) for f in (compiled, model))
        torch.testing.assert_close(got, expected, rtol=0, atol=0)


def test_a_trace_follows_new_data():
    def function(x, index):
        return ours.pull_rows(x, index) + ours.pull_rows(x, [1])

    example = torch.zeros(3), torch.tensor([0])
    traces = [make_fx(function)(*example)]
    if hasattr(torch.jit, "trace"):
        with warnings.catch_warnings(action="ignore"):
            traces.append(torch.jit.trace(function, example))
    for trace in traces:
        assert trace(torch.tensor([1.0, 2, 4]), torch.tensor([2])).tolist() == [6]


@pytest.mark.parametrize(
    ("backend", "fullgraph"), [("declops", False), ("declops", True), ("inductor", True)]
)
def test_numpy_scalars_in_a_compiled_call(backend, fullgraph):
    def function(x, value, axis):
        if fullgraph:  # where an axis must be a constant, as it must for PyTorch's own ops
            axis = np.int64(1)
        return (
            ours.scatter_fill(x, [[1]], value, axis=axis),
            ours.pull_rows(x, np.int64(9), index_mode="skip", fill=np.float32(0.5), axis=axis),
            ours.where(ours.scalar_bool(x, value, op="gt"), x, value),
            ours.pull_rows(x, axis, along=axis),
        )

    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, fullgraph=fullgraph)
    x = torch.tensor([[1.0, 2], [3, 4]])
    for scalars in [
        (np.float32(2.5), np.int64(1)),
        (np.float32(1.5), np.int64(0)),
        (np.int64(3), np.int64(0)),
    ]:
        torch.testing.assert_close(compiled(x, *scalars), function(x, *scalars))


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "declops"])
def test_forward_mode_in_a_compiled_function(backend):
    def by_func(x, t):
        return torch.func.jvp(lambda x: ours.pull_rows(x, [2, 0]), (x,), (t,))[1]

    def by_duals(x, t):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(ours.pull_rows(forward_ad.make_dual(x, t), [2, 0]))[1]

    for function in (by_func, by_duals):
        torch.compiler.reset()
        compiled = torch.compile(function, backend=backend, fullgraph=True)
        assert compiled(torch.ones(3), torch.tensor([4.0, 5, 6])).tolist() == [6, 4]


def test_forward_mode_around_a_compiled_or_traced_function():
    def pull(x):
        return ours.pull_rows(x, [2, 0])

    x, t = torch.ones(3), torch.tensor([4.0, 5, 6])
    assert torch.func.linearize(pull, x)[1](t).tolist() == [6, 4]
    torch.compiler.reset()
    assert torch.func.jvp(torch.compile(pull, backend="declops"), (x,), (t,))[1].tolist() == [6, 4]
    for function in (pull, lambda x: x.index_select(0, torch.tensor([2, 0]))):
        with forward_ad.dual_level():
            out = torch.compile(function, backend="declops")(forward_ad.make_dual(x, t))
            assert forward_ad.unpack_dual(out).tangent.tolist() == [6, 4]


def loss(x, ids, offsets):
    """Of one graph, through each kind of rule for vmap."""
    order, starts = ours.group_index(ids, size=x.shape[0])
    rows = ours.pull_rows(x, ids)
    weights = ours.segment_softmax(rows.sum(1), ids, size=x.shape[0])
    pooled = ours.pool_rows(x, ids, offsets, weights)
    summed = ours.push_rows(x, ids, rows * rows, reduce="add")
    return pooled.sum() + (summed * ours.segment_reduce(rows, starts, order)).sum()


def per_sample_gradients(x, ids, offsets):
    return torch.func.vmap(torch.func.grad(loss), (None, 0, 0))(x, ids, offsets)


def graphs(device, count, nodes, edges):
    m = Make(device)
    ids = torch.randint(nodes, (count, edges), generator=m.generator)
    offsets = torch.randint(edges, (count, 4), generator=m.generator).sort().values
    return m.values(nodes, 2).detach(), ids.to(device), offsets.to(device)


def assert_like_a_loop(function, x, ids, offsets):
    leaf = x.clone().requires_grad_()
    looped = [
        torch.autograd.grad(loss(leaf, *each), leaf)[0] for each in zip(ids, offsets, strict=True)
    ]
    torch.testing.assert_close(function(x, ids, offsets), torch.stack(looped))


def assert_names_a_bad_index(function, x, ids, offsets):
    ids[0, 1] = len(x) + 1
    with pytest.raises(IndexError, match=f"value {len(x) + 1} "):
        function(x, ids, offsets)


@on_each_device
def test_transforms_compile_once_for_all_sizes(device):
    torch.compiler.reset()
    compiled = torch.compile(
        per_sample_gradients, backend="aot_eager", fullgraph=True, dynamic=True
    )
    assert_like_a_loop(compiled, *graphs(device, 3, 5, 7))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_like_a_loop(compiled, *graphs(device, 6, 9, 11))
        assert_names_a_bad_index(compiled, *graphs(device, 6, 9, 11))


@on_each_device
def test_inductor_keeps_the_check_of_a_batch(device):
    torch.compiler.reset()
    compiled = torch.compile(torch.func.vmap(ours.pool_rows), fullgraph=True)
    x, ids = torch.ones(2, 3, device=device), torch.tensor([[2], [0]], device=device)
    offsets = torch.tensor([[0, 1], [1, 1]], device=device)
    assert compiled(x, ids, offsets).tolist() == [[1], [0]]
    with pytest.raises(IndexError, match="value 4 "):
        compiled(x, ids + 2, offsets)


@pytest.mark.parametrize("mode", ["real", "symbolic"])
def test_make_fx_traces_transforms(mode):
    traced = make_fx(per_sample_gradients, tracing_mode=mode)(*graphs("cpu", 3, 5, 7))
    x, ids, offsets = graphs("cpu", *((3, 5, 7) if mode == "real" else (6, 9, 11)))
    assert_like_a_loop(traced, x + 1, ids.flip(0), offsets)
    assert_names_a_bad_index(traced, x, ids, offsets)


def test_export_takes_vmap():
    class Losses(torch.nn.Module):
        def forward(self, x, ids, offsets):
            return torch.func.vmap(loss, (None, 0, 0))(x, ids, offsets)

    x, ids, offsets = graphs("cpu", 3, 5, 7)
    exported = torch.export.export(Losses(), (x, ids, offsets)).run_decompositions().module()
    looped = [loss(x, *each) for each in zip(ids.flip(1), offsets, strict=True)]
    torch.testing.assert_close(exported(x, ids.flip(1), offsets), torch.stack(looped))
    assert_names_a_bad_index(exported, x, ids, offsets)


def test_transforms_go_around_a_compiled_function():
    torch.compiler.reset()
    compiled = torch.compile(loss, backend="eager")
    around = torch.func.vmap(torch.func.grad(compiled), (None, 0, 0))
    assert_like_a_loop(around, *graphs("cpu", 3, 5, 7))
