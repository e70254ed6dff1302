"""A session over many runs: errors, changing shapes, and threads."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from onnx_support import (
    InvalidArgument,
    assert_same,
    make_model,
    one_node,
    profile,
    provider_of,
    stock_session,
    strict_session,
)

X = np.arange(12, dtype=np.float32).reshape(3, 4)

# A good index for each, whose element at flat position 1 has the range [-3, 3).
INDEXED = {
    "Gather": [X, [0, 1, 2]],
    "GatherElements": [X, [[0, 1, 2, 0]]],
    "GatherND": [X, [[0], [1]]],
    "ScatterElements": [X, [[0, 1, 2, 0]], -X[:1]],
    "ScatterND": [X, [[0], [1]], -X[:2]],
}


@pytest.mark.parametrize("op_type", INDEXED)
def test_a_bad_index_fails_its_own_run_alone(op_type, device):
    model, feeds = one_node(op_type, *INDEXED[op_type])
    session = strict_session(model, device)
    expected = stock_session(model).run(None, feeds)
    for value in (3, -4, 2**62):
        index = feeds["x1"].copy()
        index.flat[1] = value
        with pytest.raises(InvalidArgument, match=rf"{op_type} node.* {value}\b.*\[-3, 3\)"):
            session.run(None, feeds | {"x1": index})
        assert_same(session.run(None, feeds), expected)
    assert session.get_providers()[0] == provider_of(device)


# The operator, good inputs, bad inputs, attributes, and a part of the message.
MALFORMED = {
    "concat-extents": ("Concat", [X, X], [X, X.T], {"axis": 0}, "concat"),
    "concat-axis": ("Concat", [X, X], [X[0], X[0]], {"axis": 1}, "axis"),
    "gather-axis": ("Gather", [X, [0]], [X[0], [0]], {"axis": 1}, "axis"),
    "split-sum": ("Split", [X, [1, 2]], [X, [1, 1]], {"outputs": 2}, "sizes"),
    "split-negative": ("Split", [X, [1, 2]], [X, [4, -1]], {"outputs": 2}, "sizes"),
    "split-count": ("Split", [X, [1, 2]], [X, [1, 1, 1]], {"outputs": 2}, "3 sizes for 2"),
    "split-uneven": ("Split", [X.T], [X], {"outputs": 2, "opset": 13}, "evenly"),
    "split-too-many": ("Split", [X], [X[:1]], {"outputs": 3, "num_outputs": 3}, "evenly"),
    "perm-length": ("Transpose", [X], [X[0]], {"perm": [1, 0]}, "2 axes for a rank of 1"),
    "where-shapes": ("Where", [X > 0, X, X], [X > 0, X, X.T], {}, "where"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_operands_that_do_not_fit_fail_their_own_run_alone(name, device):
    op_type, good, bad, attributes, message = MALFORMED[name]
    model, feeds = one_node(op_type, *good, any_shape=True, **attributes)
    session = strict_session(model, device)
    with pytest.raises(InvalidArgument, match=message):
        session.run(None, one_node(op_type, *bad)[1])
    assert_same(session.run(None, feeds), stock_session(model).run(None, feeds))


@pytest.mark.parametrize("perm", [[0, 0], [0, 2], [-1, 0]])
def test_a_perm_that_is_no_permutation(perm, device):
    model, feeds = one_node("Transpose", X, perm=perm, any_shape=True)
    with pytest.raises(InvalidArgument, match="must be a new axis"):
        strict_session(model, device).run(None, feeds)


def test_an_undeclared_rank_beyond_the_limit(device):
    model, feeds = one_node("Transpose", X.reshape(3, 4, *[1] * 31), any_shape=True)
    with pytest.raises(Exception, match="has rank 33"):
        strict_session(model, device).run(None, feeds)


def test_shapes_that_come_back_before_and_after_eviction(device):
    model, _ = one_node("Split", X, [1, 2], outputs=2, any_shape=True)
    session = strict_session(model, device)
    for cut, rank in np.random.default_rng(0).integers([0, 1], [13, 4], (400, 2)):
        x = np.arange(12 * 2 ** (rank - 1), dtype=np.float32).reshape(12, *[2] * (rank - 1))
        outputs = session.run(None, {"x0": x, "x1": np.array([cut, 12 - cut])})
        assert_same(outputs, np.split(x, [cut]))


def heap_bytes():
    class Totals(ctypes.Structure):
        _fields_ = [("words", ctypes.c_size_t * 10)]

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Totals
    totals = mallinfo2().words
    return totals[4] + totals[7]  # mapped, and in use in the heap


def test_ever_new_shapes_hold_memory_flat(device):
    model, feeds = one_node("Gather", X, [0], any_shape=True)
    # The host would keep a memory pattern for each shape.
    session = strict_session(model, device, enable_mem_pattern=False)

    def run_shapes(rows):
        for row in rows:
            for column in range(1, 101):
                session.run(None, feeds | {"x1": np.zeros((row, column), np.int64)})

    run_shapes(range(100, 50, -1))
    before = heap_bytes()
    run_shapes(range(50, 0, -1))
    assert heap_bytes() - before < 5000 * 50  # a plan takes several hundred bytes


@pytest.mark.parametrize(("side", "is_shared"), [(4, False), (1000, True)])
def test_only_large_work_goes_to_the_hosts_pool(side, is_shared):
    model, feeds = one_node("Transpose", np.ones((side, side), np.float32))
    _, (node,) = profile(model, feeds, "cpu", intra_op_num_threads=3)
    assert node["provider"] == provider_of("cpu")
    assert bool(node["thread_scheduling_stats"]["main_thread"]["block_size"]) == is_shared


@pytest.mark.parametrize("mode", ["ORT_SEQUENTIAL", "ORT_PARALLEL"])
def test_concurrent_runs_keep_their_shapes_and_errors_apart(mode, device):
    table = np.arange(64 * 256, dtype=np.float32).reshape(64, 256)
    nodes = [
        helper.make_node("Gather", ["table", "rows"], ["picked"]),
        helper.make_node("ScatterND", ["table", "tuples", "picked"], ["sums"], reduction="add"),
        helper.make_node("Concat", ["picked", "sums"], ["y"], axis=0),
    ]
    feeds = {"rows": np.array([0]), "tuples": np.array([[0]])}
    shapes = {"rows": ["n"], "tuples": ["n", 1]}
    model = make_model(nodes, feeds, ["y"], constants={"table": table}, shapes=shapes)
    execution_mode = getattr(onnxruntime.ExecutionMode, mode)
    session = strict_session(model, device, intra_op_num_threads=2, execution_mode=execution_mode)

    def work(worker):
        rng = np.random.default_rng(worker)
        for step in range(40):
            rows = rng.integers(0, 64, rng.choice([3, 600]) + rng.integers(20))
            tuples = rows[:, None].copy()
            if step % 5 == 0:
                tuples[-1] = 1000 + worker
                with pytest.raises(InvalidArgument, match=rf" {1000 + worker}\b"):
                    session.run(None, {"rows": rows, "tuples": tuples})
            else:
                sums = table * (1 + np.bincount(rows, minlength=64)[:, None]).astype(np.float32)
                outputs = session.run(None, {"rows": rows, "tuples": tuples})
                assert_same(outputs, [np.vstack([table[rows], sums])])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
