"""The operators' derivatives under autograd, in both modes."""

import math

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import declops
import declops.torch as ours
from torch_samples import CPU, INDICES, REDUCTIONS, Make, differentiable, indexed, writes
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def assert_gradients(sample, *, second=True, **more):
    op, operands, attributes = sample
    variadic = isinstance(operands[0], list)

    def call(*flat):
        out = getattr(ours, op)(*([flat] if variadic else flat), **attributes, **more)
        # The logarithm of no terms is -inf, which has no finite difference.
        takes_log = attributes.get("log") or attributes.get("reduce") == "logsumexp"
        return out.clamp(min=-100) if takes_log else out

    flat = tuple(operands[0]) if variadic else operands
    assert gradcheck(call, flat, check_batched_grad=False, check_forward_ad=True)
    assert not second or gradgradcheck(
        call, flat, check_batched_grad=False, fast_mode=True, check_fwd_over_rev=True
    )


@on_each_device
@pytest.mark.parametrize("name", differentiable(CPU))
def test_gradients(device, name):
    assert_gradients(differentiable(Make(device))[name])


@on_each_device
@pytest.mark.parametrize("mode", list(INDICES)[1:])
def test_gradients_in_each_index_mode(device, mode):
    for sample in indexed(Make(device), mode).values():
        assert_gradients(sample, second=False, index_mode=mode)


@on_each_device
@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("include_self", [True, False])
def test_gradients_of_each_reduction(device, reduce, include_self):
    for sample in writes(Make(device), "skip").values():
        attributes = {"reduce": reduce, "include_self": include_self, "index_mode": "skip"}
        if reduce in ("sub", "div") and not include_self:
            with pytest.raises(ValueError, match="include_self"):
                assert_gradients(sample, **attributes)
        else:
            assert_gradients(sample, **attributes)


@on_each_device
@pytest.mark.parametrize("name", ["gather", "pull_rows", "gather_nd", "scatter", "stack", "where"])
def test_gradients_of_complex_moves(device, name):
    assert_gradients(differentiable(Make(device, torch.complex128))[name], second=False)


@on_each_device
@pytest.mark.parametrize("include_self", [True, False])
def test_products_with_zeros(device, include_self):
    m = Make(device)
    dest = m.index([2, 0, 3, 0, 5], torch.float64).requires_grad_()
    src = m.index([0, 2, 0, 3, 0, 0, 7, 2, 0, 0, 0], torch.float64).requires_grad_()
    index = m.index([0, 0, 1, 1, 2, 2, 2, 3, 4, 4, 4])
    assert_gradients(("scatter", (dest, index, src), {}), reduce="mul", include_self=include_self)


@on_each_device
@pytest.mark.parametrize("include_self", [True, False])
def test_ties_share_the_gradient(device, include_self):
    m = Make(device)
    dest = m.index([5, 1], torch.float32).requires_grad_()
    src = m.index([5, 5, 2, 5, 3], torch.float32).requires_grad_()
    out = ours.scatter(dest, [0, 0, 0, 0, 1], src, reduce="max", include_self=include_self)
    out.backward(torch.full_like(out, 12))
    share = 3 if include_self else 4
    assert src.grad.tolist() == [share, share, 0, share, 12]
    assert dest.grad.tolist() == [3 if include_self else 0, 0]


@on_each_device
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_skipped_value_cannot_spoil_a_gradient(device, reduce):
    m = Make(device)
    dest = m.values(1)
    src = m.index([2, math.nan, 0, math.inf], torch.float64).requires_grad_()
    ours.push_rows(dest, [0, -1, -1, -1], src, reduce=reduce, index_mode="padded").backward()
    assert src.grad[1:].tolist() == [0, 0, 0]
    assert src.grad[0].isfinite()
    assert dest.grad.isfinite()


@on_each_device
def test_pooling_ignores_indices_outside_its_bags(device):
    x = Make(device).values(3)
    ours.pool_rows(x, [99, 2, 2, -7], [1, 3]).backward()
    declops.synchronize()
    assert x.grad.tolist() == [0, 0, 2]


@on_each_device
def test_half_gradients_are_summed_and_counted_in_full(device):
    x = torch.ones(1, dtype=torch.bfloat16, device=device, requires_grad=True)
    ours.pull_rows(x, [0] * 300).sum().backward()
    assert x.grad.item() == 300

    src = torch.ones(1 << 17, dtype=torch.float16, device=device, requires_grad=True)
    index = torch.zeros(1 << 17, dtype=torch.int32, device=device)
    mean = ours.scatter(src.new_zeros(1), index, src, reduce="mean", include_self=False)
    mean.backward(mean.new_full((1,), 1024))
    assert src.grad.unique().tolist() == [1 / 128]


@on_each_device
def test_no_indices(device):
    x = Make(device).values(3, 2)
    weights = x.new_empty(0, requires_grad=True)
    (ours.pull_rows(x, []).sum() + ours.pool_rows(x, [], [0, 0], weights).sum()).backward()
    assert not x.grad.any()
    assert weights.grad.shape == (0,)


@on_each_device
def test_an_op_with_no_derivative_takes_a_dual_tensor(device):
    x = torch.tensor([0.0, 2.0], device=device)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        assert ours.scalar_bool(dual, dual[0], op="gt").tolist() == [False, True]
        assert ours.nonzero(dual)[0].tolist() == [1, -1]


def half_cases(dtype):
    """name: (a function of a tensor, the tensor, the seed of its gradient)."""
    many = torch.zeros(3000, dtype=torch.int64)
    bags = torch.arange(0, 3001, 3)
    ones = torch.ones(1000, dtype=dtype)
    return {
        "pool mean": (lambda x: ours.pool_rows(x, many, bags, reduce="mean"), [1], ones * 2**-24),
        "pool max": (lambda x: ours.pool_rows(x, many, bags, reduce="max"), [1], ones * 2**-24),
        "quotient": (
            lambda x: ours.push_rows(x.new_full((1,), 2**-20), [0], x, reduce="div"),
            [2**6],
            ones[:1] * 2**15,
        ),
        "product": (
            lambda x: ours.push_rows(x[:1], [0, 0, 0], x[1:], reduce="mul"),
            [999, 999, 2**-9, 2**-9],
            ones[:1],
        ),
    }


@pytest.mark.parametrize("name", half_cases(torch.float16))
def test_half_derivatives_are_rounded_once(name):
    def derivatives(dtype):
        function, values, seed = half_cases(dtype)[name]
        x = torch.tensor(values, dtype=dtype, requires_grad=True)
        tangent = torch.func.jvp(function, (x.detach(),), (torch.ones_like(x),))[1]
        return torch.autograd.grad(function(x), x, seed)[0].half(), tangent.half()

    expected = derivatives(torch.float64)
    assert expected[0].all()
    torch.testing.assert_close(derivatives(torch.float16), expected, rtol=2**-10, atol=0)
