"""Builds small ONNX models, runs them, and tells which provider ran each node."""

import ctypes
import json
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import declops.onnxruntime

HOST = "CPUExecutionProvider"
# The newest that every supported ONNX Runtime loads.
OPSET = 25
IR_VERSION = 13

InvalidArgument = onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument


def provider_of(device):
    return "DeclopsExecutionProvider" if device == "cpu" else "DeclopsCudaExecutionProvider"


def random_array(dtype, shape, seed=0):
    """Small whole numbers, which every dtype holds and adds exactly."""
    return np.random.default_rng(seed).integers(0, 4, shape).astype(dtype)


def declare(name, array, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def make_model(nodes, feeds, outputs, *, constants=None, opset=OPSET, shapes=None):
    """Inputs are declared with the shapes of `feeds`, unless `shapes` gives others."""
    shapes = {name: array.shape for name, array in feeds.items()} | (shapes or {})
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array, shapes[name]) for name, array in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def one_node(op_type, *inputs, outputs=1, opset=OPSET, any_shape=False, **attributes):
    """A model and its feeds, which are named x0, x1 and so on."""
    feeds = {f"x{i}": np.asarray(array) for i, array in enumerate(inputs)}
    names = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op_type, list(feeds), names, **attributes)
    shapes = dict.fromkeys(feeds) if any_shape else None
    return make_model([node], feeds, names, opset=opset, shapes=shapes), feeds


def make_options(**settings):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    for name, value in settings.items():
        setattr(options, name, value)
    return options


def strict_session(model, device, **settings):
    """A session that cannot be made unless declops takes every node."""
    options = make_options(**settings)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return declops.onnxruntime.session(model, device, options)


def stock_session(model):
    return onnxruntime.InferenceSession(model.SerializeToString(), make_options(), [HOST])


def _as_value(array):
    if array.dtype.isbuiltin != 2:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    bits = array.view(f"u{array.itemsize}")
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, element)


def _as_array(value):
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    assert value.device_name() == "cpu"
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, dtype).reshape(value.shape())


def run(session, feeds):
    """Like session.run, but also for the types that NumPy lacks."""
    if all(array.dtype.isbuiltin != 2 for array in feeds.values()):
        return session.run(None, feeds)
    values = {name: _as_value(array) for name, array in feeds.items()}
    return [_as_array(value) for value in session.run_with_ort_values(None, values)]


def profile(model, feeds, device, **settings):
    """The outputs, and the host's record of each node that ran."""
    with tempfile.TemporaryDirectory() as folder:
        options = make_options(enable_profiling=True, profile_file_prefix=f"{folder}/", **settings)
        session = declops.onnxruntime.session(model, device, options)
        outputs = run(session, feeds)
        events = json.loads(Path(session.end_profiling()).read_text())
    return outputs, [event["args"] for event in events if event["name"].endswith("_kernel_time")]


def run_profiled(model, feeds, device):
    """The outputs, and the (operator, provider) of each node that ran."""
    outputs, nodes = profile(model, feeds, device)
    return outputs, [(node["op_name"], node["provider"]) for node in nodes]


def assert_same(outputs, expected):
    for output, wanted in zip(outputs, expected, strict=True):
        wanted = np.asarray(wanted)
        assert (output.dtype, output.shape) == (wanted.dtype, wanted.shape)
        assert output.tobytes() == wanted.tobytes(), f"{output} != {wanted}"


def assert_like_stock(model, feeds, device, **settings):
    outputs = run(strict_session(model, device, **settings), feeds)
    assert_same(outputs, run(stock_session(model), feeds))
