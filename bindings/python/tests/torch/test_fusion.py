"""The patterns that the pass fuses, and near misses that it must not, against eager PyTorch."""

import re

import pytest
import torch
from torch._inductor.utils import run_and_get_code

import declops
from aten_cases import spread
from declops.torch._inductor import checks
from torch_support import on_each_device, profiled, with_gradients

pytestmark = pytest.mark.filterwarnings("ignore:.*in beta")

NODES, EDGES, HEADS, WIDTH = 7, 41, 2, 5


def graph(device):
    """Features with many ties and zeros, a score for each edge and head, and the edges' ends.

    The last node has no edge."""
    generator = torch.Generator().manual_seed(0)
    x = torch.randint(-2, 3, (NODES, HEADS, WIDTH), generator=generator).double().relu() - 1
    scores = torch.randn(EDGES, HEADS, generator=generator).double()
    edges = torch.randint(NODES - 1, (2, EDGES), generator=generator).to(device)
    return x.to(device).requires_grad_(), scores.to(device).requires_grad_(), edges


def reduced(terms, index, reduce="sum"):
    zeros = terms.new_zeros(NODES, *terms.shape[1:])
    if reduce == "sum":
        return zeros.scatter_add_(0, spread(index, terms), terms)
    return zeros.scatter_reduce_(0, spread(index, terms), terms, reduce, include_self=False)


def exponentials(scores, index):
    return (scores - reduced(scores.detach(), index, "amax").index_select(0, index)).exp()


def softmax(scores, index):
    terms = exponentials(scores, index)
    return terms / (reduced(terms, index) + 1e-16).index_select(0, index)


def run(function, device, **settings):
    """Gives the ops that ran in declops, and whether a tensor had a row of features an edge."""
    torch.compiler.reset()
    operands = graph(device)
    compiled = torch.compile(function, backend="declops", fullgraph=True, **settings)
    found, sources = run_and_get_code(with_gradients, compiled, operands)
    torch.testing.assert_close(found, with_gradients(function, operands))
    shapes = re.findall(r"empty_strided_\w+\(\(([\d, ]+)\)", "".join(sources))
    assert sources
    sizes = [torch.Size(map(int, re.findall(r"\d+", shape))).numel() for shape in shapes]
    _, in_declops, _ = profiled(lambda: with_gradients(compiled, operands))
    return in_declops, EDGES * HEADS * WIDTH in sizes


def attention(x, scores, edges):
    return reduced(softmax(scores, edges[1])[..., None] * x.index_select(0, edges[0]), edges[1])


def two_layers(x, scores, edges):
    for _ in range(2):
        x = reduced(scores[:, :1, None] * x.index_select(0, edges[0]), edges[1]).tanh()
    return x


def onto_features(x, scores, edges):
    messages = (x[edges[0] - NODES] * scores[..., None]).flatten(1)
    return x.flatten(1).index_add(0, edges[1], messages)


FUSED = {
    "attention": (attention, {"segment_softmax": 1, "pool_rows": 2, "dot_rows": 1}),
    "two layers": (two_layers, {"pool_rows": 4, "dot_rows": 2}),
    "a sum onto features": (onto_features, {"pool_rows": 2, "dot_rows": 1}),
    "a mean": (lambda x, s, e: reduced(x[e[0]], e[1], "mean"), {"pool_rows": 2}),
    "a max with ties": (
        lambda x, s, e: reduced(x.index_select(0, e[0]), e[1], "amax"),
        {"pool_rows": 1, "pool_matches": 2},
    ),
    "a min that includes itself": (
        lambda x, s, e: x.index_reduce(0, e[1], x.index_select(0, e[0]), "amin"),
        {"pool_rows": 1, "pool_matches": 2},
    ),
    "dot products": (
        lambda x, s, e: (x.index_select(0, e[0]) * x.index_select(0, e[1])).sum(-1),
        {"dot_rows": 1, "pool_rows": 2},
    ),
}


@on_each_device
@pytest.mark.parametrize("name", FUSED)
def test_no_tensor_has_a_row_for_each_edge_and_each_index_is_grouped_once(device, name):
    function, expected = FUSED[name]
    in_declops, has_edge_rows = run(function, device)
    assert {op: in_declops[op] for op in expected} == expected
    assert in_declops["group_index"] == 2
    assert not has_edge_rows


@on_each_device
@pytest.mark.parametrize("name", ["attention", "a max with ties", "dot products"])
@pytest.mark.parametrize("end", [0, 1])
def test_a_bad_index_is_raised_once_by_the_forward_pass(device, name, end):
    torch.compiler.reset()
    function, (x, scores, edges) = FUSED[name][0], graph(device)
    compiled, bad = torch.compile(function, backend="declops", fullgraph=True), edges.clone()
    bad[end, 5] = NODES
    with pytest.raises(IndexError, match=f"value {NODES}"):
        compiled(x, scores, bad)
    declops.synchronize()
    torch.testing.assert_close(
        *(with_gradients(f, (x, scores, edges)) for f in (compiled, function))
    )


def degrees(index, dtype, row_shapes):
    ones = [index.new_ones(len(index), *shape, dtype=dtype) for shape in row_shapes]
    return [each.new_zeros(3, *each.shape[1:]).index_add(0, index, each) for each in ones]


@on_each_device
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_a_degree_from_a_grouping_stops_where_repeated_addition_does(device, dtype):
    torch.compiler.reset()
    index = torch.zeros(2**24 + 6, dtype=torch.int32, device=device)
    index[:2] = 2
    compiled = torch.compile(degrees, backend="declops", fullgraph=True)
    # On a CPU only an index that two writes share is grouped.
    shapes = [(), (1,)] if device == "cpu" else [()]
    compiled(index, dtype, shapes)
    found, in_declops, _ = profiled(lambda: compiled(index, dtype, shapes))
    assert dict(in_declops) == {"group_index": 1}
    most = 2**24 + 4 if dtype == torch.float64 else 2**24
    assert [each.flatten().tolist() for each in found] == [[most, 0, 2] for _ in shapes]

    index[7] = 3
    with pytest.raises(IndexError, match="value 3"):
        compiled(index, dtype, shapes)


def reporting_ops(function, monkeypatch):
    """Of each pass, the ops that a GPU's graph would wait for."""
    torch.compiler.reset()
    monkeypatch.setattr(checks, "raises_at_once", lambda index: False)
    compiled, operands = torch.compile(function, backend="declops", fullgraph=True), graph("cpu")
    with torch.compiler.config.patch(force_disable_caches=True):
        found, sources = run_and_get_code(with_gradients, compiled, operands)
    torch.testing.assert_close(found, with_gradients(function, operands))
    call = r"= torch.ops.declops_inductor.(\w+).*check='by the graph'"
    return [set(re.findall(call, source)) for source in sources]


@pytest.mark.parametrize("name", ["attention", "two layers", "a max with ties", "dot products"])
def test_a_gpu_would_wait_only_for_the_checks_of_each_pass(name, monkeypatch):
    forward, backward = reporting_ops(FUSED[name][0], monkeypatch)
    assert {"marks"} <= forward <= {"marks", "group_index"}
    assert backward == {"marks", "group_index"}


@on_each_device
@pytest.mark.parametrize("end", [0, 1])
def test_an_index_that_goes_bad_between_the_passes_is_raised(device, end):
    def layer(x, edges):
        return reduced(x.index_select(0, edges[0]), edges[1])

    torch.compiler.reset()
    x, _, edges = graph(device)
    loss = torch.compile(layer, backend="declops", fullgraph=True)(x, edges).sum()
    edges.data[end, 5] = NODES
    with pytest.raises(IndexError, match=f"value {NODES}"):
        loss.backward()


@on_each_device
def test_a_bad_index_that_only_the_backward_pass_uses_is_raised(device):
    class Reversed(torch.autograd.Function):
        @staticmethod
        def forward(context, x, edges):
            context.save_for_backward(edges)
            return reduced(x.index_select(0, edges[0]), edges[1])

        @staticmethod
        def backward(context, grad):
            (edges,) = context.saved_tensors
            return reduced(grad.index_select(0, edges[1] + 2), edges[0]), None

    with pytest.raises(IndexError, match=f"value {NODES}"):
        run(lambda x, s, e: Reversed.apply(x, e), device)


@on_each_device
def test_sizes_may_be_symbols(device):
    in_declops, _ = run(attention, device, dynamic=True)
    assert all(in_declops[op] == count for op, count in FUSED["attention"][1].items())


@on_each_device
def test_what_only_looks_like_a_softmax_is_not_one(device):
    def function(x, scores, edges):
        source, target = edges
        terms = [exponentials(scores * n, target) for n in (2, 3, 4, 5)]
        totals = [reduced(each, target) for each in terms]
        return (
            terms[3] / (totals[3] + 0.5)[target],
            terms[0] / totals[0][target],
            totals[0],
            terms[1] / totals[1][source],
            terms[2] / totals[2][target].flip(1),
        )

    assert not run(function, device)[0]["segment_softmax"]


@on_each_device
def test_what_only_looks_like_pooling_is_not_fused(device):
    def function(x, scores, edges):
        x, rows = x.detach(), x.detach()[edges[0]]
        return (
            reduced(rows * x[0], edges[1]),
            reduced(rows * scores.detach()[..., None], edges[1], "amax"),
            reduced(rows.flip(0), edges[1]),
            x.index_add(0, edges[1], rows, alpha=2),
            x.scatter_reduce(0, spread(edges[1], x), rows, "mean"),
            x.scatter_add(0, spread(edges[1], x)[:, :1], rows),
            (rows * x[edges[1]]).sum(1),
        )

    in_declops, has_edge_rows = run(function, device)
    assert has_edge_rows
    assert not in_declops["pool_rows"] + in_declops["dot_rows"]
