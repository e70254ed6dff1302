"""Every op, bit for bit against NumPy, on every kind of array."""

import itertools
import operator

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import array_strategies as arrays
import declops
from array_kinds import FLOATS, FP8, REALS, assert_same

UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "mean": np.add,
}


def check(kind, op, inputs, expected, /, **attributes):
    """Compares the op's new results, and what it writes to `out`, with those expected."""
    operands = [kind.put(each) for each in inputs]
    results = declops.run(op, *operands, **attributes)
    has_many = isinstance(expected, list)
    assert isinstance(results, tuple) == has_many
    wanted = expected if has_many else [np.asarray(expected)]
    for result, each in zip(results if has_many else [results], wanted, strict=True):
        assert isinstance(result, kind.result_type)
        assert_same(kind.get(result), each)
    if kind.is_mutable:
        outs = [kind.put(np.zeros(each.shape, each.dtype, order="F")) for each in wanted]
        out = outs if has_many else outs[0]
        assert declops.run(op, *operands, out=out, **attributes) is out
        for result, each in zip(outs, wanted, strict=True):
            assert_same(kind.get(result), each)
    for operand, each in zip(operands, inputs, strict=True):
        assert_same(kind.get(operand), each)


def check_write(kind, op, inputs, expected, **attributes):
    check(kind, op, inputs, expected, **attributes)
    if kind.is_mutable:
        operands = [kind.put(each) for each in inputs]
        declops.run(op, *operands, out=operands[0], **attributes)
        assert_same(kind.get(operands[0]), expected)


def resolve(index, extent, mode):
    """Where each index leads, and whether it is kept."""
    if mode == "signed":
        index = np.where(index < 0, index + extent, index)
    return np.clip(index, 0, extent - 1), ((index >= 0) & (index < extent)) | (mode == "clamp")


def positions(shape):
    return np.arange(int(np.prod(shape))).reshape(shape)


# Each of these draws an index into an array of some shape, and gives the flat position there of
# each element that the index reads or writes, or -1 where it is skipped.


def element_indexing(draw, mode):
    shape, axis = draw(arrays.indexed_shapes())
    smaller = [draw(st.integers(min(n, 1), n)) for n in shape]
    index = draw(
        arrays.indices(arrays.with_extent(smaller, axis, draw(arrays.extents)), shape[axis], mode)
    )
    resolved, kept = resolve(index, shape[axis], mode)
    corner = positions(shape)[tuple(map(slice, arrays.with_extent(smaller, axis, None)))]
    places = np.where(kept, np.take_along_axis(corner, resolved, axis), -1)
    return shape, index, places, {"axis": axis}


def row_indexing(draw, mode):
    shape, axis = draw(arrays.indexed_shapes())
    index = draw(arrays.indices(draw(arrays.shapes(0, 2)), shape[axis], mode))
    resolved, kept = resolve(index, shape[axis], mode)
    kept = np.reshape(kept, index.shape + (1,) * (len(shape) - 1 - axis % len(shape)))
    return (
        shape,
        index,
        np.where(kept, np.take(positions(shape), resolved, axis), -1),
        {"axis": axis},
    )


def tad_indexing(draw, mode):
    shape = tuple(max(n, 1) for n in draw(arrays.shapes(1)))
    along = sorted(draw(st.sets(st.integers(0, len(shape) - 1))))
    tads = np.moveaxis(positions(shape), along, range(-len(along), 0))
    tads = tads.reshape(-1, *(shape[axis] for axis in along))
    index = draw(arrays.indices(draw(arrays.shapes(0, 2)), len(tads), mode))
    resolved, kept = resolve(index, len(tads), mode)
    kept = np.reshape(kept, index.shape + (1,) * len(along))
    return shape, index, np.where(kept, tads[resolved], -1), {"along": along}


def tuple_indexing(draw, mode, batch=()):
    indexed = tuple(max(n, 1) for n in draw(arrays.shapes(1, 2)))
    row = draw(arrays.shapes(0, 1))
    outer = batch + draw(arrays.shapes(0, 2))
    index = draw(arrays.indices((*outer, len(indexed)), indexed, mode))
    resolved, kept = resolve(index, np.array(indexed), mode)
    shape = batch + indexed + row
    places = positions(shape)[(*np.indices(outer)[: len(batch)], *np.moveaxis(resolved, -1, 0))]
    places = np.where(np.reshape(kept.all(-1), outer + (1,) * len(row)), places, -1)
    return shape, index, places, {"batch_dims": len(batch)} if batch else {}


def batched_tuple_indexing(draw, mode):
    return tuple_indexing(draw, mode, draw(arrays.shapes(0, 1)))


def check_read(kind, draw, op, indexing):
    mode = draw(arrays.index_modes)
    shape, index, places, attributes = indexing(draw, mode)
    x = draw(arrays.bit_patterns(shape, draw(arrays.dtypes(kind))))
    fill = draw(st.sampled_from([0, 1]))
    expected = np.concatenate([x.ravel(), np.array([fill]).astype(x.dtype)])[places.ravel()]
    attributes.update(index_mode=mode, fill=fill)
    check(kind, op, [x, index], expected.reshape(places.shape), **attributes)


def round_once(means, dtype):
    """Rounding to odd on the way makes up for a cast that goes through f32."""
    with np.errstate(all="ignore"):
        if dtype.itemsize > 2:
            return means.astype(dtype)
        singles = means.astype(np.float32)
        even = (singles != means) & (singles.view(np.uint32) % 2 == 0)
        beyond = np.where(means > singles, np.inf, -np.inf).astype(np.float32)
        return np.where(even, np.nextafter(singles, beyond), singles).astype(dtype)


def accumulator(dtype, reduce):
    if reduce == "mean":
        return np.dtype(np.float64)
    return np.dtype(np.float32) if dtype in FLOATS and dtype.itemsize == 2 else dtype


def combine(dest, places, src, reduce, include_self):
    kept = places.ravel() >= 0
    places, src = places.ravel()[kept], src.ravel()[kept]
    if reduce == "none":
        result = dest.flatten()
        for i, place in enumerate(places):
            result[place : place + 1] = src[i : i + 1]
        return result.reshape(dest.shape)
    result, src = (each.astype(accumulator(dest.dtype, reduce)) for each in (dest.flatten(), src))
    counts = np.bincount(places, minlength=dest.size)
    if not include_self:
        touched, firsts = np.unique(places, return_index=True)
        result[touched] = src[firsts]
        places, src = np.delete(places, firsts), np.delete(src, firsts)
    with np.errstate(all="ignore"):
        UFUNCS[reduce].at(result, places, src)
        if reduce == "mean":
            result = round_once(result / np.maximum(counts + include_self, 1.0), dest.dtype)
        return result.astype(dest.dtype).reshape(dest.shape)


def check_reduction(kind, draw, op, indexing):
    mode = draw(arrays.index_modes)
    shape, index, places, attributes = indexing(draw, mode)
    reduce = "add" if op == "scatter_add" else draw(st.sampled_from(["none", *UFUNCS]))
    among = {"none": None, "div": FLOATS, "mean": FLOATS, "sub": REALS[:-1]}.get(reduce, REALS)
    dtype = draw(arrays.dtypes(kind, among))
    values = arrays.bit_patterns if reduce == "none" else arrays.numbers
    dest, src = draw(values(shape, dtype, writable=True)), draw(values(places.shape, dtype))
    include_self = reduce in ("sub", "div") or draw(st.booleans())
    attributes.update(index_mode=mode, include_self=include_self)
    if op != "scatter_add":
        attributes["reduce"] = reduce
    expected = combine(dest, places, src, reduce, include_self)
    check_write(kind, op, [dest, index, src], expected, **attributes)


@given(st.data())
def test_gather(kind, data):
    check_read(kind, data.draw, "gather", element_indexing)


@given(st.data(), st.sampled_from([row_indexing, tad_indexing]))
def test_pull_rows(kind, data, indexing):
    check_read(kind, data.draw, "pull_rows", indexing)


@given(st.data())
def test_gather_nd(kind, data):
    check_read(kind, data.draw, "gather_nd", batched_tuple_indexing)


@given(st.data())
def test_scatter(kind, data):
    check_reduction(kind, data.draw, "scatter", element_indexing)


@given(st.data())
def test_scatter_add(kind, data):
    check_reduction(kind, data.draw, "scatter_add", element_indexing)


@given(st.data(), st.sampled_from([row_indexing, tad_indexing]))
def test_push_rows(kind, data, indexing):
    check_reduction(kind, data.draw, "push_rows", indexing)


@given(st.data())
def test_scatter_nd(kind, data):
    check_reduction(kind, data.draw, "scatter_nd", tuple_indexing)


@given(st.data(), arrays.index_modes)
def test_scatter_fill(kind, data, mode):
    shape, index, places, attributes = element_indexing(data.draw, mode)
    dest = data.draw(arrays.bit_patterns(shape, data.draw(arrays.dtypes(kind)), writable=True))
    value = {"b": True, "i": -7, "u": 200, "c": 1.5 - 2j}.get(dest.dtype.kind, -0.1)
    expected = combine(dest, places, np.full(places.shape, value, dest.dtype), "none", True)
    attributes.update(index_mode=mode, value=value)
    check_write(kind, "scatter_fill", [dest, index], expected, **attributes)


@given(st.data(), arrays.shapes(), st.integers(1, 4))
def test_stack(kind, data, shape, count):
    dtype, axis = data.draw(arrays.dtypes(kind)), data.draw(arrays.axes(len(shape) + 1))
    parts = [data.draw(arrays.bit_patterns(shape, dtype)) for _ in range(count)]
    check(kind, "stack", parts, np.stack(parts, axis), axis=axis)


@given(st.data(), arrays.shapes(1))
def test_unstack(kind, data, shape):
    x = data.draw(arrays.bit_patterns(shape, data.draw(arrays.dtypes(kind))))
    axis = data.draw(arrays.axes(x.ndim))
    moved = np.moveaxis(x, axis, 0)
    check(kind, "unstack", [x], [moved[i, ...] for i in range(len(moved))], axis=axis)


@given(st.data(), arrays.indexed_shapes(), arrays.shapes(1, 4))
def test_concat(kind, data, shape_and_axis, sizes):
    (shape, axis), dtype = shape_and_axis, data.draw(arrays.dtypes(kind))
    parts = [
        data.draw(arrays.bit_patterns(arrays.with_extent(shape, axis, size), dtype))
        for size in sizes
    ]
    check(kind, "concat", parts, np.concatenate(parts, axis), axis=axis)


@given(st.data(), arrays.indexed_shapes(), arrays.shapes(1, 4))
def test_split(kind, data, shape_and_axis, sizes):
    (shape, axis), dtype = shape_and_axis, data.draw(arrays.dtypes(kind))
    x = data.draw(arrays.bit_patterns(arrays.with_extent(shape, axis, sum(sizes)), dtype))
    check(kind, "split", [x], np.split(x, np.cumsum(sizes)[:-1], axis), axis=axis, sizes=sizes)


@given(st.data(), arrays.shapes(0, 4))
def test_copy(kind, data, shape):
    x = data.draw(arrays.bit_patterns(shape, data.draw(arrays.dtypes(kind))))
    check(kind, "copy", [x], x)


@given(st.data(), arrays.shapes())
def test_where(kind, data, shape):
    def operand(dtype):
        trailing = shape[data.draw(st.integers(0, len(shape))) :]
        narrowed = tuple(data.draw(st.sampled_from([n, 1])) for n in trailing)
        return data.draw(arrays.bit_patterns(narrowed, dtype))

    dtype = data.draw(arrays.dtypes(kind))
    inputs = [operand(np.dtype(bool)), operand(dtype), operand(dtype)]
    check(kind, "where", inputs, np.where(*inputs))


COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
PREDICATES = {
    **COMPARISONS,
    **{f"abs_{n}": lambda x, s, n=n: COMPARISONS[n](abs(x), s) for n in ("lt", "le", "gt", "ge")},
    "and": lambda x, s: (x != 0) & (s != 0),
    "or": lambda x, s: (x != 0) | (s != 0),
    "xor": lambda x, s: (x != 0) ^ (s != 0),
    "close": lambda x, s: abs(x - s) <= 1,
    "not_close": lambda x, s: abs(x - s) > 1,
}
CLASSIFIERS = {
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "is_finite": np.isfinite,
    "not_finite": lambda x: ~np.isfinite(x),
}


@given(st.data(), arrays.shapes(1), st.sampled_from(list(PREDICATES)), arrays.generators)
def test_scalar_bool(kind, data, shape, op, generator):
    dtype = data.draw(arrays.dtypes(kind, REALS))
    low = 0 if dtype.kind in "ub" else -3
    x = data.draw(arrays.laid_out(generator.integers(low, 4, shape).astype(dtype)))
    attributes = {"op": op, "eps": 1} if "close" in op else {"op": op}
    scalar = data.draw(st.sampled_from([0, 1, -2, 1.5]))
    expected = PREDICATES[op](x.astype(float), scalar)
    check(kind, "scalar_bool", [x], expected, scalar=scalar, **attributes)
    scalars = np.asarray(generator.integers(low, 4, shape[:-1])).astype(dtype)
    expected = PREDICATES[op](x.astype(float), scalars.astype(float)[..., None])
    check(kind, "scalar_bool", [x, scalars], expected, along=(-1,), **attributes)


@given(st.data(), st.sampled_from(list(CLASSIFIERS)))
def test_scalar_bool_without_a_scalar(kind, data, op):
    x = np.array([np.nan, -np.inf, 0, np.inf, 2.5]).astype(data.draw(arrays.dtypes(kind, FLOATS)))
    assert kind.list(declops.scalar_bool(kind.put(x), op=op)) == CLASSIFIERS[op](x).tolist()


@given(st.data(), st.integers(0, 40), st.integers(1, 9), arrays.index_modes)
def test_group_index(kind, data, count, size, mode):
    index = data.draw(arrays.indices((count,), size, mode))
    resolved, kept = resolve(index, size, mode)
    keys = np.where(kept, resolved, size)
    order = np.argsort(keys, kind="stable")
    offsets = np.searchsorted(keys[order], np.arange(size + 1))
    expected = [order.astype(index.dtype), offsets.astype(index.dtype)]
    check(kind, "group_index", [index], expected, size=size, index_mode=mode)


@given(st.data(), st.sampled_from(["add", "mean", "min", "max"]), arrays.index_modes)
def test_pool_rows(kind, data, reduce, mode):
    dtype = data.draw(arrays.dtypes(kind, FLOATS if reduce == "mean" else REALS))
    x = data.draw(arrays.numbers((5, *data.draw(arrays.shapes(0, 2))), dtype))
    index = data.draw(arrays.indices((data.draw(st.integers(0, 12)),), len(x), mode))
    cuts = data.draw(st.lists(st.integers(0, len(index)), min_size=1, max_size=5))
    inputs = [x, index, np.array(sorted(cuts), index.dtype)]
    resolved, kept = resolve(index, len(x), mode)
    rows = x[resolved].astype(accumulator(dtype, reduce))
    if reduce == "add" and dtype in FLOATS and data.draw(st.booleans()):
        inputs.append(data.draw(arrays.numbers(index.shape, dtype)))
        rows = (rows.T * inputs[-1].astype(rows.dtype)).T
    pooled = np.zeros((len(cuts) - 1, *x.shape[1:]), rows.dtype)
    bags = np.searchsorted(inputs[2], np.arange(len(index)), side="right") - 1
    kept &= (bags >= 0) & (bags < len(pooled))
    places = positions(pooled.shape)[bags[kept]]
    expected = combine(pooled, places, rows[kept], reduce, include_self=reduce == "add")
    if reduce == "mean":
        expected = round_once(expected, dtype)
    check(kind, "pool_rows", inputs, expected.astype(dtype), reduce=reduce, index_mode=mode)


@given(st.data(), arrays.shapes(0, 2), st.booleans(), arrays.index_modes)
def test_pool_matches(kind, data, row, has_values, mode):
    dtype = data.draw(arrays.dtypes(kind, FLOATS))
    x, values = (data.draw(arrays.numbers((5, *row), dtype)) for _ in range(2))
    index = data.draw(arrays.indices((data.draw(st.integers(0, 12)),), len(x), mode))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(index)), min_size=1, max_size=5)))
    keys = data.draw(arrays.laid_out(x[: len(cuts) - 1].copy()))
    rows, kept = resolve(index, len(x), mode)
    expected = np.zeros(keys.shape, accumulator(dtype, "add"))
    factors = values.astype(expected.dtype) if has_values else np.ones(x.shape, expected.dtype)
    for bag, (begin, end) in enumerate(itertools.pairwise(cuts)):
        for each in rows[begin:end][kept[begin:end]]:
            expected[bag] += (x[each] == keys[bag]) * factors[each]
    inputs = [x, index, np.array(cuts, index.dtype), keys, *[values] * has_values]
    check(kind, "pool_matches", inputs, expected.astype(dtype), index_mode=mode)


def draw_segments(data, dtype, mode):
    """The inputs of segment_reduce, and the rows in each segment."""
    x = data.draw(arrays.numbers((5, *data.draw(arrays.shapes(0, 2))), dtype))
    order = data.draw(arrays.indices((data.draw(st.integers(0, 12)),), len(x), mode))
    has_order = data.draw(st.booleans())
    rows, kept = resolve(order if has_order else np.arange(len(x)), len(x), mode)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(rows)), min_size=2, max_size=5)))
    segments = [rows[begin:end][kept[begin:end]] for begin, end in itertools.pairwise(cuts)]
    return [x, np.array(cuts, order.dtype), *[order] * has_order], segments


@given(st.data(), st.sampled_from(["add", "min", "max"]), arrays.index_modes)
def test_segment_reduce(kind, data, reduce, mode):
    dtype = data.draw(arrays.dtypes(kind, REALS))
    inputs, segments = draw_segments(data, dtype, mode)
    terms = inputs[0][np.concatenate(segments)].astype(accumulator(dtype, reduce))
    zeros = np.zeros((len(segments), *terms.shape[1:]), terms.dtype)
    places = positions(zeros.shape)[np.repeat(range(len(segments)), list(map(len, segments)))]
    expected = combine(zeros, places, terms, reduce, include_self=reduce == "add")
    check(kind, "segment_reduce", inputs, expected.astype(dtype), reduce=reduce, index_mode=mode)


@given(st.data(), st.sampled_from(["min", "max"]), arrays.index_modes)
def test_segment_arg(kind, data, reduce, mode):
    inputs, segments = draw_segments(data, data.draw(arrays.dtypes(kind, REALS)), mode)
    x = inputs[0]
    rows = np.full((len(segments), *x.shape[1:]), -1)
    for i, segment in enumerate(segments):
        if len(segment):
            rows[i] = segment[getattr(np, f"arg{reduce}")(x[segment], 0)]
    values = np.where(rows < 0, np.zeros((), x.dtype), np.take_along_axis(x, rows, 0))
    check(kind, "segment_arg", inputs, [values, rows], reduce=reduce, index_mode=mode)


@given(st.data(), st.booleans(), arrays.index_modes, arrays.generators)
def test_segment_softmax(kind, data, log, mode, generator):
    """With logsumexp. These are close to NumPy's, whose exp differs in the last bits."""
    index = data.draw(arrays.indices((data.draw(st.integers(0, 12)),), 4, mode))
    shape = (len(index), *data.draw(arrays.shapes(0, 2)))
    x = data.draw(arrays.laid_out(generator.normal(500, 5, shape).astype(np.float32)))
    ids, kept = resolve(index, 4, mode)
    totals = np.full((4, *shape[1:]), -np.inf)
    np.logaddexp.at(totals, ids[kept], x[kept])
    logs = np.full(shape, -np.inf)
    logs[kept] = x[kept] - totals[ids[kept]]

    given = {"size": 4, "index_mode": mode}
    order, offsets = declops.group_index(kind.put(index), **given)
    alone = kind.get(declops.segment_softmax(kind.put(x), kind.put(index), log=log, **given))
    np.testing.assert_allclose(alone, logs if log else np.exp(logs), rtol=4e-7, atol=1e-7 * log)
    grouped = [x, index, kind.get(offsets), kind.get(order)]
    check(kind, "segment_softmax", grouped, alone, log=log, **given)
    got = declops.segment_reduce(kind.put(x), offsets, order, reduce="logsumexp")
    np.testing.assert_allclose(kind.get(got), totals, rtol=1e-7)


@given(st.data(), st.integers(0, 12), arrays.shapes(1, 2), arrays.index_modes)
def test_dot_rows(kind, data, count, row, mode):
    dtype = data.draw(arrays.dtypes(kind, FLOATS))
    a, b = (data.draw(arrays.numbers((rows, *row), dtype)) for rows in (3, 5))
    a_index, b_index = (data.draw(arrays.indices((count,), rows, mode)) for rows in (3, 5))
    (i, i_kept), (j, j_kept) = resolve(a_index, 3, mode), resolve(b_index, 5, mode)
    wide = accumulator(dtype, "add")
    expected = np.zeros((count, *row[:-1]), wide)
    for k in range(row[-1]):
        expected += a[i, ..., k].astype(wide) * b[j, ..., k].astype(wide)
    expected[~(i_kept & j_kept)] = 0
    check(kind, "dot_rows", [a, a_index, b, b_index], expected.astype(dtype), index_mode=mode)


@given(st.data(), arrays.shapes(0, 3), arrays.generators)
def test_cast(kind, data, shape, generator):
    source, target = (data.draw(arrays.dtypes(kind, REALS + FP8)) for _ in range(2))
    # Within every dtype's range, where NumPy's conversions are defined.
    values = np.asarray(generator.uniform(0, 100, shape), np.float32)
    x = data.draw(arrays.laid_out(values.astype(source)))
    expected = x.astype(np.float32).astype(target)
    check(kind, "cast", [x], expected, dtype=data.draw(st.sampled_from([target, target.type])))


@given(st.data(), arrays.shapes(0, 3), st.none() | st.integers(0, 9), arrays.generators)
def test_nonzero(kind, data, shape, size, generator):
    dtype = data.draw(arrays.dtypes(kind, REALS + FP8))
    x = data.draw(arrays.laid_out(np.asarray(generator.integers(0, 3, shape)).astype(dtype)))
    found = np.flatnonzero(x.astype(np.float32))
    length = x.size if size is None else size
    expected = [np.append(found, np.full(length, -1))[:length], np.array(len(found))]
    check(kind, "nonzero", [x], expected, size=size)


def test_every_op_is_compared():
    built_in = declops._ops.__all__
    assert [op for op in built_in if f"test_{op}" not in globals()] == []
