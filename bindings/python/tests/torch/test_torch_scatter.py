"""declops.torch_scatter against loops over the slots, in plain PyTorch."""

import itertools
import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import declops.torch_scatter as ts
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

SIZE = 4
FOLDS = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.min,
    "max": torch.max,
    "logsumexp": lambda terms: terms.logsumexp(0),
    "std": lambda terms: terms.std() if len(terms) > 1 else 0,
}
LINE = torch.tensor([2, 0, 2, 2, 3])
# name: (the shape of src, the index, dim, the index as it is broadcast)
LAYOUTS = {
    "flat": ((5,), LINE, -1, LINE),
    "rows": ((5, 2), LINE.int(), 0, LINE[:, None]),
    "middle": ((2, 5, 2), LINE, 1, LINE[:, None]),
    "expanded": ((5, 2), LINE[:, None].expand(5, 2), 0, LINE[:, None]),
    "lanes": ((2, 5, 2), lanes := torch.stack([LINE, LINE.flip(0) % 3]), 1, lanes[..., None]),
    "elements": ((5, 2), lanes.T, -2, lanes.T),
}


def values(shape, device):
    drawn = torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return drawn.to(device)


def by_slots(src, index, dim, function, empty):
    """function(terms, their positions) for each slot."""
    src, index = src.cpu().movedim(dim, -1), index.expand(src.shape).movedim(dim, -1)
    out = torch.full((*src.shape[:-1], SIZE), empty, dtype=torch.float64)
    for *lane, slot in itertools.product(*map(range, out.shape)):
        (places,) = (index[(*lane,)] == slot).nonzero(as_tuple=True)
        if len(places):
            out[(*lane, slot)] = function(src[(*lane, places)], places)
    return out.movedim(-1, dim)


def assert_like_loop(got, src, index, dim, name):
    if name in ("min", "max"):
        got, arg = got
        first = getattr(torch, f"arg{name}")
        expected = by_slots(src, index, dim, lambda x, at: at[first(x)], src.shape[dim])
        assert torch.equal(arg.cpu(), expected.long())
    expected = by_slots(src, index, dim, lambda x, _: FOLDS[name](x), int(name == "mul"))
    torch.testing.assert_close(got.cpu(), expected)
    assert got.is_contiguous()


@on_each_device
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", FOLDS)
def test_scatters(device, layout, name):
    shape, index, dim, broadcast = LAYOUTS[layout]
    src, function = values(shape, device), getattr(ts, f"scatter_{name}")
    assert_like_loop(function(src, index.to(device), dim), src, broadcast, dim, name)
    if layout in ("middle", "elements"):
        operands = src.requires_grad_(), index.to(device), dim
        assert gradcheck(function, operands, fast_mode=True)
        assert gradgradcheck(function, operands, fast_mode=True)


@on_each_device
@pytest.mark.parametrize("layout", LAYOUTS)
def test_softmax(device, layout):
    shape, index, dim, broadcast = LAYOUTS[layout]
    src, index = values(shape, device), index.to(device)
    totals = by_slots(src, broadcast, dim, lambda x, _: x.logsumexp(0), 0)
    logs = src.cpu() - totals.gather(dim, broadcast.expand(shape))
    torch.testing.assert_close(ts.scatter_log_softmax(src, index, dim).cpu(), logs)
    torch.testing.assert_close(ts.scatter_softmax(src, index, dim, dim_size=9).cpu(), logs.exp())


@on_each_device
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("lanes", [0, 1, 2])
def test_segments(device, name, lanes):
    index = torch.tensor([[0, 2, 2, 2, 3], [1, 1, 1, 2, 2]])[slice(lanes) if lanes else 0]
    indptr = torch.tensor([[0, 1, 1, 4, 5], [0, 0, 3, 5, 5]])[slice(lanes) if lanes else 0]
    src, dim = values((2, 5, 3) if lanes else (5, 3), device), index.ndim - 1
    by_ids = getattr(ts, f"segment_{name}_coo")(src, index.to(device), dim_size=SIZE)
    by_ranges = getattr(ts, f"segment_{name}_csr")(src, indptr.to(device))
    for got in (by_ids, by_ranges):
        assert_like_loop(got, src, index[..., None], dim, name)

    table = ts.segment_csr(src, indptr.to(device), reduce=name)
    expected = table.gather(dim, index.to(device)[..., None].expand(src.shape))
    assert torch.equal(ts.gather_coo(table, index.to(device)), expected)
    assert torch.equal(ts.gather_csr(table, indptr.to(device)), expected)


@on_each_device
def test_what_out_holds_takes_part(device):
    src, index = torch.tensor([2.0, 4, 6], device=device), torch.tensor([0, 0, 1], device=device)
    expected = {"sum": [9, 12, 5], "mul": [24, 36, 5], "mean": [4.5, 12, 5], "min": [2, 6, 5]}
    for reduce, right in expected.items():
        out = src.new_tensor([3, 6, 5])
        assert ts.scatter(src, index, out=out, reduce=reduce) is out
        assert out.tolist() == right
    assert ts.scatter_max(src, index, out=src.new_tensor([3, 6, 5]))[1].tolist() == [1, 3, 3]
    out = ts.scatter_logsumexp(src, index, out=src.new_tensor([-math.inf, 6, 5]))
    assert out[1:].tolist() == pytest.approx([6 + math.log(2), 5])
    indptr = index.new_tensor([1, 3])
    assert ts.segment_csr(src, indptr, out=src.new_ones(1)).tolist() == [10]
    assert ts.gather_csr(src[:1], indptr, out=src.new_ones(4)).tolist() == [1, 2, 2, 1]


@on_each_device
def test_integers_ties_and_nothing(device):
    src, index = torch.tensor([-3, -4, -3], device=device), torch.zeros(3, device=device).long()
    assert ts.scatter_mean(src, index).tolist() == [-4]
    assert ts.segment_mean_coo(src, index).tolist() == [-3]
    assert ts.segment_mean_csr(src, index.new_tensor([0, 3])).tolist() == [-3]
    assert [each.tolist() for each in ts.scatter_max(src, index, dim_size=2)] == [[-3, 0], [0, 3]]
    assert ts.scatter_add(src[:0], index[:0]).shape == (0,)
    assert ts.scatter_min(src[:0], index[:0], dim_size=1)[1].tolist() == [0]


@on_each_device
def test_an_empty_indptr_cuts_no_range(device):
    src, nothing = values((0, 3), device), torch.zeros(0, dtype=torch.int64, device=device)
    for reduce in ("sum", "mean", "max"):
        assert ts.segment_csr(src, nothing, reduce=reduce).shape == (0, 3)
    assert ts.gather_csr(src, nothing).shape == (0, 3)


def test_the_modules_that_models_import_from():
    from declops.torch_scatter.composite import scatter_softmax
    from declops.torch_scatter.scatter import scatter_add
    from declops.torch_scatter.utils import broadcast

    assert (scatter_softmax, scatter_add) == (ts.scatter_softmax, ts.scatter_sum)
    for shape, index, dim, lined_up in LAYOUTS.values():
        assert torch.equal(broadcast(index, torch.empty(shape), dim), lined_up.expand(shape))


@on_each_device
def test_a_bad_index_does_not_reach_another_lane(device):
    src = values((2, 2), device)
    bad = torch.tensor([[0, 3], [1, 2]], device=device)
    for call in (
        lambda: ts.scatter_max(src, bad, 1, dim_size=3),
        lambda: ts.scatter_sum(src, -bad[1], 0),
        lambda: ts.segment_csr(src, bad),
        lambda: ts.gather_csr(src[:1], bad[0].flip(0)),
    ):
        with pytest.raises(IndexError):
            call()
    with pytest.raises(ValueError, match="median"):
        ts.scatter(src, bad, reduce="median")


@on_each_device
@pytest.mark.parametrize("nodes", [30, None])
def test_attention_compiles_into_one_graph(device, nodes):
    generator = torch.Generator().manual_seed(0)
    source, target = torch.randint(30, (2, 200), generator=generator).to(device)
    target[:30] = torch.arange(30)

    def layer(x):
        weights = ts.scatter_softmax((x[source] * x[target]).sum(-1), target, 0, nodes)
        pooled = ts.scatter_add(x[source] * weights[..., None], target, 0, dim_size=nodes)
        return pooled, ts.scatter_max(x[source], target, 0, dim_size=nodes)[0]

    def dense(x):
        linked = x.new_zeros(30, 30).index_put((target, source), x.new_ones(()), accumulate=True)
        weights = (torch.einsum("ihk,jhk->hij", x, x) + linked.log()).softmax(-1)
        reached = torch.where(linked[..., None, None] > 0, x, -math.inf)
        return torch.einsum("hij,jhk->ihk", weights, x), reached.amax(1)

    def with_gradient(function):
        x = values((30, 2, 4), device).requires_grad_()
        results = function(x)
        return results, torch.autograd.grad(sum(each.sin().sum() for each in results), x)

    torch.compiler.reset()
    for function in (layer, torch.compile(layer, backend="aot_eager", fullgraph=True)):
        torch.testing.assert_close(with_gradient(function), with_gradient(dense))


@on_each_device
def test_each_family_compiles_under_inductor(device):
    def pooled(x, index, indptr):
        weights = ts.scatter_softmax(x, index, 0)
        highest, arg = ts.scatter_max(x, index, 0)
        means = ts.scatter_mean(x * weights, index, 0, dim_size=SIZE)
        return highest, arg, means, ts.gather_csr(ts.segment_csr(x, indptr), indptr)

    def with_gradient(function):
        x = values((5, 2), device).requires_grad_()
        results = function(x, LINE.to(device, torch.int8), LINE.new_tensor([0, 2, 5]).to(device))
        floats = [each for each in results if each.is_floating_point()]
        return results, torch.autograd.grad(floats, x, [each.detach() for each in floats])

    torch.compiler.reset()
    compiled = torch.compile(pooled, fullgraph=True)
    torch.testing.assert_close(with_gradient(compiled), with_gradient(pooled))
