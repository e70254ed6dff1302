"""The pass on graphs of fake CUDA tensors, which needs no GPU."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import declops
from declops.torch import _settings
from declops.torch._inductor import passes

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def with_a_gpu(monkeypatch):
    monkeypatch.setattr(declops, "devices", lambda: ["cpu", "cuda:0"])
    _settings.is_served.cache_clear()
    yield
    _settings.is_served.cache_clear()


def rewritten(function, *shapes):
    """The nodes, whose results are as they were. The first input has floats, the others ids."""

    def results(graph):
        values = (node.meta["val"] for node in graph.output_node().args[0])
        return [(value.shape, value.dtype, value.device) for value in values]

    with FakeTensorMode(allow_non_fake_inputs=True):
        x, *ids = (torch.empty(shape, device="cuda:0") for shape in shapes)
        graph = make_fx(function)(x, *(each.long() for each in ids)).graph
    before = results(graph)
    passes.rewrite(graph, None)
    graph.lint()
    assert results(graph) == before
    return list(graph.nodes)


def test_what_a_subscript_makes_on_the_cpu_is_made_on_the_gpu():
    def function(x, ids):
        picked = aten.index(x, [torch.arange(6).flip(0), ids])
        summed = aten.index_put(x, [torch.arange(6), ids], picked, True)
        return summed, aten.index_put(x, [ids], torch.tensor(1.5))

    nodes = rewritten(function, (6, 4), (6,))
    assert not any(getattr(node.meta.get("val"), "is_cpu", False) for node in nodes)
    assert any(node.args == ([], 1.5) for node in nodes)


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("has_last", [False, True])
def test_a_bag_gives_what_its_cuda_kernel_gives(mode, has_last):
    def function(table, ids, offsets):
        return list(aten._embedding_bag(table, ids, offsets, False, mode, False, None, has_last, 2))

    nodes = rewritten(function, (9, 4), (20,), (4,))
    assert not any("embedding_bag" in str(node.target) for node in nodes)


def test_the_inputs_are_checked_and_grouped_before_other_work():
    def function(x, edges):
        source, target = aten.select(edges, 0, 0), aten.select(edges, 0, 1)
        rows = aten.index_select(aten.sin(x), 0, source)
        return [aten.index_add(aten.full([6, 4], 0.0, device=x.device), 0, target, rows)]

    names = [str(node.target) for node in rewritten(function, (6, 4), (2, 9))]
    before = " ".join(names[: names.index("aten.sin.default")])
    assert ("group_index" in before, "marks" in before, "pool_rows" in before) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(("entries", "op"), [(6, "group_index"), (5, "auto_functionalized")])
def test_a_lone_degree_is_grouped_unless_the_nodes_outnumber_the_entries(entries, op):
    def function(x, ids):
        zeros, ones = (aten.full([n], v, device=x.device) for n, v in ((6, 0.0), (entries, 1.0)))
        return [aten.scatter_add(zeros, 0, ids, ones)]

    names = " ".join(str(node.target) for node in rewritten(function, (6,), (entries,)))
    assert [each for each in ("group_index", "auto_functionalized") if each in names] == [op]
