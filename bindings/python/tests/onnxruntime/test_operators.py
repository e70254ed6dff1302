"""Each operator beyond ONNX's node tests: every type, old opsets, odd shapes and large sizes."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

from onnx_support import (
    assert_like_stock,
    assert_same,
    make_model,
    one_node,
    random_array,
    run,
    strict_session,
)

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
FLOAT8S = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
COMPARISONS = {
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
}
REDUCTIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def check(device, expected, op_type, *inputs, **attributes):
    model, feeds = one_node(op_type, *inputs, outputs=len(expected), **attributes)
    assert_same(run(strict_session(model, device), feeds), expected)


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def indices(limit, *shape):
    return np.random.default_rng(1).integers(-limit, limit, shape)


@pytest.mark.parametrize("dtype", [np.bool_, *INTEGERS, *FLOATS])
def test_moves_of_every_type(dtype, device):
    x, other = random_array(dtype, (3, 4)), random_array(dtype, (3, 4), seed=1)
    index = np.array([[2, 0, -1, 1]], np.int32)
    tuples = np.array([[2], [-3]])
    mask = random_array(np.bool_, (4,), seed=2)
    scattered, replaced = x.copy(), x.copy()
    np.put_along_axis(scattered, index, other[:1], 0)
    replaced[tuples[:, 0]] = other[:2]

    check(device, [np.take(x, index, 1)], "Gather", x, index, axis=1)
    check(device, [np.take_along_axis(x, index, 0)], "GatherElements", x, index)
    check(device, [x[tuples[:, 0]]], "GatherND", x, tuples)
    check(device, [scattered], "ScatterElements", x, index, other[:1])
    check(device, [replaced], "ScatterND", x, tuples, other[:2])
    check(device, [np.concatenate([x, other], -1)], "Concat", x, other, axis=-1)
    check(device, np.split(x, [1], 1), "Split", x, [1, 3], axis=1)
    check(device, [x.T], "Transpose", x)
    check(device, [np.where(mask, x, other)], "Where", mask, x, other)


@pytest.mark.parametrize("dtype", FLOAT8S)
def test_transpose_of_eight_bit_floats(dtype, device):
    x = np.arange(256, dtype=np.uint8).reshape(8, 32).view(dtype)
    check(device, [x.T], "Transpose", x)


@pytest.mark.parametrize("dtype", [np.bool_, *INTEGERS, *FLOATS])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_reductions_of_every_type(reduction, dtype, device):
    x, updates = random_array(dtype, (3, 2)), random_array(dtype, (5, 2), seed=1)
    rows = np.array([[0], [2], [-1], [0], [2]])
    expected = x.copy()
    REDUCTIONS[reduction].at(expected, rows[:, 0], updates)
    check(device, [expected], "ScatterND", x, rows, updates, reduction=reduction)
    index = np.repeat(rows, 2, axis=1)
    check(device, [expected], "ScatterElements", x, index, updates, reduction=reduction)


def test_duplicates_follow_the_order_of_the_index(device):
    x, index = np.zeros(1, np.float32), np.zeros(3, np.int64)
    updates = np.array([2**24, 1, -(2**24)], np.float32)
    check(device, [x], "ScatterElements", x, index, updates, reduction="add")
    check(device, [updates[2:]], "ScatterElements", x, index, updates)


@pytest.mark.parametrize("updates", [[np.nan, 1, 2], [1, np.nan, 2], [1, 2, np.nan]])
def test_max_keeps_nan(updates, device):
    x, expected = np.zeros(1, np.float32), np.full(1, np.nan, np.float32)
    check(device, [expected], "ScatterElements", x, [0, 0, 0], np.float32(updates), reduction="max")


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("op_type", COMPARISONS)
def test_comparison_with_a_scalar_on_either_side(op_type, dtype, device):
    if dtype in INTEGERS:
        top = np.iinfo(dtype).max
        x, scalars = np.array([np.iinfo(dtype).min, 0, top - 2, top - 1, top], dtype), [top - 1, 0]
    else:
        x, scalars = np.array([-np.inf, -0.0, 0, 0.1, 1, np.inf, np.nan], dtype), [0.1, 0, np.nan]
    for sides in (slice(None), slice(None, None, -1)):
        model, feeds = one_node(op_type, *[x, x[0]][sides])
        session = strict_session(model, device)
        for scalar in scalars:
            inputs = [x, np.array(scalar, dtype)][sides]
            with np.errstate(invalid="ignore"):
                expected = COMPARISONS[op_type](*inputs)
            assert_same(run(session, dict(zip(feeds, inputs, strict=True))), [expected])


def test_comparison_with_a_constant_whatever_the_other_shape(device):
    nodes = [helper.make_node("Less", ["limit", "x"], ["y"])]
    constants = {"limit": np.float32([0.25])}
    model = make_model(nodes, {"x": floats(1)}, ["y"], constants=constants, shapes={"x": None})
    session = strict_session(model, device)
    for shape in [(5, 3), (1,), (), (0, 2), (1, 1), (5, 3)]:
        x = floats(*shape)
        assert_same(session.run(None, {"x": x}), [constants["limit"] < x])


# By name: the operator, its inputs, and the rest of one_node's arguments.
SMALL = {
    "gather-one-row": ("Gather", [floats(4, 3), -1], {}),
    "gather-to-rank-0": ("Gather", [floats(4), 2], {}),
    "gather-nothing": ("Gather", [floats(4, 3), indices(4, 0, 2)], {}),
    "gather-middle-axis": ("Gather", [floats(2, 5, 3), indices(5, 2, 2)], {"axis": -2}),
    "gather-opset-7": ("Gather", [floats(4, 3), [3, 0]], {"opset": 7}),
    "elements-small-index": ("GatherElements", [floats(4, 5), indices(5, 2, 7)], {"axis": 1}),
    "nd-batch": ("GatherND", [floats(2, 3, 4, 5), indices(4, 2, 3, 6, 1)], {"batch_dims": 2}),
    "nd-one-tuple": ("GatherND", [floats(3, 4), [1, -2]], {"opset": 11}),
    "scatter-opset-9": ("Scatter", [floats(3, 2), [[2, 0]], floats(1, 2, seed=1)], {"opset": 9}),
    "scatter-nothing": ("ScatterElements", [floats(3, 2), indices(3, 0, 2), floats(0, 2)], {}),
    "scatter-nd-one-tuple": ("ScatterND", [floats(3, 4), [1], floats(4, seed=1)], {}),
    "concat-one": ("Concat", [floats(2, 3)], {"axis": 1}),
    "concat-many": ("Concat", [floats(2, i % 3, seed=i) for i in range(200)], {"axis": 1}),
    "concat-all-empty": ("Concat", [floats(0, 2), floats(0, 3)], {"axis": 1}),
    "concat-odd-empty": ("Concat", [floats(0, 0), floats(2, 3)], {"axis": 1, "any_shape": True}),
    "split-opset-7": ("Split", [floats(5, 2)], {"outputs": 2, "split": [1, 4], "opset": 7}),
    "split-opset-11": ("Split", [floats(2, 6)], {"outputs": 3, "axis": -1, "opset": 11}),
    "split-short-last": ("Split", [floats(10)], {"outputs": 4, "num_outputs": 4}),
    "split-many": ("Split", [floats(2, 200)], {"outputs": 100, "num_outputs": 100, "axis": 1}),
    "transpose-rank-0": ("Transpose", [floats()], {}),
    "transpose-empty": ("Transpose", [floats(2, 0, 3)], {"perm": [2, 0, 1]}),
    "transpose-rank-8": ("Transpose", [floats(*[2] * 8)], {"perm": [3, 0, 7, 1, 6, 2, 5, 4]}),
    "where-broadcast": ("Where", [floats(3, 1, 1) > 0, floats(4, 1), floats(5)], {}),
    "where-scalars": ("Where", [floats(7) > 0, np.float32(1), np.float32(-np.inf)], {"opset": 9}),
    "equal-bools": ("Equal", [floats(9) > 0, True], {}),
    "less-deep-scalar": ("Less", [floats(4), floats(1, 1, 1, seed=1)], {}),
    "greater-deep-scalar-first": ("Greater", [floats(1, 1), floats(4)], {"opset": 7}),
}


@pytest.mark.parametrize("name", SMALL)
def test_forms_match_the_stock_provider(name, device):
    op_type, inputs, rest = SMALL[name]
    assert_like_stock(*one_node(op_type, *inputs, **rest), device)


@pytest.mark.parametrize("threads", [1, 3])
def test_large_nodes_on_the_hosts_threads(threads, device):
    x, index = floats(1500, 700), indices(700, 1500, 700)
    rows = indices(1500, 4000)
    summed = x.copy()
    np.add.at(summed, rows, x[rows])
    for expected, op_type, inputs, attributes in [
        (x[rows], "Gather", [x, rows], {}),
        (np.take_along_axis(x, index, 1), "GatherElements", [x, index], {"axis": 1}),
        (summed, "ScatterND", [x, rows[:, None], x[rows]], {"reduction": "add"}),
        (np.hstack([x, summed]), "Concat", [x, summed], {"axis": 1}),
        (x.T, "Transpose", [x], {}),
        (np.where(index > 0, x, summed), "Where", [index > 0, x, summed], {}),
        (x <= 0, "LessOrEqual", [x, np.float32(0)], {}),
    ]:
        model, feeds = one_node(op_type, *inputs, **attributes)
        session = strict_session(model, device, intra_op_num_threads=threads)
        assert_same(session.run(None, feeds), [expected])


def test_scatters_reuse_a_buffer_only_when_nothing_else_reads_it(device):
    feeds = {"x": floats(6, 4), "rows": np.array([[1], [4]]), "updates": floats(2, 4, seed=1)}
    nodes = [
        helper.make_node("ScatterND", [source, "rows", "updates"], [target], reduction="add")
        for source, target in ["xa", "ab", "bc", "cd", "be"]
    ]
    nodes.append(helper.make_node("Concat", ["d", "e", "x"], ["y"], axis=0))
    before = feeds["x"].copy()
    assert_like_stock(make_model(nodes, feeds, ["y"]), feeds, device)
    assert_same([feeds["x"]], [before])
