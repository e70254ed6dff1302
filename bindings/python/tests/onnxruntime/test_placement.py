"""Which nodes go to declops and which stay with the host, read from the host's profile."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from onnx_support import (
    HOST,
    assert_same,
    make_model,
    one_node,
    provider_of,
    random_array,
    run_profiled,
    stock_session,
    strict_session,
)

X = random_array(np.float32, (3, 4))
WORDS = np.array(["a", "b", "c"], object)

LEFT_TO_THE_HOST = {
    "another-operator": one_node("Add", X, X),
    "strings": one_node("Gather", WORDS, [2, 0]),
    "string-scalar": one_node("Equal", WORDS, WORDS[:1]),
    "no-scalar": one_node("Less", X, X[0]),
    "scalar-not-declared": one_node("Less", X, X[0, :1], any_shape=True),
    "rank-33": one_node("Transpose", X.reshape(3, 4, *[1] * 31)),
}


@pytest.mark.parametrize("name", LEFT_TO_THE_HOST)
def test_forms_left_to_the_host(name, device):
    model, feeds = LEFT_TO_THE_HOST[name]
    outputs, nodes = run_profiled(model, feeds, device)
    assert nodes == [(model.graph.node[0].op_type, HOST)]
    np.testing.assert_equal(outputs, stock_session(model).run(None, feeds))


def test_a_strict_session_refuses_such_a_node(device):
    """The other tests' proof of placement rests on this."""
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        strict_session(LEFT_TO_THE_HOST["no-scalar"][0], device)


def compute_nodes(model, feeds, device):
    outputs, nodes = run_profiled(model, feeds, device)
    assert_same(outputs, stock_session(model).run(None, feeds))
    return [node for node in nodes if not node[0].startswith("Memcpy")]


def test_values_pass_between_the_providers(device):
    feeds = {"x": X, "rows": np.array([2, 0]), "sizes": np.array([1, 1])}
    nodes = [
        helper.make_node("Gather", ["x", "rows"], ["picked"]),
        helper.make_node("Add", ["picked", "bias"], ["shifted"]),
        helper.make_node("Concat", ["shifted", "bias", "x"], ["joined"], axis=0),
        helper.make_node("Concat", ["sizes", "four"], ["all_sizes"], axis=0),
        helper.make_node("Split", ["joined", "all_sizes"], ["a", "b", "c"]),
        helper.make_node("Mul", ["a", "x"], ["y"]),
    ]
    constants = {"bias": X[:1] + 1, "four": np.array([4])}
    model = make_model(nodes, feeds, ["y", "c", "picked"], constants=constants)
    ours = [(op, provider_of(device)) for op in ["Gather", "Concat", "Concat", "Split"]]
    ran = compute_nodes(model, feeds, device)
    assert sorted(ran) == sorted([*ours, ("Add", HOST), ("Mul", HOST)])


def test_nodes_in_the_body_of_a_loop(device):
    scalar = helper.make_tensor_value_info
    body = helper.make_graph(
        [
            helper.make_node("Gather", ["x", "step"], ["row"]),
            helper.make_node("Add", ["total", "row"], ["new_total"]),
            helper.make_node("Identity", ["go"], ["go_on"]),
        ],
        "body",
        [
            scalar("step", TensorProto.INT64, []),
            scalar("go", TensorProto.BOOL, []),
            scalar("total", TensorProto.FLOAT, [4]),
        ],
        [scalar("go_on", TensorProto.BOOL, []), scalar("new_total", TensorProto.FLOAT, [4])],
    )
    feeds = {"x": X, "steps": np.array(3), "start": X[0]}
    loop = helper.make_node("Loop", ["steps", "", "start"], ["y"], body=body)
    ran = compute_nodes(make_model([loop], feeds, ["y"]), feeds, device)
    assert ran.count(("Gather", provider_of(device))) == 3


def test_arithmetic_on_shapes_stays_off_a_gpu(device):
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Gather", ["shape", "order"], ["swapped"]),
        helper.make_node("Concat", ["swapped", "one"], ["target"], axis=0),
        helper.make_node("Expand", ["first", "target"], ["filled"]),
        helper.make_node("GatherElements", ["filled", "pick"], ["y"]),
    ]
    constants = {"order": np.array([1, 0]), "one": np.array([1]), "pick": np.array([[[3]]])}
    feeds = {"x": X, "first": X[0, :1]}
    model = make_model(nodes, feeds, ["y"], constants=constants, shapes={"x": ["rows", "columns"]})
    ran = dict(compute_nodes(model, feeds, device))
    assert ran["Gather"] == ran["Concat"] == (provider_of(device) if device == "cpu" else HOST)
    assert ran["GatherElements"] == provider_of(device)
