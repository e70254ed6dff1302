"""The ops that the switch takes keep each intermediate of a half type in f32."""

import pytest
import torch
from torch.nn import functional

import declops.torch as ours
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*in beta")


@pytest.fixture(params=["switch", "backend"])
def taken(request):
    if request.param == "backend":
        torch.compiler.reset()
        yield lambda function: torch.compile(function, backend="declops", fullgraph=True)
    else:
        yield lambda function: ours.enabled(strict=True)(function)


# For a dest of one element, and many terms that all go to it.
CASES = (
    lambda x, s, i: x.scatter_reduce(0, i, s, "mean"),
    lambda x, s, i: x.clone().index_reduce_(0, i, s, "mean", include_self=False),
    lambda x, s, i: torch.scatter_reduce(x, 0, i, src=s, reduce="amax"),
    lambda x, s, i: torch.ops.aten.index_reduce.default(x, 0, i, s, "amin"),
    lambda x, s, i: functional.embedding(i, x[:, None], scale_grad_by_freq=True),
)


@on_each_device
def test_gradients_count_and_sum_in_f32(device, taken):
    def forward(xs, ss, i):
        return [case(x, s, i) for case, x, s in zip(CASES, xs, ss, strict=True)]

    def results(forward, dtype):
        xs, ss = (
            [torch.ones(n, dtype=dtype, device=device, requires_grad=True) for _ in CASES]
            for n in (1, 70_000)
        )
        outs = forward(xs, ss, torch.zeros(70_000, dtype=torch.int64, device=device))
        seeds = [torch.full_like(out, 1024) for out in outs]
        with ours.enabled():
            found = torch.autograd.grad(outs, [*xs, *ss], seeds, materialize_grads=True)
        return [each.half() for each in (*outs, *found)]

    found = results(taken(forward), torch.float16)
    torch.testing.assert_close(found, results(forward, torch.float64), rtol=0, atol=0)


@on_each_device
def test_products_are_kept_in_f32(device, taken):
    def function(x, s, i):
        return x.index_add(0, i, s, alpha=2), x.scatter_reduce(0, i, s, "prod", include_self=False)

    x, s = (torch.tensor([v], dtype=torch.float16, device=device) for v in (-40000, 40000))
    added, product = taken(function)(x, s.requires_grad_(), torch.tensor([0], device=device))
    assert added.tolist() == [40000]
    assert torch.autograd.grad(product, s, torch.full_like(s, 4))[0].tolist() == [4]


@on_each_device
def test_a_mean_rounds_once_whether_or_not_it_has_a_gradient(device, taken):
    # Just above the midpoint of two f16 values, by less than f32 can hold.
    terms = torch.tensor([4, 2**-9, 2**-24, 0], dtype=torch.float16, device=device)
    mean = taken(lambda s, i: s[:1].scatter_reduce(0, i, s, "mean", include_self=False))
    found = mean(terms.requires_grad_(), torch.zeros(4, dtype=torch.int64, device=device))
    assert found.tolist() == [1 + 2**-10]


@on_each_device
def test_a_scalar_that_overflows_is_refused_as_in_pytorch(device, taken):
    x, i = torch.zeros(2, dtype=torch.float16, device=device), torch.tensor([0], device=device)
    for function in (lambda: x.scatter(0, i, 1e6), lambda: x.index_fill(0, i, 1e6)):
        with pytest.raises(RuntimeError, match="overflow"):
            taken(function)()
