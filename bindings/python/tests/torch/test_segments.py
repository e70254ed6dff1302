"""What the segment ops and `cast` give at the edges of their derivatives."""

import math

import pytest
import torch

import declops
import declops.torch as ours
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


@on_each_device
@pytest.mark.parametrize("log", [False, True])
def test_masked_segments_and_skipped_rows_have_no_gradient(device, log):
    x = torch.tensor([-math.inf, -math.inf, math.nan, 1, 2, -math.inf], device=device)
    seed = torch.tensor([1, math.inf, math.nan, 3, 5, 7], device=device)

    def softmax(x):
        return ours.segment_softmax(x, [0, 0, -1, 1, 1, 1], size=3, log=log, index_mode="padded")

    plain = torch.log_softmax if log else torch.softmax
    for derive in (torch.autograd.functional.vjp, lambda f, x, t: torch.func.jvp(f, (x,), (t,))):
        got = derive(softmax, x, seed)[1]
        assert got[:3].tolist() == [0, 0, 0]
        torch.testing.assert_close(got[3:], derive(lambda x: plain(x, 0), x[3:], seed[3:])[1])


@on_each_device
def test_a_masked_logsumexp_has_no_gradient(device):
    x = torch.tensor([-math.inf, -math.inf, 4, 4, math.nan], device=device, requires_grad=True)
    out = ours.segment_reduce(x, [0, 2, 2, 4], reduce="logsumexp")
    out.backward(torch.tensor([math.inf, 1, 6], device=device))
    assert out[:2].tolist() == [-math.inf, -math.inf]
    assert x.grad.tolist() == [0, 0, 3, 3, 0]


@on_each_device
def test_the_row_that_wins_a_tie_has_all_the_gradient(device):
    x = torch.tensor([5.0, 5, 1], device=device, requires_grad=True)
    values, rows = ours.segment_arg(x, [0, 0, 3])
    values.sum().backward()
    assert (rows.tolist(), x.grad.tolist()) == ([-1, 0], [1, 0, 0])


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_grouping_changes_no_bit_of_a_gradient(device, dtype):
    generator = torch.Generator().manual_seed(0)
    x, seed = torch.randn(2, 500, 4, generator=generator).to(device, dtype)
    ids = torch.randint(7, (500,), generator=generator).to(device)
    order, offsets = ours.group_index(ids, size=7)
    alone, grouped = (
        torch.autograd.grad(ours.segment_softmax(x.requires_grad_(), ids, *more, size=7), x, seed)
        for more in ((), (offsets, order))
    )
    torch.testing.assert_close(alone, grouped, rtol=0, atol=0)


@on_each_device
def test_a_stale_grouping_is_named(device):
    ids = torch.tensor([1, 0, 1], device=device)
    order, offsets = ours.group_index(ids, size=2)
    with pytest.raises(declops.BadIndexError, match=r"order .* does not match the index"):
        ours.segment_softmax(ids.float(), 1 - ids, offsets, order, size=2)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float16, torch.float8_e4m3fn])
@pytest.mark.parametrize("compiled", [False, True])
def test_a_saturated_element_has_no_gradient(device, dtype, compiled):
    def there_and_back(x):
        return ours.cast(ours.cast(x, dtype=dtype, saturate=True), dtype=x.dtype)

    function = there_and_back
    if compiled:
        function = torch.compile(function, backend="aot_eager", fullgraph=True)
    x = torch.tensor([1.5, -1e9], device=device, requires_grad=True)
    out = function(x)
    out.backward(torch.full_like(x, 2))
    assert (out.tolist(), x.grad.tolist()) == ([1.5, torch.finfo(dtype).min], [2, 0])
    assert declops.cast(x.detach(), dtype=dtype).dtype == dtype


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_matches_share_the_gradient_of_a_pooled_max_as_pytorch_does(device, dtype):
    generator = torch.Generator().manual_seed(0)
    source, target = (torch.rand(2, 3000, generator=generator) ** 3 * 200).long()
    x = torch.randint(4, (200, 37), generator=generator).to(dtype).requires_grad_()
    seed = torch.randn(x.shape, generator=generator, dtype=dtype)
    seed[0, 0] = math.inf
    places = target[:, None].expand(-1, 37)
    peak = torch.full_like(x, -1).scatter_reduce(0, places, x.index_select(0, source), "amax")
    (expected,) = torch.autograd.grad(peak, x, seed)

    x, peak, seed, source, target = (t.detach().to(device) for t in (x, peak, seed, source, target))
    order, offsets = ours.group_index(target, size=200)
    ties = ours.pool_matches(x, source[order], offsets, peak)
    order, offsets = ours.group_index(source, size=200)
    got = ours.pool_matches(peak, target[order], offsets, x, seed / ties)
    assert expected.isnan().any()
    torch.testing.assert_close(got.cpu(), expected, rtol=0, atol=0, equal_nan=True)
