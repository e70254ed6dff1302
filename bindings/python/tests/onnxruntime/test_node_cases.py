"""ONNX's own node tests, in sessions where the host's provider may run nothing."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from onnx_support import (
    HOST,
    IR_VERSION,
    OPSET,
    assert_same,
    one_node,
    run,
    run_profiled,
    strict_session,
)

MOVES = ["Gather", "GatherElements", "GatherND", "Concat", "Split", "Transpose", "Where"]
SCATTERS = ["Scatter", "ScatterElements", "ScatterND"]
COMPARISONS = ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]


@pytest.fixture(scope="session")
def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def numeric_cases(all_cases, op_type):
    """The model, feeds and expected outputs of each, in an opset that the host loads."""
    cases = [
        case
        for case in all_cases
        if [node.op_type for node in case.model.graph.node] == [op_type]
        and all(x.dtype.kind not in "OSU" for x in case.data_sets[0][0])
    ]
    assert cases
    for case in cases:
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        model.ir_version = min(model.ir_version, IR_VERSION)
        model.opset_import[0].version = min(model.opset_import[0].version, OPSET)
        for inputs, expected in case.data_sets:
            feeds = {v.name: np.asarray(x) for v, x in zip(model.graph.input, inputs, strict=True)}
            if op_type.endswith("ND"):  # 32-bit tuples are newer than that opset
                index = model.graph.input[1]
                index.type.tensor_type.elem_type = onnx.TensorProto.INT64
                feeds[index.name] = feeds[index.name].astype(np.int64)
            yield model, feeds, expected


def is_mean(model):
    return any(attribute.s == b"mean" for attribute in model.graph.node[0].attribute)


@pytest.mark.parametrize("op_type", MOVES + SCATTERS)
def test_every_numeric_case_runs_in_declops(all_cases, op_type, device):
    for model, feeds, expected in numeric_cases(all_cases, op_type):
        if is_mean(model) and expected[0].dtype.kind != "f":  # declops has no mean of integers
            assert run_profiled(model, feeds, device)[1] == [(op_type, HOST)]
        else:
            assert_same(run(strict_session(model, device), feeds), expected)


@pytest.mark.parametrize("op_type", COMPARISONS)
def test_comparison_cases(all_cases, op_type, device):
    """None has a scalar side, so the host runs them. Their first pair of elements has two."""
    for model, feeds, expected in numeric_cases(all_cases, op_type):
        outputs, nodes = run_profiled(model, feeds, device)
        assert nodes == [(op_type, HOST)]
        assert_same(outputs, expected)

        model, feeds = one_node(op_type, *(x.flat[0] for x in feeds.values()))
        assert_same(run(strict_session(model, device), feeds), [expected[0].flat[0]])
