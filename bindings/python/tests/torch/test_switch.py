"""declops.torch.enable() in eager mode. test_opinfo.py has PyTorch's own samples."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

import declops
import declops.torch as ours
from aten_cases import BAD_INDICES, TAKEN, inputs
from torch_support import NEEDS_GPU, hold, on_each_device, profiled, warmed, with_gradients

pytestmark = pytest.mark.filterwarnings("ignore:.*(in beta|reduce argument|invariant checks)")


def long_sum(device="cpu"):
    """PyTorch rounds to bf16 at each step, and stalls at 256."""
    ones = torch.ones(1000, dtype=torch.bfloat16, device=device)
    return ones.new_zeros(1).put_(ones.long() - 1, ones, accumulate=True).item()


def test_the_switch_moves_both_ways_and_blocks_nest():
    before = long_sum()
    assert before != 1000
    ours.enable()
    ours.enable()
    try:
        assert long_sum() == 1000
        with ours.enabled(strict=True):
            ours.disable()
            assert long_sum() == before
        assert long_sum() == 1000
    finally:
        ours.disable()
    ours.disable()
    with pytest.raises(KeyError), ours.enabled():
        raise KeyError
    assert long_sum() == before


def test_turning_it_off_restores_every_kernel():
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]

    def kernels():
        return {name: torch._C._dispatch_dump(name) for name in names}

    with ours.enabled():  # which imports the compiler, whose kernels stay
        pass
    before = kernels()
    with ours.enabled():
        assert kernels() != before
    assert kernels() == before


def test_it_is_silent_and_needs_no_other_import():
    program = "import declops.torch as d; d.enable(); d.disable(); d.enable()"
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert "verrid" not in run.stderr


def test_it_holds_on_every_thread():
    with ThreadPoolExecutor(2) as pool:
        pool.submit(long_sum).result()
        with ours.enabled():
            assert list(pool.map(long_sum, ["cpu"] * 4)) == [1000] * 4


@on_each_device
@pytest.mark.parametrize("name", TAKEN)
def test_forward_backward_and_double_backward_run_in_declops(device, name, caplog):
    order = 1 if name in ("bags", "segments") else 2
    expected = with_gradients(TAKEN[name], inputs("cpu"), order)
    with ours.enabled(strict=True), caplog.at_level(logging.INFO, "declops.torch"):
        found, in_declops, _ = profiled(lambda: with_gradients(TAKEN[name], inputs(device), order))
    torch.testing.assert_close(found, expected, check_device=False, equal_nan=True)
    assert in_declops
    assert "stays with PyTorch" not in caplog.text


@on_each_device
def test_a_write_stays_in_place_and_counts_as_one_version(device):
    table = torch.zeros(2, 4, 3, device=device)
    address, index = table.data_ptr(), torch.tensor([3, 3], device=device)
    with ours.enabled():
        assert table[1].index_add_(0, index, table.new_ones(2, 3)).data_ptr() == table[1].data_ptr()
    assert (table._version, table.data_ptr(), table.sum().item()) == (1, address, 6)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_sparse_gradients_are_applied_in_order(device, dtype):
    generator = torch.Generator().manual_seed(0)
    ids, grad = (
        torch.randint(3, (500,), generator=generator),
        torch.randn(500, 2, generator=generator),
    )
    ids, grad = ids.to(device), grad.to(device, dtype)
    table = torch.nn.Embedding(4, 2, sparse=True, device=device, dtype=dtype)
    start = table.weight.detach().float()
    expected = declops.push_rows(start, ids, grad.float() * -0.5, reduce="add").to(dtype)
    total = declops.push_rows(torch.zeros_like(table.weight.data), ids, grad, reduce="add")
    with ours.enabled(strict=True):
        table(ids).backward(grad)
        assert table.weight.grad.to_dense().equal(total)
        assert table.weight.grad.coalesce().values().equal(total[:3])
        torch.optim.SGD(table.parameters(), lr=0.5).step()
    assert table.weight.equal(expected)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_sparse_matrix_adds_to_any_dense_one(device, dtype):
    coordinates = torch.tensor([[1, 0, 1], [2, 1, 2]], device=device)
    sparse = torch.sparse_coo_tensor(coordinates, torch.ones(3, device=device, dtype=dtype), (2, 3))
    turned = torch.ones(3, 2, device=device, dtype=dtype).T
    with ours.enabled(strict=True):
        wide, in_declops, _ = profiled(lambda: turned.double() + sparse)
        turned.add_(sparse, alpha=2)
        assert sparse.coalesce().indices().tolist() == [[0, 1], [1, 2]]
        assert (sparse.float() + sparse.float()).to_dense().tolist() == [[0, 2, 0], [0, 0, 4]]
    assert in_declops
    assert (wide.tolist(), wide.dtype) == ([[1, 2, 1], [1, 1, 3]], torch.float64)
    assert (turned.tolist(), turned.stride()) == ([[1, 3, 1], [1, 1, 5]], (1, 2))


@on_each_device
def test_a_bags_gradient_is_scaled_by_the_frequency_of_its_own_row(device):
    table = torch.zeros(4, 1, device=device, requires_grad=True)
    ids = torch.tensor([[3, 3, 3, 1, 1, 0]], device=device)
    with ours.enabled(strict=True):
        functional.embedding_bag(ids, table, mode="sum", scale_grad_by_freq=True).backward(
            table[:1] + 1
        )
    assert table.grad.flatten().tolist() == [1, 1, 0, 1]


def test_a_value_that_does_not_fit_is_refused_as_in_pytorch():
    with ours.enabled(), pytest.raises(RuntimeError, match="overflow"):
        torch.zeros(2, dtype=torch.int8).index_fill(0, torch.tensor([0]), torch.tensor(300))


def test_what_stays_with_pytorch_is_logged_or_refused(caplog):
    x, ids = torch.full((2,), 1j), torch.tensor([1, 1])

    def product():
        return x.scatter(0, ids, 1j, reduce="multiply").tolist()

    def integer_mean():
        return ids.scatter_reduce(0, ids, ids + 2, "mean").tolist()

    with ours.enabled(), caplog.at_level(logging.INFO, "declops.torch"):
        assert product() == [1j, -1j]
    assert "aten.scatter.value_reduce stays with PyTorch" in caplog.text
    with ours.enabled(strict=True):
        with pytest.raises(RuntimeError, match=r"strict=True refuses aten.scatter.*complex"):
            product()
        assert integer_mean() == [1, 2]


@on_each_device
def test_it_works_beside_deterministic_mode(device):
    torch.use_deterministic_algorithms(True)
    try:
        with ours.enabled(strict=True):
            assert long_sum(device) == 1000  # which that mode alone refuses
    finally:
        torch.use_deterministic_algorithms(False)


def test_pytorchs_transforms_and_tracers_see_only_its_own_ops():
    def function(x, s, i):
        return x.index_add(0, i, s * s)[i].sum()

    x, s, i, _ = inputs("cpu")

    def results():
        traced = make_fx(function)(x.detach(), s.detach(), i)
        early = make_fx(function, pre_dispatch=True)(x.detach(), s.detach(), i)
        with FlopCounterMode(display=False), torch.autocast("cpu"), torch.inference_mode():
            plain = function(x, s, i)
        assert "declops" not in traced.code + early.code
        return (
            plain,
            traced(x, s + 1, i),
            torch.func.hessian(function, 1)(x, s, i),
            torch.func.vmap(torch.func.grad(function), (None, 0, 0))(
                x, s.expand(2, *s.shape), i.expand(2, 6)
            ),
        )

    expected = results()
    with ours.enabled(strict=True):
        torch.testing.assert_close(results(), expected)


def test_a_kernel_that_runs_between_two_graphs_is_not_compiled():
    graphs = []

    @torch.compiler.disable(recursive=False)
    def between(x, i):
        return x.index_add(0, i, x, alpha=2)

    torch.compiler.reset()
    compiled = torch.compile(lambda *xs: between(*xs), backend=lambda g, _: graphs.append(g) or g)
    with ours.enabled():
        assert compiled(torch.ones(2), torch.tensor([1, 1])).tolist() == [1, 5]
    assert not graphs


@on_each_device
@pytest.mark.parametrize(
    "name", [name for name in BAD_INDICES if name.endswith(("add", "copy", "scatter"))]
)
def test_a_bad_index_is_an_index_error_where_calls_wait(device, name):
    x, index = torch.ones(3, 2, device=device), torch.tensor([0, -1], device=device)
    with ours.enabled(check=device == "cuda"), pytest.raises(IndexError, match="value -1"):
        BAD_INDICES[name](x, index)
    with pytest.raises(IndexError, match="value -1"), ours.enabled(), declops.deferred():
        BAD_INDICES[name](x, index)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.complex64])
def test_a_bad_index_leaves_the_destination_as_it_was(device, dtype):
    x, index = torch.ones(3, dtype=dtype, device=device), torch.tensor([0, 3], device=device)
    with ours.enabled(check=True), pytest.raises(IndexError, match="value 3"):
        x.index_add_(0, index, x[:2].clone(), alpha=2)
    assert x.tolist() == [1, 1, 1]


@NEEDS_GPU
def test_an_eager_call_on_a_gpu_only_queues():
    x, index = torch.ones(3, device="cuda"), torch.tensor([0, 2], device="cuda")
    with ours.enabled():
        write = warmed(lambda: x.index_add(0, index, x[:2]))
        hold(torch.cuda.current_stream())
        write()
        assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()


HALTING = """
import torch, declops.torch
declops.torch.enable()
x, index = torch.ones(3, device="cuda"), torch.tensor([0, 2], device="cuda")
write = {wrap}(lambda: x.index_add(0, index, x[:2]))
if {captures}:
    write()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        write()
    write = graph.replay
index[1] = 77
write()
torch.cuda.synchronize()
"""


@NEEDS_GPU
@pytest.mark.parametrize(("wrap", "captures"), [("", False), ("", True), ("torch.compile", True)])
def test_a_bad_index_that_nobody_would_collect_stops_the_gpu(wrap, captures):
    program = HALTING.format(wrap=wrap, captures=captures)
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode != 0
    assert "device-side assert" in run.stderr
    assert "value 77" in run.stdout + run.stderr
