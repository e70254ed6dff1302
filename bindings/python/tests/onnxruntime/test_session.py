"""declops.onnxruntime.session, and the plugin's life in a process."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import declops.onnxruntime
from onnx_support import HOST, assert_same, make_options, one_node, provider_of

X = np.arange(6, dtype=np.float32).reshape(2, 3)
MODEL, FEEDS = one_node("Transpose", X)


def assert_works(session, device="cpu"):
    assert isinstance(session, onnxruntime.InferenceSession)
    assert session.get_providers() == [provider_of(device), HOST]
    assert_same(session.run(None, FEEDS), [X.T])


def test_each_form_of_a_model(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(MODEL.SerializeToString())
    for model in (MODEL, path, str(path), path.read_bytes()):
        assert_works(declops.onnxruntime.session(model))
    with pytest.raises(TypeError, match="not int"):
        declops.onnxruntime.session(3)


def test_options_serve_again(device):
    options = make_options()
    for threads in (1, 1, 2):
        options.intra_op_num_threads = threads
        assert_works(declops.onnxruntime.session(MODEL, device, options), device)


def test_options_of_a_gpu_do_not_serve_the_cpu(gpu):
    options = make_options()
    declops.onnxruntime.session(MODEL, gpu, options)
    with pytest.raises(ValueError, match="used for cuda:0"):
        declops.onnxruntime.session(MODEL, "cpu", options)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", ""])
def test_an_unknown_device(name):
    with pytest.raises(ValueError, match=f"no device '{name}'; declops has .*cpu"):
        declops.onnxruntime.session(MODEL, name)


@pytest.mark.parametrize("count", ["-1", "two", "2x", "9" * 10])
def test_a_bad_thread_count(count):
    options = make_options(intra_op_num_threads=0)
    options.add_session_config_entry("ep.declopsexecutionprovider.threads", count)
    with pytest.raises(Exception, match="threads must be a count"):
        declops.onnxruntime.session(MODEL, options=options)


def test_a_build_without_the_provider_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(declops._runtime, "get_library", lambda: str(tmp_path / "libdeclops.so.1"))
    with pytest.raises(RuntimeError, match="fetch_headers"):
        declops.onnxruntime.session(MODEL)


def test_an_old_host_is_named(monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.23.2")
    with pytest.raises(RuntimeError, match=r"1\.24 or later"):
        declops.onnxruntime.session(MODEL)


LIFETIME = """
import os, sys
import numpy, onnxruntime, declops.onnxruntime

def start(threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = declops.onnxruntime.session(sys.argv[1], sys.argv[2], options)
    session.run(None, {"x0": numpy.ones((1, 1), "f")})
    before = set(os.listdir("/proc/self/task"))
    x = numpy.ones((2000, 2000), "f")
    assert (session.run(None, {"x0": x})[0] == x).all()
    assert sys.argv[2] != "cpu" or set(os.listdir("/proc/self/task")) <= before
    return session

for _ in range(3):
    start(threads=3)
    onnxruntime.unregister_execution_provider_library("declops")
alive_at_exit = start(threads=0)
"""


def test_it_starts_no_threads_can_be_reloaded_and_exits_cleanly(device, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(one_node("Transpose", X, any_shape=True)[0].SerializeToString())
    subprocess.run([sys.executable, "-c", LIFETIME, path, device], check=True)
