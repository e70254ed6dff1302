"""The pass inside Inductor, by `backend="declops"` and by the switch, against eager PyTorch."""

import logging
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._dynamo.utils import counters
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.utils import fresh_cache, run_and_get_code
from torch.nn import functional
from torch.nn.attention.flex_attention import flex_attention

import declops
import declops.torch as ours
from aten_cases import BAD_INDICES, TAKEN, WRITING, inputs, spread
from declops.torch._inductor import checks
from torch_support import on_each_device, profiled, with_gradients

pytestmark = pytest.mark.filterwarnings("ignore:.*(in beta|reduce argument)")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compile_ours(function, **settings):
    return torch.compile(function, backend="declops", fullgraph=True, **settings)


def compare(function, operands, compiled=None):
    """Checks against eager mode. Gives the ops that ran in declops, and PyTorch's writes."""
    compiled = compiled or compile_ours(function)
    expected = with_gradients(function, operands)
    torch.testing.assert_close(with_gradients(compiled, operands), expected, equal_nan=True)
    _, in_declops, in_aten = profiled(lambda: with_gradients(compiled, operands))
    return in_declops, {op for op in in_aten if op.startswith(WRITING)}


@on_each_device
@pytest.mark.parametrize("name", TAKEN)
def test_runs_in_declops_forward_and_backward(device, name):
    (in_declops, in_aten), sources = run_and_get_code(compare, TAKEN[name], inputs(device))
    assert in_declops
    assert not in_aten
    assert sources
    assert not any(re.search("atomic_add(?!_found)", source) for source in sources)


@on_each_device
def test_what_declops_cannot_match_stays_with_pytorch(device, caplog):
    def function(x, s, i, d):
        return x.scatter_reduce(0, spread(i, x), s, "mean"), x[0, 0, 0].gather(0, i[3]), x[d[:0]]

    with caplog.at_level(logging.INFO, "declops.torch"):
        in_declops, in_aten = compare(function, inputs(device, torch.int64))
    assert in_aten
    assert "aten.scatter_reduce.two stays with PyTorch" in caplog.text
    assert set(in_declops) <= {"scatter"}  # which refused


def test_strict_holds_in_a_compiled_function():
    product = torch.compile(lambda x, i: x.scatter(0, i, 1j, reduce="multiply"))
    with ours.enabled(strict=True), pytest.raises(RuntimeError, match="strict=True refuses"):
        product(torch.full((2,), 1j), torch.tensor([1, 1]))


@on_each_device
@pytest.mark.filterwarnings("ignore:.*complex operators")
def test_complex_numbers_are_moved_and_summed(device):
    def function(x, s, i, d):
        return x.index_add(0, i, s), x[i], x.index_copy(0, d, s[:1].expand(3, -1, -1))

    in_declops, in_aten = compare(function, inputs(device, torch.complex128))
    assert in_declops["push_rows"]
    assert not in_aten


@on_each_device
def test_scalars_convert_as_in_pytorch(device):
    def function(x, s, i, d):
        return x.scatter(0, spread(d, x), 2.75), x.index_add(0, i, s, alpha=3), (x > 4)[i]

    assert not compare(function, inputs(device, torch.int32))[1]


@on_each_device
def test_results_have_eager_modes_layout_and_memory_of_their_own(device):
    def function(x, s, i, d):
        turned = x.permute(2, 0, 1)
        added = turned.index_put((d % 3,), s[0, 0, 0], accumulate=True)
        picked = turned.index_select(1, i)
        twins = (
            x[i],
            x[i],
            i[i],
            i[i],
            turned.index_add(1, i, picked),
            turned.index_add(1, i, picked),
        )
        return added.permute(1, 2, 0).view(-1) * 2, added, turned.index_select(2, d), *twins

    def doubled(function):
        return lambda *operands: [out.mul_(2) for out in function(*operands)]

    operands, compiled = inputs(device), compile_ours(function)
    assert not compare(doubled(function), operands, doubled(compiled))[1]
    with torch.no_grad():
        for found, expected in zip(
            *(doubled(f)(*operands) for f in (compiled, function)), strict=True
        ):
            torch.testing.assert_close(found, expected, check_stride=True)


@on_each_device
def test_one_graph_serves_many_shapes(device):
    def function(x, s, i, d):
        pooled = torch.zeros_like(x).index_add(0, i, x[i] * s[:, :, :1])
        bag = functional.embedding_bag(i, x[:, 0], d.sort().values)
        return pooled[i, :, i % 3], x.scatter_add(1, i.view(2, 3, 1), s.detach()), bag

    compiled = compile_ours(function, dynamic=True)
    assert not compare(function, inputs(device, rows=7), compiled)[1]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert not compare(function, inputs(device, rows=9), compiled)[1]


def assign(cache, at, rows):
    cache[1, :, at] = rows


IN_PLACE = {
    "the input": lambda cache, at, rows: cache.index_copy_(2, at, rows.expand(2, -1, -1, -1)),
    "a layer": lambda cache, at, rows: [cache[n].index_add_(1, at, rows).sum() for n in (0, 1)],
    "a subscript": assign,
    "a view": lambda cache, at, rows: cache.view(-1, 8).index_copy_(0, at, rows[0]).sum(),
    "a turned slice": lambda cache, at, rows: cache[0, 1:].mT.index_add_(2, at, rows[1:].mT).sum(),
    "rows that were read": lambda cache, at, rows: (
        cache[0, 0].index_add_(0, at, rows[0][at * 0]).sum()
    ),
}


@on_each_device
@pytest.mark.parametrize("name", IN_PLACE)
def test_a_cache_is_never_copied(device, name, monkeypatch):
    cache, rows = torch.zeros(2, 3, 50, 8, device=device), torch.rand(3, 2, 8, device=device)
    at, expected = torch.tensor([7, 4], device=device), cache.clone()
    IN_PLACE[name](expected, at, rows)
    push_rows, written = declops.push_rows, []

    def spy(dest, *operands, **attributes):
        written.append(dest.untyped_storage().data_ptr())
        return push_rows(dest, *operands, **attributes)

    monkeypatch.setattr(declops, "push_rows", spy)
    compile_ours(IN_PLACE[name])(cache, at, rows)
    assert cache.equal(expected)
    assert set(written) == {cache.data_ptr()}


@on_each_device
def test_a_write_in_place_does_not_reach_what_was_read_before_it(device):
    def function(cache, at, rows):
        before = cache.clone()
        cache[0].index_copy_(0, at, rows)
        return before + cache

    cache, at = torch.ones(1, 2, device=device), torch.tensor([1], device=device)
    assert compile_ours(function)(cache, at, cache.new_full((1,), 5)).tolist() == [[2, 6]]
    assert cache.tolist() == [[1, 5]]


@on_each_device
def test_a_gradient_has_the_rows_that_were_read_before_a_write(device):
    def function(table, weights, i):
        pooled = torch.zeros_like(table).index_add(0, i, table[i] * weights[:, None])
        table.add_(1)
        return pooled

    def gradient(function):
        table, weights = torch.ones(2, 3, device=device), torch.ones(9, device=device)
        i = torch.arange(9, device=device) % 2
        return with_gradients(function, (table, weights.requires_grad_(), i))

    torch.testing.assert_close(gradient(compile_ours(function)), gradient(function))


@on_each_device
@pytest.mark.parametrize("rows", [1, 3])
def test_an_input_may_be_written_with_a_copy_of_its_own_part(device, rows):
    def function(x, i):
        x.index_copy_(0, i, x.T[:rows].clone())

    found, expected = (torch.arange(16.0, device=device).view(4, 4) for _ in range(2))
    index = torch.tensor([1, 0, 2][:rows], device=device)
    compile_ours(function)(found, index)
    function(expected, index)
    assert found.equal(expected)


def test_an_index_may_be_made_from_a_tensors_value():
    pick = compile_ours(lambda x, n: x[torch.full((1,), n.item())])
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        assert pick(torch.arange(3.0), torch.tensor(2)).tolist() == [2]


@on_each_device
def test_a_destination_may_be_its_own_source_or_index(device):
    def function(x, s, i, d):
        a, b, c, order = x * 2, x * 3, x[:, 0] @ s[:3, 0], d % 3
        ones = torch.ones(1, device=device)
        return (
            a.index_add(0, i[:5], a),
            b.index_copy(0, d, b[1:2].expand(3, -1, -1)),
            c.scatter_add(1, (d[:2] % 2 + 1).expand(5, 2), c[:, :2]),
            order.scatter_add(0, order, order),
            ones.index_add(0, i * 0, torch.ones(6, device=device)),
        )

    assert not compare(function, inputs(device))[1]


@on_each_device
@pytest.mark.parametrize("name", BAD_INDICES)
def test_a_bad_index_is_an_error_and_the_next_call_works(device, name):
    x, compiled = torch.rand(3, 2, device=device), compile_ours(BAD_INDICES[name])
    with pytest.raises(IndexError) as caught:
        compiled(x, torch.tensor([0, -1], device=device))
    assert caught.value.value == -1
    good = torch.tensor([2, 1], device=device)
    torch.testing.assert_close(compiled(x, good), BAD_INDICES[name](x, good))


@on_each_device
def test_a_mistake_of_shape_has_eager_modes_error(device):
    x, i = torch.ones(3, 2, device=device), torch.tensor([0, 1], device=device)
    with pytest.raises(RuntimeError, match="source tensor shape must match"):
        compile_ours(lambda: x.index_add(0, i, x[:2, :1]))()


@pytest.fixture
def late_errors(monkeypatch):
    """A check that acts as it does on a GPU, so that any machine can test what follows it."""

    def check_late(table, index, check, index_mode="strict"):
        lowest = -len(table) if index_mode == "signed" else 0
        return -((index < lowest) | (index >= len(table))).to(torch.int8)

    monkeypatch.setattr(checks, "raises_at_once", lambda index: False)
    monkeypatch.setattr(declops, "pull_rows", check_late)
    with torch.compiler.config.patch(force_disable_caches=True):
        yield


@pytest.mark.usefixtures("late_errors")
def test_where_the_error_comes_late_a_read_is_spoiled_and_a_cache_is_kept():
    def function(x, i, cache):
        one_hot = torch.zeros(2, 3).scatter(1, i[:, None], 1.0)
        cache.index_copy_(0, i[1:], x[:1])
        return (
            x[i],
            x.T.index_select(1, i).T,
            x.gather(1, i[:, None]),
            x[i, i],
            one_hot,
            x.byte()[i],
        )

    x, cache = torch.arange(9.0).view(3, 3), torch.ones(3, 3)
    *floats, integers = compile_ours(function)(x, torch.tensor([1, 3]), cache)
    for found, good in zip(floats, function(x, torch.tensor([1, 1]), x.clone()), strict=False):
        assert found[0].equal(good[0])
        assert found[1].isnan().all()
    assert integers.tolist() == [[3, 4, 5], [255] * 3]
    assert cache.equal(torch.ones(3, 3))


@pytest.mark.usefixtures("late_errors")
def test_where_the_error_comes_late_each_of_several_caches_is_judged_alone():
    def step(caches, lengths, row):
        for cache, length in zip(caches, lengths, strict=True):
            cache.index_copy_(0, length[None], row)
            row = row + 1

    caches = [torch.full((3, 2), -1.0 * n) for n in range(3)]
    lengths = [torch.tensor(n) for n in (0, 3, 2)]
    _, (source,) = run_and_get_code(compile_ours(step), caches, lengths, torch.ones(1, 2))
    assert [cache[:, 0].tolist() for cache in caches] == [[1, 0, 0], [-1, -1, -1], [-2, -2, 3]]
    assert not re.search(r"empty_strided\w+\(\(3, 2\)", source)


@on_each_device
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_decoders_stores_are_fused_behind_one_check(device, dynamic):
    def step(caches, lengths, row):
        for cache, length in zip(caches, lengths, strict=True):
            cache.index_copy_(1, torch.arange(1, device=device) + length, row)
            row = cache.sum(1, keepdim=True) + 1

    def state(*lengths):
        caches = [torch.zeros(2, 50, 4, device=device) for _ in lengths]
        return caches, [torch.tensor(n, device=device) for n in lengths], caches[0][:, :1] + 1

    compiled, found, expected = (
        compile_ours(step, dynamic=dynamic),
        state(0, 49, 7),
        state(0, 49, 7),
    )
    step(*expected)
    _, (source,) = run_and_get_code(compiled, *found)
    torch.testing.assert_close(found, expected)
    assert not re.search(r"empty_strided\w+\(\(2, 50, 4\)", source)
    assert profiled(lambda: compiled(*found))[1] == {"pull_rows": 1}
    bad = state(0, -1, 7)
    with pytest.raises(IndexError, match="value -1"):
        compiled(*bad)
    assert not bad[0][1].any()


@on_each_device
def test_a_function_compiled_earlier_follows_the_switch(device):
    compiled = torch.compile(lambda x, i: x.index_add(0, i, x))
    x, i = torch.ones(2, device=device), torch.tensor([1, 1], device=device)

    def runs_in_declops():
        out, in_declops, _ = profiled(lambda: compiled(x, i))
        assert out.tolist() == [1, 3]
        return bool(in_declops)

    assert not runs_in_declops()
    with ours.enabled():
        assert runs_in_declops()
    assert not runs_in_declops()
    with torch.compiler.set_stance("fail_on_recompile"):
        with ours.enabled():
            assert runs_in_declops()
        assert not runs_in_declops()


def test_what_is_compiled_after_the_switch_has_been_on_keeps_its_gradients():
    program = """if True:
        import torch, declops.torch
        def gradient():
            torch.compiler.reset()
            x, i = torch.ones(2, requires_grad=True), torch.tensor([1, 1])
            peak = torch.compile(lambda x: x.scatter_reduce(0, i, x, "amax"), backend="aot_eager")
            return torch.autograd.grad(peak(x).sum(), x, materialize_grads=True)[0].sum().item()
        with declops.torch.enabled():
            assert gradient() == 2
        assert gradient() == 2
    """
    # PyTorch remembers which kernel a trace found first, so this needs a process of its own.
    subprocess.run([sys.executable, "-c", program], check=True)


@on_each_device
def test_inductors_caches_serve_the_pass_and_tell_it_from_none(device):
    def hits(**settings):
        torch.compiler.reset()
        counters.clear()
        compiled = torch.compile(lambda x, i: x[i], **settings)
        x, i = torch.ones(2, device=device, requires_grad=True), torch.tensor([1, 1], device=device)
        (_, grad), in_declops, _ = profiled(lambda: with_gradients(compiled, (x, i)))
        assert (grad.tolist(), bool(in_declops)) == ([0, 3], bool(settings))
        return counters["aot_autograd"]["autograd_cache_hit"]

    with fresh_cache():
        assert not hits(backend="declops")
        assert hits(backend="declops")
        assert not hits()


def test_a_users_own_pass_still_runs():
    class Doubling(CustomGraphPass):
        def __call__(self, graph):
            for node in graph.find_nodes(op="call_function", target=torch.ops.aten.add.Tensor):
                node.target = torch.ops.aten.mul.Tensor

        def uuid(self):
            return "doubling"

    with torch._inductor.config.patch(joint_custom_pre_pass=Doubling()), ours.enabled():
        compiled = torch.compile(lambda x, i: x.index_add(0, i, x) + 2)
        out, in_declops, _ = profiled(lambda: compiled(torch.ones(2), torch.tensor([1, 1])))
    assert (out.tolist(), bool(in_declops)) == ([2, 6], True)


@on_each_device
def test_branches_checkpoints_and_gradients_inside_a_graph(device):
    def function(x, s, i, d):
        def layer(x):
            return torch.zeros_like(x).index_add(0, i, x[i].sin())

        again = torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)
        branch = torch.cond(i[0] > 0, layer, torch.cos, (x.detach(),))
        return again, branch, torch.func.grad(lambda x: layer(x).square().sum())(x)

    in_declops, in_aten = compare(function, inputs(device))
    assert in_declops
    assert not in_aten


@on_each_device
def test_flex_attention_keeps_the_reads_of_its_own_functions(device):
    def function(x, bias, ids):
        q = x[ids][None, None]
        return flex_attention(q, q + 1, q + 2, score_mod=lambda score, b, h, i, j: score + bias[j])

    x, bias, ids = (
        torch.rand(3, 16, device=device),
        torch.rand(16, device=device),
        torch.arange(16) % 3,
    )
    found = compile_ours(function)(x, bias, ids.to(device))
    q = x[ids][None, None]
    expected = functional.scaled_dot_product_attention(q, q + 1, q + 2, attn_mask=bias[None])
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


def test_a_graph_that_begins_as_flex_attentions_do_is_taken():
    def function(scale, b, h, i, x, ids):
        return (scale * b * h * i * x).index_add(0, ids, x)

    numbers = torch.tensor(0.5), *(torch.tensor(n, dtype=torch.int32) for n in (1, 2, 3))
    in_declops, in_aten = compare(function, (*numbers, torch.rand(3, 2), torch.tensor([2, 0, 2])))
    assert (set(in_declops), in_aten) == ({"push_rows"}, set())


class TwoLayers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table = torch.nn.Embedding(5, 600)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(600, 600) for _ in range(2))

    def forward(self, source, target):
        x = self.table(source)
        for layer in self.layers:
            x = layer(x)
            x = torch.zeros_like(x).index_add_(0, target, x[source])
        return x


def trained(forward, model, device):
    """The result and the gradients, what ran in declops, and PyTorch's writes."""

    def step():
        model.zero_grad()
        out = forward(*torch.tensor([[0, 4, 4, 1, 2], [3, 3, 0, 3, 1]], device=device))
        out.sum().backward()
        return [out, *(each.grad.clone() for each in model.parameters())]

    step()
    found, in_declops, in_aten = profiled(step)
    return found, in_declops, {op for op in in_aten if op.startswith(WRITING)}


@on_each_device
def test_under_autocast(device):
    model = TwoLayers().to(device)

    def forward(*ids):
        with torch.autocast(device, torch.bfloat16):
            return model(*ids)

    expected, *_ = trained(forward, model, device)
    with ours.enabled(strict=True):
        found, in_declops, in_aten = trained(torch.compile(forward), model, device)
    torch.testing.assert_close(found, expected, rtol=0.03, atol=0.1)
    assert (in_declops["pool_rows"], in_aten) == (4, set())


def test_the_graphs_that_data_parallel_training_cuts_apart(tmp_path):
    model = TwoLayers()
    expected, *_ = trained(model, model, "cpu")
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        parallel = torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
        with ours.enabled(strict=True):
            compiled = torch.compile(parallel)
            (found, in_declops, in_aten), sources = run_and_get_code(
                trained, compiled, model, "cpu"
            )
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert len(sources) > 2
    assert (in_declops["pool_rows"], in_aten) == (4, set())


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match=r"Inductor's options, not \['chek'\]"):
        compile_ours(lambda x: x + 1, options={"chek": True})(torch.ones(1))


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
    def function(x, s, i, d):
        return x.index_add(0, i, s), x.index_select(0, d)

    assert not compare(function, inputs(device), compile_ours(function, **settings))[1]


def test_weights_mapped_from_a_file_at_any_offset(tmp_path):
    """As safetensors maps them: right after a header of any length."""
    weights = torch.randn(50, 8, generator=torch.Generator().manual_seed(0))
    (tmp_path / "model").write_bytes(b"{ }" + weights.numpy().tobytes())
    mapped = np.memmap(tmp_path / "model", np.float32, "c", offset=3, shape=(50, 8))
    table, ids = torch.from_numpy(mapped).requires_grad_(), torch.tensor([[7, 49, 7]])
    assert table.data_ptr() % 4 == 3

    def logits(table, ids):
        return functional.embedding(ids, table) @ table.T

    in_declops, in_aten = compare(logits, (table, ids))
    assert (set(in_declops), in_aten) == ({"pull_rows", "push_rows"}, set())
