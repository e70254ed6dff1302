"""Input as people hold it, in declops.torch: results, derivatives and compilation."""

import numpy as np
import pandas as pd
import pytest
import torch

import declops.torch as dt
from declops import torch_scatter
from input_cases import INDEXED_CALLS, NUMBER_WRITES, REDUCING_CALLS, SYNONYMS, WIDER_SUMS
from torch_support import on_each_device

pytestmark = on_each_device


def derivatives(call, x):
    """The result, the gradient of its squares' sum, and its tangent along x."""
    leaf = x.detach().requires_grad_()
    out = call(leaf)
    (gradient,) = torch.autograd.grad(out.square().sum(), leaf)
    return out, gradient, torch.func.jvp(call, (x,), (x,))[1]


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("op", REDUCING_CALLS)
def test_pytorchs_names_have_the_same_derivatives(device, op):
    x = torch.tensor([3.0, 1.0, 2.0], device=device)
    for names in SYNONYMS[op].items():
        assert_same(*(derivatives(lambda x, n=n: REDUCING_CALLS[op](dt, x, n), x) for n in names))


def test_torch_scatter_takes_pytorchs_names(device):
    x, ids = torch.tensor([3.0, 2.0], device=device), torch.tensor([0, 0], device=device)
    assert torch_scatter.scatter(x, ids, reduce="prod").tolist() == [6]
    assert torch_scatter.segment_csr(x, ids.new_tensor([0, 2]), reduce="amin").tolist() == [2]


@pytest.mark.parametrize(("op", "index", "keywords", "shape"), NUMBER_WRITES)
def test_a_number_as_src_is_every_update(device, op, index, keywords, shape):
    dest = torch.arange(12.0, device=device).view(3, 4)
    two = dest.new_tensor(2)

    def write(dest, src):
        return getattr(dt, op)(dest, index, src, **keywords)

    expected = derivatives(lambda dest: write(dest, two.expand(shape)), dest)
    for src in (2, np.float64(2), two):
        assert_same(derivatives(lambda dest, src=src: write(dest, src), dest), expected)
    assert_same(
        derivatives(lambda src: write(dest, src), two),
        derivatives(lambda src: write(dest, src.expand(shape)), two),
    )


def test_numbers_and_lists_compile_whole(device):
    def counted(ids):
        counts = dt.push_rows(ids.new_zeros(3), ids, 1, reduce="sum")
        return counts, dt.push_rows(counts.double(), [0, 0], [0.5, 0.25], reduce="sum")

    compiled = torch.compile(counted, fullgraph=True, dynamic=True, backend="aot_eager")
    counts, more = compiled(torch.tensor([2, 0, 2, 2], device=device))
    assert (counts.tolist(), more.tolist()) == ([1, 0, 3], [1.75, 0, 3])


def test_columns_go_to_the_device_of_the_first_input(device):
    frame = pd.DataFrame({"id": [1, 0, 1], "price": [0.5, 2.0, 4.0]}, index=[7, 1, 0])
    dest = torch.zeros(2, dtype=torch.float64, device=device)
    assert dt.push_rows(dest, frame["id"], frame["price"], reduce="sum").tolist() == [2, 4.5]
    assert dt.gather_nd(torch.eye(2, device=device), (frame["id"], 1)).tolist() == [1, 0, 1]
    assert dt.group_index(frame["id"], size=2)[0].tolist() == [1, 0, 2]
    with pytest.raises(ValueError, match="index has missing values"):
        dt.pull_rows(dest, pd.array([1, None]))


def test_a_mask_as_an_index_names_nonzero(device):
    x = torch.ones(2, device=device)
    for call in (dt.pull_rows, lambda x, mask: dt.gather_nd(x, (mask,))):
        with pytest.raises(TypeError, match="nonzero"):
            call(x, x > 0)


NEW_INDEX_DTYPES = [torch.int8, torch.uint8, torch.uint16, torch.uint64]


@pytest.mark.parametrize("name", INDEXED_CALLS)
def test_an_index_of_any_integer_dtype_has_the_same_derivatives(device, name):
    x = torch.linspace(0, 2, 600, device=device).view(300, 2)

    def under(dtype):
        def call(x):
            return INDEXED_CALLS[name](dt, x, lambda ids: x.new_tensor(ids, dtype=dtype))

        return derivatives(call, x), torch.vmap(call)(torch.stack([x, -x]))

    expected = under(torch.int64)
    for dtype in NEW_INDEX_DTYPES:
        assert_same(under(dtype), expected)


def test_group_index_is_traced_with_its_flat_shape_and_its_dtype(device):
    for dtype in (torch.int8, torch.int32):
        ids = torch.tensor([[1, 0], [0, 0]], dtype=dtype, device=device)
        operator = torch.ops.declops.group_index.default
        torch.library.opcheck(operator, (ids,), {"size": 2}, test_utils="test_faketensor")
        pairs = torch.vmap(lambda ids: dt.group_index(ids, size=2))(torch.stack([ids, 1 - ids]))
        assert_same([each[1] for each in pairs], dt.group_index(1 - ids, size=2))


@pytest.mark.parametrize("dtype", NEW_INDEX_DTYPES, ids=str)
def test_torch_scatter_takes_any_integer_dtype(device, dtype):
    x = torch.linspace(0, 2, 600, device=device).view(2, 300)
    ids, pointers = x.new_full((300,), 127).long(), x.new_tensor([[0, 100, 127]]).long()
    calls = [
        (lambda i: torch_scatter.scatter_std(x, i), ids),
        (lambda i: torch_scatter.scatter_max(x, torch.stack([i, i])), ids),
        (lambda i: torch_scatter.scatter_logsumexp(x, i, out=x.clone()), ids),
        (lambda i: torch_scatter.segment_mean_csr((x * 100).long(), i), pointers),
        (lambda i: torch_scatter.segment_mean_csr((x[0] * 100).long(), i), pointers[0]),
        (lambda i: torch_scatter.gather_csr(x[:, :2], i), pointers),
    ]
    for call, index in calls:
        assert_same(call(index.to(dtype)), call(index))


@pytest.mark.parametrize(("narrow", "wide"), WIDER_SUMS)
@pytest.mark.parametrize("include_self", [True, False])
def test_a_sum_into_a_wider_dest_has_the_derivatives_of_a_cast(device, narrow, wide, include_self):
    dest = torch.linspace(-1, 2, 6, dtype=getattr(torch, wide), device=device).view(3, 2)
    src = torch.linspace(0, 3, 8, dtype=getattr(torch, narrow), device=device).view(4, 2)

    def under(convert):
        def add(dest, src):
            index = [2, 0, 2, 2]
            return dt.push_rows(dest, index, convert(src), reduce="sum", include_self=include_self)

        def slope(src):
            return torch.func.grad(lambda src: add(dest, src).square().sum())(src)

        return (
            derivatives(lambda src: add(dest, src), src),
            derivatives(lambda dest: add(dest, src), dest),
            derivatives(slope, src),
            torch.vmap(add, (None, 0))(dest, torch.stack([src, -src])),
        )

    assert_same(under(lambda src: src), under(lambda src: src.to(dest.dtype)))


def test_autocast_leaves_the_src_of_a_wider_sum_as_it_is(device):
    dest, src = torch.zeros(2, device=device), torch.ones(300, dtype=torch.bfloat16, device=device)
    index = dest.new_ones(300, dtype=torch.int64)
    with torch.autocast(device), torch.profiler.profile() as profile:
        total = dt.scatter_add(dest, index, src)
    assert total.tolist() == [0, 300]
    assert "aten::_to_copy" not in {event.name for event in profile.events()}
