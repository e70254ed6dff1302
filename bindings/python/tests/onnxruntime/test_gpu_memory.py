"""Tensors that live on the GPU, and the provider's side of CUDA on a machine without one."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import OrtValue

import declops
from onnx_support import assert_same, one_node, strict_session

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def gpu_value(*shape):
    nvidia = 0x10DE
    return OrtValue.ortvalue_from_shape_and_type(shape, np.float32, "gpu", 0, vendor_id=nvidia)


def test_outputs_stay_on_the_gpu_and_feed_another_session(gpu):
    transpose = strict_session(one_node("Transpose", X)[0], gpu)
    first = transpose.io_binding()
    first.bind_cpu_input("x0", X)
    transposed = gpu_value(4, 3)
    first.bind_ortvalue_output("y0", transposed)
    transpose.run_with_iobinding(first)

    gather = strict_session(one_node("Gather", X.T, [0, 0])[0], gpu)
    second = gather.io_binding()
    second.bind_ortvalue_input("x0", transposed)
    second.bind_ortvalue_output("y0", gpu_value(2, 3))
    second.bind_cpu_input("x1", np.array([3, 4]))
    with pytest.raises(Exception, match=r"\[-4, 4\)"):
        gather.run_with_iobinding(second)
    second.bind_cpu_input("x1", np.array([3, -4]))
    gather.run_with_iobinding(second)
    assert_same(second.copy_outputs_to_cpu(), [X.T[[3, 0]]])


def test_a_run_that_needs_too_much_memory_fails_alone(gpu):
    small = np.ones((2, 1), np.float32)
    model, feeds = one_node("Where", small > 0, small.T, small.T, any_shape=True)
    session = strict_session(model, gpu)
    long = np.ones((2**20, 1), np.float32)
    with pytest.raises(Exception, match="declops: out of memory"):
        session.run(None, {"x0": long > 0, "x1": long.T, "x2": long.T})
    assert_same(session.run(None, feeds), [np.ones((2, 2), np.float32)])


def test_the_cuda_cases_on_a_mock_gpu(tmp_path):
    if "cuda:0" in declops.devices():
        pytest.skip("they run on the GPU itself")
    here = Path(__file__).parent
    mock = tmp_path / "mock_gpu.so"
    library = Path(declops.get_library())
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", f"-I{declops.get_include()}"]
    linking = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*compiler, here / "mock_gpu.c", "-o", mock, *linking], check=True)

    cases = "(cuda or gpu) and not mock_gpu and not exported and not node_cases"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", here, "-k", cases],
        env=os.environ | {"LD_PRELOAD": str(mock)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout
