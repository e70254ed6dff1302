"""torch.compile(backend="declops") against eager PyTorch, with proof of where each op ran."""

import logging

import numpy as np
import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

import declops
from torch_support import on_each_device

INDEXING = ("gather", "scatter", "index", "_index", "_unsafe_index", "embedding", "take", "put")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def inputs(device, dtype=torch.float64, rows=5):
    """x, src, ids with repeats, and distinct ids."""
    generator = torch.Generator().manual_seed(rows)
    x, src = (torch.rand(n, 4, 3, generator=generator) * 9 + 1 for n in (rows, 6))
    ids = torch.tensor([1, 3, 1, 0, 1, 3], device=device)
    floats = dtype.is_floating_point or dtype.is_complex
    x, src = (t.to(device, dtype).requires_grad_(floats) for t in (x, src))
    return x, src, ids, torch.tensor([2, 0, 3], device=device)


def spread(ids, like):
    return ids[:, None, None].expand(-1, *like.shape[1:])


def assigned(x, where, values):
    x = x.clone()
    x[where] = values
    return x


def results(function, operands):
    """The outputs, and the gradients of an uneven sum of them."""
    outs = function(*operands)
    outs = [outs] if isinstance(outs, torch.Tensor) else list(outs)
    live = [out for out in outs if out.requires_grad]
    if not live:
        return outs
    seeds = [torch.arange(out.numel()).reshape(out.shape).to(out) for out in live]
    leaves = [t for t in operands if t.requires_grad]
    return [*outs, *torch.autograd.grad(live, leaves, seeds, materialize_grads=True)]


def compare(function, operands, compiled=None):
    """Checks against eager mode. Returns the indexing ops that ran in declops and in PyTorch."""
    compiled = compiled or torch.compile(function, backend="declops", fullgraph=True)
    torch.testing.assert_close(results(compiled, operands), results(function, operands))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        results(compiled, operands)
    declops.synchronize()
    names = [event.name.partition("::") for event in profile.events()]
    return (
        {op for space, _, op in names if space == "declops"},
        {op for space, _, op in names if space == "aten" and op.startswith(INDEXING)},
    )


TAKEN = {
    "gather": lambda x, s, i, d: (x.gather(0, spread(i, x)), x.gather(-2, i.view(2, 3, 1))),
    "index_select": lambda x, s, i, d: (x.index_select(1, i.int()), x.index_select(-3, i[0])),
    "take and put": lambda x, s, i, d: (x.take(i - 2), x.put(i - 2, s[:, 0, 0], True)),
    "embedding": lambda x, s, i, d: (
        functional.embedding(i.view(2, 3), x[:, 0]),
        functional.embedding(i, x[:, 1], padding_idx=-2),
        functional.embedding(i, x[:, 2], scale_grad_by_freq=True),
    ),
    "scatter": lambda x, s, i, d: (
        x.scatter(0, spread(d, x), s[:3]),
        x.scatter(0, spread(i, x), 2),
    ),
    "scatter_add": lambda x, s, i, d: x.scatter_add(0, spread(i, x), s),
    "a larger src": lambda x, s, i, d: (
        x.scatter(1, d.view(1, 3, 1), s.detach()),
        x.scatter_add(1, i.view(2, 3, 1), s.detach()),
    ),
    "a scalar index": lambda x, s, i, d: (
        x[0, 0].scatter(0, i[0], s[0, 0].detach()),
        x[0, 0].scatter(0, i[0], 3.0),
    ),
    "a scalar result": lambda x, s, i, d: (x.take(i[1]), x.put(i[1], s[0, 0, 0])),
    "scatter_reduce": lambda x, s, i, d: [
        x.scatter_reduce(0, spread(i, x), s, reduce, include_self=include_self)
        for reduce, include_self in [
            ("sum", False),
            ("mean", True),
            ("amax", False),
            ("amin", True),
        ]
    ],
    "products": lambda x, s, i, d: (
        x.detach().scatter_reduce(0, spread(i, x), s.detach(), "prod"),
        x.detach().scatter(0, spread(i, x), 3.0, reduce="multiply"),
    ),
    "index_add": lambda x, s, i, d: (x.index_add(0, i, s), x.clone().index_add_(0, i, s, alpha=-2)),
    "index_copy": lambda x, s, i, d: x.index_copy(0, d, s[:3]),
    "index_reduce": lambda x, s, i, d: x.index_reduce(0, i, s, "mean", include_self=False),
    "index_fill": lambda x, s, i, d: (
        x.index_fill(1, i - 2, 7),
        x.index_fill(0, d, x.new_ones(())),
    ),
    "subscripts": lambda x, s, i, d: (
        x[i - 2],
        x[:, i.view(2, 3)],
        x[i, i - 1],
        x[:, i[:, None], d % 3],
    ),
    "separated subscripts": lambda x, s, i, d: x[i[:, None], :, d % 3],
    "assignments": lambda x, s, i, d: (
        assigned(x, d - 4, s[:3]),
        assigned(x, (slice(None), d), s[:1, :1]),
        assigned(x, (d, slice(None), d % 3), s[0, :, 0]),
        assigned(x, (slice(None), d, d % 3), s[0, 0]),
    ),
    "index_put": lambda x, s, i, d: x.index_put((i, i), s[:, 0], accumulate=True),
}


@on_each_device
@pytest.mark.parametrize("name", TAKEN)
@pytest.mark.filterwarnings("ignore:.*(in beta|reduce argument)")
def test_runs_in_declops_forward_and_backward(device, name):
    ours, theirs = compare(TAKEN[name], inputs(device))
    assert ours
    assert not theirs


LEFT = {
    "a mask": (torch.float64, lambda x, s, i, d: assigned(x, x > 5, s[0, 0, 0].detach())),
    "a complex sum": (torch.complex128, lambda x, s, i, d: x.detach().index_add(0, i, s.detach())),
    "an integer mean": (
        torch.int64,
        lambda x, s, i, d: x.scatter_reduce(0, spread(i, x), s, "mean"),
    ),
    "a scalar": (torch.float64, lambda x, s, i, d: x[0, 0, 0].gather(0, i[3])),
    "an empty index": (torch.float64, lambda x, s, i, d: x.detach().gather(0, i[:0])),
}


@on_each_device
@pytest.mark.parametrize("name", LEFT)
def test_stays_with_pytorch(device, name, caplog):
    dtype, function = LEFT[name]
    with caplog.at_level(logging.INFO, "declops.torch"):
        ours, theirs = compare(function, inputs(device, dtype))
    assert theirs
    assert not ours
    assert "stays with PyTorch" in caplog.text


@on_each_device
def test_scalars_convert_as_in_pytorch(device):
    def function(x, s, i, d):
        return x.scatter(0, spread(d, x), 2.75), x.index_add(0, i, s, alpha=3), (x > 4)[i]

    assert not compare(function, inputs(device, torch.int32))[1]


@on_each_device
def test_results_keep_the_layout_that_later_views_need(device):
    def function(x, s, i, d):
        turned = x.permute(2, 0, 1)
        added = turned.index_put((d % 3,), s[0, 0, 0], accumulate=True)
        return added.permute(1, 2, 0).view(-1), added

    operands = inputs(device)
    compiled = torch.compile(function, backend="declops", fullgraph=True)
    assert not compare(function, operands, compiled)[1]
    assert compiled(*operands)[1].stride() == function(*operands)[1].stride()


@on_each_device
def test_results_can_be_changed_in_place(device):
    def function(x, s, i, d):
        return x[i, i], x[:, i, i % 3], x.permute(2, 0, 1).index_put((d % 3,), s[0, 0, 0], True)

    def doubled(function):
        return lambda *operands: [out.mul_(2) for out in function(*operands)]

    compiled = torch.compile(function, backend="declops", fullgraph=True)
    assert not compare(doubled(function), inputs(device), doubled(compiled))[1]


def test_backward_frees_each_saved_tensor_once_it_is_used():
    saved, alive = [], []

    def save(tensor):
        saved.append(StorageWeakRef(tensor.untyped_storage()))
        return tensor.detach()

    class CountAlive(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments, keywords=None):
            if op is torch.ops.aten.mul.Tensor:
                alive.append(sum(not storage.expired() for storage in saved))
            return op(*arguments, **keywords or {})

    layers = torch.compile(lambda x: x.exp().exp().exp().sum(), backend="declops")
    x = torch.zeros(2, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(save, lambda tensor: tensor):
        loss = layers(x)
    with CountAlive():
        loss.backward()
    assert alive == [3, 2, 1]


@on_each_device
def test_one_graph_serves_many_shapes(device):
    def function(x, s, i, d):
        return x.index_add(0, i, s)[i, :, i % 3], x.scatter_add(1, i.view(2, 3, 1), s.detach())

    compiled = torch.compile(function, backend="declops", fullgraph=True, dynamic=True)
    assert not compare(function, inputs(device, rows=7), compiled)[1]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert not compare(function, inputs(device, rows=9), compiled)[1]


@on_each_device
def test_an_input_is_updated_in_place(device):
    add = torch.compile(lambda table, i, rows: table.index_add_(0, i, rows), backend="declops")
    table = torch.zeros(2, dtype=torch.bfloat16, device=device)
    add(table, torch.ones(300, dtype=torch.int64, device=device), table.new_ones(300))
    assert table.tolist() == [0, 300]


@on_each_device
def test_a_bad_index_is_an_error_and_the_next_call_works(device):
    pick = torch.compile(torch.index_select, backend="declops")
    x = torch.arange(3.0, device=device)
    with pytest.raises(IndexError) as caught:
        pick(x, 0, torch.tensor([0, -1], device=device))
    assert (caught.value.position, caught.value.value) == (1, -1)
    assert pick(x, 0, torch.tensor([2, 1], device=device)).tolist() == [2, 1]


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match=r"Inductor's options, not \['chek'\]"):
        torch.compile(lambda x: x + 1, backend="declops", options={"chek": True})(torch.ones(1))


@on_each_device
@pytest.mark.parametrize(
    "settings",
    [
        *({"mode": mode} for mode in torch._inductor.list_mode_options()),
        {"options": {"triton.cudagraphs": True, "check": True}},
    ],
    ids=str,
)
def test_every_mode_runs(device, settings):
    function = TAKEN["index_add"]
    compiled = torch.compile(function, backend="declops", **settings)
    assert not compare(function, inputs(device), compiled)[1]


def half_cases(x, s, i):
    """For a dest of one element, and many terms that all go to it."""
    return {
        "mean": lambda: x.scatter_reduce(0, i, s, "mean"),
        "mean in place": lambda: x.clone().index_reduce_(0, i, s, "mean", include_self=False),
        "ties": lambda: torch.scatter_reduce(x, 0, i, src=s, reduce="amax"),
        "ties of an operator": lambda: torch.ops.aten.index_reduce.default(x, 0, i, s, "amin"),
        "frequency": lambda: functional.embedding(i, x[:, None], scale_grad_by_freq=True),
    }


@on_each_device
@pytest.mark.parametrize("name", half_cases(None, None, None))
@pytest.mark.filterwarnings("ignore:.*in beta")
def test_half_gradients_count_and_sum_in_f32(device, name):
    def function(x, s, i):
        return half_cases(x, s, i)[name]()

    def gradients(function, dtype):
        x, s = (torch.ones(n, dtype=dtype, device=device, requires_grad=True) for n in (1, 70_000))
        out = function(x, s, torch.zeros(len(s), dtype=torch.int64, device=device))
        found = torch.autograd.grad(out, (x, s), torch.full_like(out, 1024), materialize_grads=True)
        return [each.half() for each in (out, *found)]

    found = gradients(torch.compile(function, backend="declops", fullgraph=True), torch.float16)
    torch.testing.assert_close(found, gradients(function, torch.float64), rtol=0, atol=0)


@on_each_device
def test_half_products_are_kept_in_f32(device):
    def function(x, s, i):
        return x.index_add(0, i, s, alpha=2), x.scatter_reduce(0, i, s, "prod", include_self=False)

    x, s = (torch.tensor([v], dtype=torch.float16, device=device) for v in (-40000, 40000))
    i = torch.tensor([0], device=device)
    added, product = torch.compile(function, backend="declops")(x, s.requires_grad_(), i)
    assert added.tolist() == [40000]
    assert torch.autograd.grad(product, s, torch.full_like(s, 4))[0].tolist() == [4]


@on_each_device
def test_a_scalar_that_overflows_is_refused_as_in_eager_mode(device):
    x, i = torch.zeros(2, dtype=torch.float16, device=device), torch.tensor([0], device=device)
    for function in (lambda: x.scatter(0, i, 1e6), lambda: x.index_fill(0, i, 1e6)):
        with pytest.raises(RuntimeError, match="overflow"):
            torch.compile(function, backend="declops")()


def test_weights_mapped_from_a_file_at_any_offset(tmp_path):
    """As safetensors maps them: right after a header of any length."""
    weights = torch.randn(50, 8, generator=torch.Generator().manual_seed(0))
    (tmp_path / "model").write_bytes(b"{ }" + weights.numpy().tobytes())
    mapped = np.memmap(tmp_path / "model", np.float32, "c", offset=3, shape=(50, 8))
    table, ids = torch.from_numpy(mapped).requires_grad_(), torch.tensor([[7, 49, 7]])
    assert table.data_ptr() % 4 == 3

    def logits(table, ids):
        return functional.embedding(ids, table) @ table.T

    ours, theirs = compare(logits, (table, ids))
    assert (ours, theirs) == ({"pull_rows", "push_rows"}, set())
