"""The ops beside their PyTorch namesakes, at sizes that reach the threaded and tuned loops.

The values are small whole numbers, so PyTorch's sums are exact in whatever order it adds.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import declops
from array_kinds import only_kinds

torch = pytest.importorskip("torch")
pytestmark = only_kinds("torch")

dtypes = st.sampled_from([torch.float32, torch.bfloat16, torch.float16, torch.float64, torch.int32])
sizes = st.sampled_from([3, 1, 16, 67, 300])
axes = st.sampled_from([0, 1, -1])
REDUCTIONS = {"add": "sum", "min": "amin", "max": "amax"}


@st.composite
def matrices(draw, kind, shape, dtype, low=-1, high=2):
    generator = torch.Generator().manual_seed(draw(st.integers(0, 999)))
    rows, columns = shape
    layout = draw(st.sampled_from(["c", "transposed", "sliced", "expanded"]))
    stored = {"transposed": (columns, rows), "sliced": (rows, columns + 3), "expanded": (rows, 1)}
    values = torch.randint(low, high, stored.get(layout, shape), generator=generator)
    values = values.to(kind.device, dtype)
    if layout == "transposed":
        return values.T
    return values[:, 1:-2] if layout == "sliced" else values.expand(shape)


def indices(kind, shape, extent):
    return matrices(kind, shape, torch.int64, 0, extent)


def assert_equal(found, expected):
    assert found.is_contiguous()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def resized(x, axis, extent):
    return (extent, x.shape[1]) if axis == 0 else (x.shape[0], extent)


@given(st.data(), st.tuples(sizes, sizes), sizes, dtypes, axes)
def test_gather_and_scatter(kind, data, shape, count, dtype, axis):
    x = data.draw(matrices(kind, shape, dtype))
    index = data.draw(indices(kind, resized(x, axis, count), shape[axis]))
    src = data.draw(matrices(kind, index.shape, dtype))
    assert_equal(declops.gather(x, index, axis=axis), torch.gather(x, axis, index))
    assert_equal(declops.scatter_fill(x, index, 5, axis=axis), torch.scatter(x, axis, index, 5))
    reduce, include_self = data.draw(st.sampled_from(list(REDUCTIONS))), data.draw(st.booleans())
    expected = torch.scatter_reduce(
        x.double(), axis, index, src.double(), REDUCTIONS[reduce], include_self=include_self
    )
    found = declops.scatter(x, index, src, axis=axis, reduce=reduce, include_self=include_self)
    assert_equal(found, expected.to(dtype))


@given(st.data(), st.tuples(sizes, sizes), sizes, dtypes, axes)
def test_rows(kind, data, shape, count, dtype, axis):
    x = data.draw(matrices(kind, shape, dtype))
    index = data.draw(indices(kind, (count, 1), shape[axis]))[:, 0]
    src = data.draw(matrices(kind, resized(x, axis, count), dtype))
    assert_equal(declops.pull_rows(x, index, axis=axis), torch.index_select(x, axis, index))
    expected = torch.index_add(x.double(), axis, index, src.double()).to(dtype)
    assert_equal(declops.push_rows(x, index, src, axis=axis, reduce="add"), expected)


@given(st.data(), st.tuples(sizes, sizes), dtypes, axes, st.integers(1, 5))
def test_joining_and_cutting(kind, data, shape, dtype, axis, count):
    parts = [data.draw(matrices(kind, shape, dtype)) for _ in range(count)]
    stacked, joined = torch.stack(parts, axis), torch.cat(parts, axis)
    assert_equal(declops.stack(parts, axis=axis), stacked)
    assert_equal(declops.concat(parts, axis=axis), joined)
    pieces = declops.split(joined, axis=axis, sizes=[shape[axis]] * count)
    for piece, layer, part in zip(pieces, declops.unstack(stacked, axis=axis), parts, strict=True):
        assert_equal(piece, part)
        assert_equal(layer, part)


@given(st.data(), st.tuples(sizes, sizes), dtypes, st.sampled_from(["eq", "lt", "ge"]))
def test_masking(kind, data, shape, dtype, op):
    x = data.draw(matrices(kind, shape, dtype))
    mask = getattr(torch, op)(x, 0)
    assert_equal(declops.scalar_bool(x, 0, op=op), mask)
    assert_equal(declops.where(mask, x, 9), torch.where(mask, x, 9))
    assert_equal(declops.where(mask, x[0], x), torch.where(mask, x[0], x))


@given(st.data(), st.tuples(sizes, sizes), sizes, st.sampled_from(["add", "max"]))
def test_pooling(kind, data, shape, bags, reduce):
    table = data.draw(matrices(kind, shape, torch.float32))
    index = data.draw(indices(kind, (500, 1), shape[0]))[:, 0]
    bag_of = data.draw(indices(kind, (500, 1), bags))[:, 0]
    order, offsets = declops.group_index(bag_of, size=bags)
    assert_equal(order, torch.argsort(bag_of, stable=True))
    mode = "sum" if reduce == "add" else reduce
    expected = torch.nn.functional.embedding_bag(
        index[order], table.contiguous(), offsets, mode=mode, include_last_offset=True
    )
    assert_equal(declops.pool_rows(table, index[order], offsets, reduce=reduce), expected)
