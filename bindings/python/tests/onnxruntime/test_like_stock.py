"""Whatever the stock provider runs, we run or leave to it, whatever the model declares."""

import collections
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import declops.onnxruntime
from onnx_support import (
    HOST,
    assert_like_stock,
    assert_same,
    declare,
    make_model,
    make_options,
    one_node,
    random_array,
    stock_session,
    strict_session,
)

node = helper.make_node


def floats(*shape):
    """No zeros, whose sign the stock Where loses."""
    return random_array(np.float32, shape, seed=len(shape)) + np.float32(0.5)


def zeros(*shape):
    return np.zeros(shape, np.int64)


COMPARISONS = ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]
# Each operator's inputs, in which n stands for an extent, and its attributes.
FORMS = {
    "Gather": (lambda n: [floats(2, n), zeros(n)], {}),
    "GatherElements": (lambda n: [floats(2, n), zeros(n, n)], {}),
    "GatherND": (lambda n: [floats(n, 2, n), zeros(n, n, 1)], {"batch_dims": 1}),
    "Scatter": (lambda n: [floats(2, n), zeros(1, n), -floats(1, n)], {"opset": 9}),
    "ScatterElements": (lambda n: [floats(2, n), zeros(n, n), floats(n, n)], {"reduction": "add"}),
    "ScatterND": (lambda n: [floats(2, n), zeros(n, 1), floats(n, n)], {"reduction": "add"}),
    "Concat": (lambda n: [floats(n, 2), floats(n, n)], {"axis": 1}),
    "Split": (lambda n: [floats(n, 2)], {"axis": 1, "outputs": 2, "num_outputs": 2}),
    "Transpose": (lambda n: [floats(n, 2)], {}),
    "Where": (lambda n: [floats(n) > 1, floats(n, 1), floats(2, 1, n)], {}),
    **dict.fromkeys(COMPARISONS, (lambda n: [floats(2, n, 1), floats(n)], {})),
}


@pytest.mark.parametrize("op_type", FORMS)
def test_stale_shapes_and_empty_inputs(op_type, device):
    """The model says that n is 1, behind nodes whose real inputs may have any shape."""
    inputs_of, attributes = FORMS[op_type]
    model, declared = one_node(op_type, *inputs_of(1), any_shape=True, **attributes)
    for position, (name, array) in enumerate(declared.items()):
        model.graph.node[-1].input[position] = f"stale_{name}"
        source = node("Not" if array.dtype == bool else "Neg", [name], [f"stale_{name}"])
        model.graph.node.insert(0, source)
        model.graph.value_info.append(declare(f"stale_{name}", array, array.shape))
    # The host would hand on buffers by their declared sizes, and fail whoever ran the node.
    options = make_options(enable_mem_reuse=False)
    stock = onnxruntime.InferenceSession(model.SerializeToString(), options, [HOST])
    ours = declops.onnxruntime.session(model, device, options)
    for n in (3, 0, 1):
        feeds = dict(zip(declared, inputs_of(n), strict=True))
        assert_same(ours.run(None, feeds), stock.run(None, feeds))


@pytest.mark.parametrize("side", [0, 1])
def test_a_declared_scalar_that_is_none(side, device):
    shapes = {f"x{side}": [], f"x{1 - side}": None}
    feeds = {"x0": floats(4, 1), "x1": floats(2, 1, 3)}
    model = make_model([node("Less", list(feeds), ["y"])], feeds, ["y"], shapes=shapes)
    assert_like_stock(model, feeds, device)
    with pytest.raises(Exception, match="2 and 3 do not broadcast"):
        strict_session(model, device).run(None, {"x0": floats(2), "x1": floats(3)})


X = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
# What the stock provider runs, though ONNX is silent or forbids it.
BEYOND_ONNX = {
    "empty-tuples": ([X, X], "GatherND", [X, zeros(2, 0)], {}),
    "empty-tuples-a-batch": (X[:, None], "GatherND", [X, zeros(2, 1, 0)], {"batch_dims": 1}),
    "empty-tuple-of-rank-0": (X[0, 1, 1], "GatherND", [X[0, 1, 1], zeros(0)], {}),
    "uneven-batches": (X[[0, 0, 1, 1], 1], "GatherND", [X, zeros(4, 1) + 1], {"batch_dims": 1}),
    "no-batches": (X[:0, 0], "GatherND", [X, zeros(0, 1)], {"batch_dims": 1}),
    "unread-tuples": (X[:1, :0], "GatherND", [X[:, :0], [[7]]], {}),
    "add-to-all": (3 * X, "ScatterND", [X, zeros(2, 0), [X, X]], {"reduction": "add"}),
    "replace-all": (-X, "ScatterND", [X, zeros(0), -X], {}),
    "all-empty": (floats(2, 4, 0), "Concat", [floats(2, 3, 0), floats(0, 1, 1)], {"axis": 1}),
    "all-empty-ranks": (floats(3, 0), "Concat", [floats(0, 0), floats(3, 0, 3)], {"axis": 0}),
}


@pytest.mark.parametrize("name", BEYOND_ONNX)
def test_forms_that_only_the_stock_provider_defines(name, device):
    expected, op_type, inputs, attributes = BEYOND_ONNX[name]
    model, feeds = one_node(op_type, *inputs, any_shape=True, **attributes)
    assert_same(strict_session(model, device).run(None, feeds), [expected])


def test_external_data_at_odd_addresses(device, tmp_path):
    constants = {
        "bytes": random_array(np.uint8, 1025),
        "table": floats(300, 8),
        "rows": np.arange(200) * 7 % 300,
        "sizes": np.ones(200, np.int64),
    }
    pieces = [f"piece{i}" for i in range(200)]
    nodes = [
        node("Gather", ["bytes", "index"], ["a"]),
        node("Gather", ["table", "index"], ["b"]),
        node("Gather", ["x", "rows"], ["c"]),
        node("Where", ["mask", "x", "table"], ["d"]),
        node("Split", ["c", "sizes"], pieces),
    ]
    feeds = {"index": np.array([5, -1]), "x": -floats(300, 8), "mask": floats(8) > 1}
    model = make_model(nodes, feeds, ["a", "b", "d", *pieces], constants=constants)
    expected = stock_session(model).run(None, feeds)
    # By hand, since a newer onnx.save may align what it writes.
    with (tmp_path / "weights").open("wb") as file:
        for tensor in model.graph.initializer:
            if tensor.name != "sizes":  # which shape inference reads
                offset, length = file.tell(), file.write(tensor.raw_data)
                onnx.external_data_helper.set_external_data(tensor, "weights", offset, length)
                tensor.ClearField("raw_data")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert_same(strict_session(tmp_path / "model.onnx", device).run(None, feeds), expected)


def between_quantizers(middle):
    return [
        node("DequantizeLinear", ["table", "scale", "zero"], ["a"]),
        node("DequantizeLinear", ["other", "scale", "zero"], ["b"]),
        middle,
        node("QuantizeLinear", ["c", "scale", "zero"], ["y"]),
    ]


def convolved(source, target):
    return [
        node("Conv", [source, "filters"], [f"{target}0"]),
        node("Relu", [f"{target}0"], [target]),
    ]


REWRITTEN = {
    "quantized-gather": between_quantizers(node("Gather", ["a", "rows"], ["c"])),
    "quantized-elements": between_quantizers(node("GatherElements", ["a", "pairs"], ["c"])),
    "quantized-concat": between_quantizers(node("Concat", ["a", "b"], ["c"], axis=0)),
    "quantized-split": between_quantizers(node("Split", ["a"], ["c"], num_outputs=1)),
    "quantized-transpose": between_quantizers(node("Transpose", ["a"], ["c"])),
    "quantized-where": between_quantizers(node("Where", ["mask", "a", "b"], ["c"])),
    "slice": [node("Range", ["one", "end", "one"], ["a"]), node("Gather", ["table", "a"], ["y"])],
    "product": [
        node("Transpose", ["image"], ["a"], perm=[0, 1, 3, 2]),
        node("MatMul", ["image", "a"], ["y"]),
    ],
    "channels": [
        *convolved("image", "a"),
        *convolved("a", "b"),
        node("Concat", ["a", "b"], ["c"], axis=1),
        node("GlobalAveragePool", ["c"], ["y"]),
    ],
    "channels-last": [
        node("Transpose", ["image"], ["a"], perm=[0, 3, 1, 2]),
        *convolved("a", "b"),
        node("Transpose", ["b"], ["y"], perm=[0, 2, 3, 1]),
    ],
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_the_host_rewrites_its_graph_as_it_would_without_us(name, tmp_path):
    table = random_array(np.uint8, (9, 4))
    feeds = {"table": table, "other": table, "mask": table > 1, "image": floats(1, 16, 16, 16)}
    feeds |= {"rows": zeros(2), "pairs": zeros(2, 2), "end": np.array(5)}
    constants = {"scale": np.float32(0.5), "zero": np.uint8(1), "one": np.array(1)}
    constants["filters"] = floats(16, 16, 1, 1)
    model = make_model(REWRITTEN[name], feeds, ["y"], constants=constants, opset=21)

    def operators_after(make_session):
        path = str(tmp_path / "optimized.onnx")
        make_session(make_options(optimized_model_filepath=path))
        return collections.Counter(each.op_type for each in onnx.load(path).graph.node)

    source = model.SerializeToString()
    assert operators_after(
        lambda options: declops.onnxruntime.session(source, options=options)
    ) == operators_after(lambda options: onnxruntime.InferenceSession(source, options, [HOST]))


SHORT_OF_MEMORY = """
import re, resource, sys
import numpy as np, onnxruntime, declops.onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.enable_cpu_mem_arena = False
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
session = declops.onnxruntime.session(sys.argv[1], options=options)
x = np.arange(4_000_000, dtype="f").reshape(2000, 2000)
feeds = {"x0": x, "x1": np.ones(x.shape, "i4")}
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + x.nbytes + (1 << 19), -1))
(rows,) = session.run(None, feeds)
assert all((row == x[1]).all() for row in rows)
"""


def test_a_run_with_no_room_for_workspace_does_without(tmp_path):
    model, _ = one_node("GatherElements", floats(1, 1), np.zeros((1, 1), "i4"), any_shape=True)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY, tmp_path / "model.onnx"], check=True)
