"""torch.func's derivatives and their nestings, against those of plain PyTorch."""

from functools import partial

import pytest
import torch
from torch.autograd import forward_ad
from torch.func import functional_call, grad, hessian, jacfwd, jacrev, jvp, vjp, vmap

import declops.torch as ours
import declops.torch_scatter as ts
from torch_samples import CPU, INDICES, Make, differentiable, indexed
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore:There is a performance drop")


def members(ids):
    """[slot, entry]: whether the entry names the slot."""
    return torch.arange(3, device=ids.device)[:, None] == ids


def fold(x, ids, function, neutral):
    return function(torch.where(members(ids)[..., None], x, neutral), 1)


def bags(ids):
    return members(ids).sum(1).cumsum(0)[[0, 0, 1, 2]] * ids.new_tensor([0, 1, 1, 1])


def grouping(ids):
    return reversed(ours.group_index(ids, size=3))


def wide(ids):
    return ids[:, None].expand(4, 2)


def sums(x, ids):
    return fold(x, ids, torch.sum, 0)


def maxima(x, ids):
    return fold(x, ids, torch.amax, -9)


def logsumexps(x, ids):
    return fold(x, ids, torch.logsumexp, -1000)


def means(x, ids):
    return sums(x, ids) / members(ids).sum(1, keepdim=True)


# name: (ours, PyTorch's), of x [4, 2] and 4 ids, among which are 0, 1 and 2.
PAIRS = {
    "gather": (lambda x, i: ours.gather(x, wide(i)), lambda x, i: x.gather(0, wide(i))),
    "gather_nd": (lambda x, i: ours.gather_nd(x, (i, i % 2)), lambda x, i: x[i, i % 2]),
    "pull_rows": (ours.pull_rows, lambda x, i: x[i]),
    "push_rows": (
        lambda x, i: ours.push_rows(x, i, x * x, reduce="add"),
        lambda x, i: x.index_add(0, i, x * x),
    ),
    "scatter": (
        lambda x, i: ours.scatter(x[:3], wide(i), x, reduce="mul"),
        lambda x, i: x[:3] * fold(x, i, torch.prod, 1),
    ),
    "scatter_add": (
        lambda x, i: ours.scatter_add(x, wide(i), x),
        lambda x, i: x.scatter_add(0, wide(i), x),
    ),
    "scatter_fill": (
        lambda x, i: ours.scatter_fill(x, wide(i)[:1], 2),
        lambda x, i: x.scatter(0, wide(i)[:1], 2),
    ),
    "scatter_nd": (
        lambda x, i: ours.scatter_nd(x, i[:1, None], x[3:]),
        lambda x, i: x.index_put((i[:1],), x[3:]),
    ),
    "pool_rows": (
        lambda x, i: ours.pool_rows(x, i, [0, 2, 4], x[:, 0]),
        lambda x, i: (x[i] * x[:, :1]).view(2, 2, 2).sum(1),
    ),
    "dot_rows": (
        lambda x, i: ours.dot_rows(x, i, x, i.flip(0)),
        lambda x, i: (x[i] * x[i.flip(0)]).sum(1),
    ),
    "segment_reduce": (
        lambda x, i: ours.segment_reduce(x, *grouping(i), reduce="logsumexp"),
        logsumexps,
    ),
    "segment_arg": (lambda x, i: ours.segment_arg(x, *grouping(i))[0], maxima),
    "segment_softmax": (
        partial(ours.segment_softmax, size=3),
        lambda x, i: (x - logsumexps(x, i)[i]).exp(),
    ),
    "stack": (
        lambda x, _: ours.stack(ours.unstack(x)[::2], axis=1),
        lambda x, _: x[::2].T,
    ),
    "concat": (
        lambda x, _: ours.concat(ours.split(ours.copy(x), sizes=[1, 3])[::-1]),
        lambda x, _: x.roll(-1, 0),
    ),
    "where": (
        lambda x, _: ours.where(ours.scalar_bool(x, 1, op="gt"), ours.cast(x, dtype="f64"), 3.0),
        lambda x, _: torch.where(x > 1, x, 3),
    ),
    "ts.sum": (lambda x, i: ts.scatter_sum(x, i, 0, dim_size=3), sums),
    "ts.mean": (lambda x, i: ts.scatter_mean(x, wide(i).clone(), 0, dim_size=3), means),
    "ts.max": (lambda x, i: ts.scatter_max(x, i, 0, dim_size=3)[0], maxima),
    "ts.logsumexp": (lambda x, i: ts.scatter_logsumexp(x, i, 0, dim_size=3), logsumexps),
    "ts.log_softmax": (
        lambda x, i: ts.scatter_log_softmax(x, i, 0, dim_size=3),
        lambda x, i: x - logsumexps(x, i)[i],
    ),
    "ts.segment_csr": (
        lambda x, i: ts.segment_csr(x, bags(i), reduce="mean"),
        lambda x, i: means(x, i.sort().values),
    ),
    "ts.gather_csr": (
        lambda x, i: ts.gather_csr(x[:3], bags(i), out=x.sum() + wide(i).double()),
        lambda x, i: x[i.sort().values],
    ),
    "ts.gather_coo": (ts.gather_coo, lambda x, i: x[i]),
}


def summed(function):
    return lambda *operands: function(*operands).sin().sum()


def pulled_back(function, x, ids):
    out, pull = vjp(lambda x: function(x, ids), x)
    return out, pull(out)


def by_duals(function, x, ids):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(grad(function)(forward_ad.make_dual(x, x * x), ids)).tangent


def by_autograd(function, xs, ids):
    xs = xs.clone().requires_grad_()
    return torch.autograd.grad(function(xs, ids).sin().sum(), xs)


# Each takes a function, and batches of its operands.
TRANSFORMS = {
    "grad": lambda f, x, i: grad(summed(f))(x[0], i[0]),
    "vjp": lambda f, x, i: pulled_back(f, x[0], i[0]),
    "jvp": lambda f, x, i: jvp(lambda x: f(x, i[0]), (x[0],), (x[1],)),
    "jacrev": lambda f, x, i: jacrev(f)(x[0], i[0]),
    "hessian": lambda f, x, i: hessian(summed(f))(x[0], i[0]),
    "jacrev of jacrev": lambda f, x, i: jacrev(grad(summed(f)))(x[0], i[0]),
    "jacrev of jacfwd": lambda f, x, i: jacrev(jacfwd(summed(f)))(x[0], i[0]),
    "jacfwd of jacfwd": lambda f, x, i: jacfwd(jacfwd(summed(f)))(x[0], i[0]),
    "duals through grad": lambda f, x, i: by_duals(summed(f), x[0], i[0]),
    "per-sample grad": lambda f, x, i: vmap(grad(summed(f)), (None, 0))(x[0], i),
    "vmap of hessian": lambda f, x, i: vmap(hessian(summed(f)))(x, i),
    "grad of vmap": lambda f, x, i: grad(summed(vmap(f)))(x, i),
    "jvp of vmap": lambda f, x, i: jvp(lambda x: vmap(f)(x, i), (x,), (x * x,)),
    "autograd of vmap of grad": lambda f, x, i: by_autograd(vmap(grad(summed(f))), x, i),
}


@on_each_device
@pytest.mark.parametrize("name", PAIRS)
def test_like_plain_pytorch(device, name):
    m = Make(device)
    x, ids = m.values(2, 4, 2).detach(), m.index([[2, 0, 1, 0], [1, 2, 2, 0]])
    for label, transform in TRANSFORMS.items():
        got, expected = (transform(function, x, ids) for function in PAIRS[name])
        torch.testing.assert_close(got, expected, msg=lambda text, at=label: f"{at}: {text}")


def assert_jacobians(sample, **more):
    """Against autograd's, which test_gradients.py holds to finite differences."""
    op, operands, attributes = sample
    variadic = isinstance(operands[0], list)
    flat = operands[0] if variadic else operands
    places = tuple(i for i, each in enumerate(flat) if getattr(each, "requires_grad", False))

    def call(*floats):
        given = [floats[places.index(i)] if i in places else each for i, each in enumerate(flat)]
        out = getattr(ours, op)(*([given] if variadic else given), **attributes, **more)
        return out if isinstance(out, torch.Tensor) else torch.cat([o.flatten() for o in out])

    floats = tuple(flat[i].detach() for i in places)
    expected = torch.autograd.functional.jacobian(call, floats)
    for jacobian in (jacrev, jacfwd):
        torch.testing.assert_close(jacobian(call, tuple(range(len(places))))(*floats), expected)


@on_each_device
@pytest.mark.parametrize("name", differentiable(CPU))
def test_jacobians(device, name):
    assert_jacobians(differentiable(Make(device))[name])


@on_each_device
@pytest.mark.parametrize("mode", list(INDICES)[1:])
def test_per_sample_gradients_in_each_index_mode(device, mode):
    for op, (x, *rest), attributes in indexed(Make(device), mode).values():
        places = [i for i, each in enumerate(rest) if isinstance(each, torch.Tensor)]
        numbers = rest[len(places) :]

        def loss(x, *tensors, op=op, numbers=numbers, attributes=attributes):
            out = getattr(ours, op)(x, *tensors, *numbers, **attributes, index_mode=mode)
            return (out[0] if op == "segment_arg" else out).exp().sum()

        xs, tensors = torch.stack([x, -x]).detach(), [rest[i].detach() for i in places]
        looped = [
            torch.autograd.functional.jacobian(lambda x, t=tensors: loss(x, *t), x) for x in xs
        ]
        got = vmap(grad(loss))(xs, *(torch.stack([each, each]) for each in tensors))
        torch.testing.assert_close(got, torch.stack(looped))


@on_each_device
@pytest.mark.parametrize("reduce", ["none", "sub", "mul", "div", "max", "mean"])
def test_hessians_of_each_reduction(device, reduce):
    def loss(x, ids):
        return ours.push_rows(x[:4], ids, x[4:], reduce=reduce, index_mode="skip").sin().sum()

    m = Make(device)
    x, ids = m.values(10).detach(), torch.stack([m.ids(), m.ids("skip")])
    looped = [torch.autograd.functional.hessian(partial(loss, ids=each), x) for each in ids]
    torch.testing.assert_close(vmap(hessian(loss), (None, 0))(x, ids), torch.stack(looped))


def test_no_grad_holds_inside_and_around_a_transform():
    def function(x):
        with torch.no_grad():
            constant = ours.pull_rows(x, [0])
        return (constant * ours.pull_rows(x, [1])).sum()

    x = torch.tensor([2.0, 3.0], requires_grad=True)
    assert grad(function)(x).tolist() == [0, 2]
    with torch.no_grad():
        found = grad(lambda x: ours.pull_rows(x, [1]).square().sum())(x)
    assert (found.tolist(), found.requires_grad) == ([0, 6], False)


def test_per_sample_gradients_of_a_module():
    class Bags(torch.nn.EmbeddingBag):
        def forward(self, ids):
            return ours.pool_rows(self.weight, ids, [0, 1, 3], reduce="mean").square().sum()

    module, ids = Bags(5, 2), torch.tensor([[0, 4, 4], [2, 2, 1]])
    each = vmap(grad(lambda weights, ids: functional_call(module, weights, ids)), (None, 0))
    for got, sample in zip(each({"weight": module.weight}, ids)["weight"], ids, strict=True):
        plain = torch.nn.EmbeddingBag.forward(module, sample, torch.tensor([0, 1]))
        torch.testing.assert_close(got, *torch.autograd.grad(plain.square().sum(), module.weight))
