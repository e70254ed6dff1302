"""The declops:: operators: their results, registrations and gradients."""

import inspect
import math
import warnings

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx

import declops
import declops.torch as ours
from array_kinds import BUILT_IN
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

REDUCTIONS = ["none", "add", "sub", "mul", "div", "min", "max", "mean"]
SEGMENT_REDUCTIONS = ["add", "mean", "min", "max", "logsumexp"]
# Indices into an extent of 4, with repeats, that leave position 2 alone.
INDICES = {
    "strict": [1, 3, 1, 0, 1, 3],
    "signed": [1, -1, -3, 0, 1, 3],
    "padded": [1, -1, 1, 0, -100, 3],
    "clamp": [1, 9, 1, -5, 0, 3],
    "skip": [1, 4, 1, -1, 0, 1],
}


class Make:
    def __init__(self, device, dtype=torch.float64):
        self.device, self.dtype = device, dtype
        self.generator = torch.Generator().manual_seed(0)

    def values(self, *shape):
        x = torch.rand(shape, dtype=self.dtype, generator=self.generator) + 0.5
        return x.to(self.device).requires_grad_()

    def index(self, items, dtype=torch.int64):
        return torch.tensor(items, dtype=dtype, device=self.device)

    def ids(self, mode="strict"):
        return self.index(INDICES[mode])

    def pairs(self, mode="strict"):
        return torch.stack([self.ids(mode), self.index([0, 1, 0, 1, 0, 0])], 1)


def writes(m, mode="strict"):
    """name: (op, operands, attributes) for each way of writing by index."""
    ids = m.ids(mode)
    return {
        "scatter": ("scatter", (m.values(3, 4), ids.view(2, 3), m.values(2, 3)), {"axis": -1}),
        "push_rows": (
            "push_rows",
            (m.values(2, 4), ids.view(3, 2), m.values(2, 3, 2)),
            {"axis": 1},
        ),
        "push_tads": ("push_rows", (m.values(2, 2, 2), ids, m.values(6, 2)), {"along": [1]}),
        "scatter_nd": ("scatter_nd", (m.values(4, 2, 2), m.pairs(mode), m.values(6, 2)), {}),
    }


def indexed(m, mode="strict"):
    ids = m.ids(mode)
    bags = m.index([1, 4, 4, 5])
    return {
        **writes(m, mode),
        "gather": ("gather", (m.values(3, 4), ids.view(2, 3)), {"axis": 1, "fill": 2.5}),
        "pull_rows": ("pull_rows", (m.values(4, 2), ids.view(2, 3).int()), {}),
        "pull_tads": ("pull_rows", (m.values(2, 4, 3), ids), {"along": [-1, 0]}),
        "pull_columns": ("pull_rows", (m.values(2, 4), ids), {"along": [0], "out_along": [0]}),
        "pull_merged": (
            "pull_rows",
            (m.values(2, 4, 3), ids.view(2, 3)),
            {"axis": 1, "out_along": [1]},
        ),
        "pull_padded": ("pull_rows", (m.values(4, 2), ids), {"out_along": [1, 3]}),
        "gather_nd": ("gather_nd", (m.values(4, 2, 2), m.pairs(mode)), {}),
        "gather_nd_batched": (
            "gather_nd",
            (m.values(2, 3, 4, 2), ids.view(2, 3, 1)),
            {"batch_dims": 2},
        ),
        "scatter_add": ("scatter_add", (m.values(4), ids, m.values(6)), {"include_self": False}),
        "scatter_fill": ("scatter_fill", (m.values(4), ids, -1.5), {}),
        "pool_add": ("pool_rows", (m.values(4, 2), ids, bags), {}),
        "pool_weighted": ("pool_rows", (m.values(4, 2), ids, bags, m.values(6)), {}),
        "pool_heads": (
            "pool_rows",
            (m.values(4, 2, 2), ids.int(), bags.int(), m.values(6, 2)),
            {},
        ),
        **{
            f"pool_{reduce}": ("pool_rows", (m.values(4, 2), ids, bags), {"reduce": reduce})
            for reduce in ("mean", "min", "max")
        },
        **{
            f"ordered_{reduce}": ("segment_reduce", (m.values(4, 2), bags, ids), {"reduce": reduce})
            for reduce in SEGMENT_REDUCTIONS
        },
        "segment_arg": ("segment_arg", (m.values(4, 2), bags, ids), {"reduce": "min"}),
        "softmax": ("segment_softmax", (m.values(6, 2), ids), {"size": 4}),
        "log_softmax": (
            "segment_softmax",
            (m.values(6), ids, *reversed(ours.group_index(ids, size=4, index_mode=mode))),
            {"size": 4, "log": True},
        ),
        "dot_rows": (
            "dot_rows",
            (m.values(4, 2, 3), ids, m.values(4, 2, 3), ids.flip(0).int()),
            {},
        ),
    }


def differentiable(m):
    condition = m.index([[True], [False], [True]], torch.bool)
    offsets = m.index([1, 4, 4, 5], torch.int32)
    return {
        **indexed(m),
        **{
            f"segment_{reduce}": ("segment_reduce", (m.values(6, 2), offsets), {"reduce": reduce})
            for reduce in SEGMENT_REDUCTIONS
        },
        "cast": ("cast", (m.values(2, 3).T,), {"dtype": "f64", "saturate": True}),
        "stack": ("stack", ([m.values(2, 3), m.values(3, 2).T],), {"axis": -1}),
        "unstack": ("unstack", (m.values(2, 3),), {"axis": 1}),
        "concat": ("concat", ([m.values(2, 3), m.values(2, 0), m.values(2, 1)],), {"axis": -1}),
        "split": ("split", (m.values(2, 4),), {"sizes": [1, 0, 3], "axis": 1}),
        "copy": ("copy", (m.values(2, 3).T,), {}),
        "where": ("where", (condition, m.values(2), m.values(2, 3, 1)), {}),
    }


def samples(m):
    return {
        **differentiable(m),
        "scatter_mul": ("scatter", (m.values(4), m.ids(), m.values(6)), {"reduce": "mul"}),
        "compare_tads": ("scalar_bool", (m.values(2, 3), m.values(2)), {"op": "gt", "along": [1]}),
        "is_nan": ("scalar_bool", (m.values(2, 3).T,), {"op": "is_nan"}),
        "group_index": ("group_index", (m.ids(),), {"size": 5}),
        "narrowed": ("cast", (m.values(3),), {"dtype": "bf16"}),
        "truncated": ("cast", (m.values(3),), {"dtype": "i8"}),
        "nonzero": ("nonzero", (m.ids(),), {}),
        "first_nonzero": ("nonzero", (m.values(2, 3),), {"size": 4}),
    }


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


CPU = Make("cpu")


def test_every_op_has_a_sample_and_the_arguments_of_its_namesake():
    names = {op for op, _, _ in samples(CPU).values()}
    assert names == set(ours.__all__) - {"backend"} == set(BUILT_IN)
    for name in names:
        theirs = set(inspect.signature(getattr(declops, name)).parameters) - {"out", "check"}
        assert set(inspect.signature(getattr(ours, name)).parameters) - {"check"} == theirs


@on_each_device
@pytest.mark.parametrize("name", samples(CPU))
def test_result_and_registration(device, name):
    op, operands, attributes = samples(Make(device))[name]
    got = getattr(ours, op)(*operands, **attributes)
    with torch.no_grad():
        expected = getattr(declops, op)(*operands, **attributes)
    torch.testing.assert_close(got, expected, rtol=0, atol=0)
    leaves = torch.utils._pytree.tree_map_only(
        torch.Tensor, lambda t: t.detach().requires_grad_(t.requires_grad), operands
    )
    torch.library.opcheck(getattr(torch.ops.declops, op).default, leaves, attributes)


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
def test_numbers_as_operands(device):
    x = torch.tensor([1.0, 2.0], device=device, requires_grad=True)
    large = ours.scalar_bool(x, 1.5, op="gt")
    out = ours.where(large, x, -math.inf)
    out.backward(torch.ones_like(out))
    assert (out.tolist(), x.grad.tolist()) == ([-math.inf, 2], [0, 1])
    torch.testing.assert_close(ours.where(large, 1, 0.5), declops.where(large, 1, 0.5))
    with pytest.raises(ValueError, match=r"0\.5"):
        ours.where(large, x.long(), 0.5)
    huge = torch.tensor([2**53 + 1], device=device)
    assert ours.scalar_bool(huge, 2**53, op="gt").item()


@on_each_device
def test_arguments_take_the_forms_of_their_namesakes(device):
    x = torch.tensor([[1.0, 2], [3, 4]], device=device)
    half = np.float32(0.5)
    assert ours.pull_rows(x, np.int16(1), along=0).tolist() == [2, 4]
    assert ours.push_rows(x, 0, x[1], along=0).tolist() == [[3, 2], [4, 4]]
    assert ours.scalar_bool(x, x[0], op="eq", along=0).tolist() == [[1, 1], [0, 0]]
    assert ours.scalar_bool(x[0], np.int64(1), op="gt").tolist() == [False, True]
    assert ours.scatter_fill(x[0], [1], half).tolist() == [1, 0.5]
    assert ours.where(x[0] > 1, x[0], half).tolist() == [0.5, 2]
    for read, index in [(ours.gather, [9]), (ours.pull_rows, [9]), (ours.gather_nd, [[9]])]:
        assert read(x[0], index, index_mode="skip", fill=half).tolist() == [0.5]


@on_each_device
def test_a_list_beside_an_i32_tensor_does_not_wrap(device):
    x, narrow = Make(device).values(3), Make(device).index([0, 1], torch.int32)
    assert ours.pool_rows(x, [2], narrow) == x[2]
    assert ours.pool_rows(x, narrow, [1, 2]) == x[1]
    for index, offsets in [([2**32 + 1], narrow), (narrow, [0, 2**32 + 1])]:
        with pytest.raises(IndexError) as caught:
            ours.pool_rows(x, index, offsets)
        assert caught.value.value == 2**32 + 1


@on_each_device
def test_bad_input(device):
    x = Make(device).values(3)
    with pytest.raises(IndexError) as caught:
        ours.gather(x, [0, 3])
    assert (caught.value.position, caught.value.value) == (1, 3)
    with pytest.raises(TypeError):
        ours.gather(x, [0.5])
    with pytest.raises(ValueError, match="axis"):
        ours.gather(x, [0], axis=1)
    with pytest.raises(ValueError, match="not both"):
        torch.ops.declops.scalar_bool(x, x[0], op="gt", scalar=1)


@on_each_device
@pytest.mark.parametrize("name", differentiable(CPU))
def test_torch_func_gives_the_jacobian_in_forward_mode(device, name):
    op, (first, *rest), attributes = differentiable(Make(device))[name]
    place = 1 if op == "where" else 0
    variadic = isinstance(first, list)
    operands = first if variadic else [first, *rest]

    def call(x):
        given = [*operands[:place], x, *operands[place + 1 :]]
        out = getattr(ours, op)(*([given] if variadic else given), **attributes)
        return out if isinstance(out, torch.Tensor) else torch.cat([o.flatten() for o in out])

    x = operands[place].detach()
    expected = torch.autograd.functional.jacobian(call, x)
    torch.testing.assert_close(torch.func.jacfwd(call)(x), expected)


def test_forward_mode_nests():
    def product(x):
        return ours.push_rows(x[:1], [0, 0], ours.pull_rows(x, [2, 0]), reduce="mul")[0]

    hessian = torch.func.jacfwd(torch.func.jacfwd(product))(torch.tensor([2.0, 3, 5]))
    assert hessian.tolist() == [[10, 0, 4], [0, 0, 0], [4, 0, 0]]


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "declops"])
def test_forward_mode_in_a_compiled_function(backend):
    def by_func(x, t):
        return torch.func.jvp(lambda x: ours.pull_rows(x, [2, 0]), (x,), (t,))[1]

    def by_duals(x, t):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(ours.pull_rows(forward_ad.make_dual(x, t), [2, 0]))[1]

    for function in (by_func, by_duals):
        torch.compiler.reset()
        compiled = torch.compile(function, backend=backend, fullgraph=True)
        assert compiled(torch.ones(3), torch.tensor([4.0, 5, 6])).tolist() == [6, 4]


def test_forward_mode_around_a_compiled_or_traced_function():
    def pull(x):
        return ours.pull_rows(x, [2, 0])

    x, t = torch.ones(3), torch.tensor([4.0, 5, 6])
    assert torch.func.linearize(pull, x)[1](t).tolist() == [6, 4]
    torch.compiler.reset()
    assert torch.func.jvp(torch.compile(pull, backend="declops"), (x,), (t,))[1].tolist() == [6, 4]
    for function in (pull, lambda x: x.index_select(0, torch.tensor([2, 0]))):
        with forward_ad.dual_level():
            out = torch.compile(function, backend="declops")(forward_ad.make_dual(x, t))
            assert forward_ad.unpack_dual(out).tangent.tolist() == [6, 4]


def test_a_trace_follows_new_data():
    def function(x, index):
        return ours.pull_rows(x, index) + ours.pull_rows(x, [1])

    example = torch.zeros(3), torch.tensor([0])
    traces = [make_fx(function)(*example)]
    if hasattr(torch.jit, "trace"):
        with warnings.catch_warnings(action="ignore"):
            traces.append(torch.jit.trace(function, example))
    for trace in traces:
        assert trace(torch.tensor([1.0, 2, 4]), torch.tensor([2])).tolist() == [6]


@on_each_device
def test_a_tuple_of_arrays_has_numpys_meaning(device):
    x = torch.arange(12.0, device=device).view(3, 4)
    rows, columns = torch.tensor([0, 1], device=device), torch.tensor([2, 0]).int()
    for index in [(rows, columns), (np.array([0, 1]), np.array([2, 0])), (rows, [2, 0])]:
        assert ours.gather_nd(x, index).tolist() == [2, 4]
        assert ours.scatter_nd(x, index, x[0, :2] - 9)[rows, columns].tolist() == [-9, -8]
    assert torch.equal(ours.gather_nd(x, (rows[:, None], columns)), x[rows[:, None], columns])
    with pytest.raises(TypeError, match="only ints"):
        ours.gather_nd(x, (rows, rows > 0))


@on_each_device
@pytest.mark.parametrize("compiled", [False, True])
def test_autocast_gives_mixed_floats_the_widest_dtype(device, compiled):
    def function(x):
        low = x @ x
        return (
            ours.concat([low, x]),
            ours.stack([x, low]),
            ours.where(x > 0, low, x),
            ours.push_rows(x, [1, 1], low, reduce="add"),
            ours.concat([low, low]),
        )

    x = torch.eye(2, device=device, requires_grad=True)
    call = torch.compile(function, backend="aot_eager", fullgraph=True) if compiled else function
    with torch.autocast(device, torch.bfloat16):
        results = call(x)
        assert (x @ x).dtype == torch.bfloat16
    assert [each.dtype for each in results] == [torch.float32] * 4 + [torch.bfloat16]
    assert results[3].tolist() == [[1, 0], [1, 2]]
    results[0].sum().backward()
    assert x.grad.tolist() == [[3, 3], [3, 3]]


@pytest.mark.parametrize(
    ("backend", "fullgraph"), [("declops", False), ("declops", True), ("inductor", True)]
)
def test_numpy_scalars_in_a_compiled_call(backend, fullgraph):
    def function(x, value, axis):
        if fullgraph:  # where an axis must be a constant, as it must for PyTorch's own ops
            axis = np.int64(1)
        return (
            ours.scatter_fill(x, [[1]], value, axis=axis),
            ours.pull_rows(x, np.int64(9), index_mode="skip", fill=np.float32(0.5), axis=axis),
            ours.where(ours.scalar_bool(x, value, op="gt"), x, value),
            ours.pull_rows(x, axis, along=axis),
        )

    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, fullgraph=fullgraph)
    x = torch.tensor([[1.0, 2], [3, 4]])
    for scalars in [
        (np.float32(2.5), np.int64(1)),
        (np.float32(1.5), np.int64(0)),
        (np.int64(3), np.int64(0)),
    ]:
        torch.testing.assert_close(compiled(x, *scalars), function(x, *scalars))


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


def test_lazy_conjugates_and_negations_are_resolved():
    x = torch.tensor([1 + 2j, 3 + 4j])
    assert ours.gather(x.conj(), [1]).tolist() == [3 - 4j]
    assert ours.gather(x.conj().imag, [1]).tolist() == [-4]


def test_the_functions_trace_into_one_graph():
    def model(x, ids):
        order, offsets = ours.group_index(ids, size=x.shape[0])
        pooled = ours.pool_rows(x, ours.pull_rows(ids, order), offsets, reduce="mean")
        return ours.where(ours.scalar_bool(pooled, 1, op="gt"), pooled, 0.0).sum()

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows in (4, 7):
        x = CPU.values(rows, 3)
        got, expected = (torch.autograd.grad(f(x, CPU.ids()), x) for f in (compiled, model))
        torch.testing.assert_close(got, expected, rtol=0, atol=0)
