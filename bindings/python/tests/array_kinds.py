"""The kinds of array that the tests run on, each able to mirror a NumPy array and its layout."""

import contextlib
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import declops

BUILT_IN = sorted(declops._ops.__all__)  # declops.ops() also has those that a test loads
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(each) for each in (np.float32, np.float64, np.float16, ml_dtypes.bfloat16)]
REALS = [*FLOATS, *INTEGERS, np.dtype(bool)]
FP8 = [np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)]
DTYPES = [*REALS, *FP8, np.dtype(np.complex64), np.dtype(np.complex128)]
NUMPY_DTYPES = [each for each in DTYPES if each.type.__module__ == "numpy"]


def storage_dtype(dtype):
    """A dtype of the same size that every framework can copy."""
    return np.dtype(f"u{dtype.itemsize}" if dtype.itemsize <= 8 else "c16")


def span(array):
    """A flat copy of the memory that an array spans, and the place there of its first element."""
    stored = array.view(storage_dtype(array.dtype))
    if array.size == 0:
        return np.zeros(1, stored.dtype), 0
    reaches = [
        (n - 1) * s // array.itemsize for n, s in zip(array.shape, array.strides, strict=True)
    ]
    rising = stored[(*(slice(None, None, -1 if reach < 0 else 1) for reach in reaches), ...)]
    flat = np.lib.stride_tricks.as_strided(rising, [sum(map(abs, reaches)) + 1], [array.itemsize])
    return flat.copy(), -sum(reach for reach in reaches if reach < 0)


def assert_same(found, expected):
    """The same dtype, shape and bits."""
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes(), f"found\n{found}\nexpected\n{expected}"


def run_python(source, *arguments):
    """Runs a script in a new interpreter, and returns the finished process."""
    command = [sys.executable, "-c", source, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished


class Kind:
    dtypes = DTYPES
    is_mutable = True

    def __init__(self, device="cpu", side_stream=False):
        self.device = device
        self.side_stream = side_stream
        self.stack = contextlib.ExitStack()

    def __enter__(self):
        if self.device == "cuda" and "cuda:0" not in declops.devices():
            pytest.skip("no GPU")
        self.open()
        return self

    def __exit__(self, *_):
        with self.stack:
            declops.synchronize()

    def array(self, values, dtype=np.float32):
        return self.put(np.array(values, dtype))

    def index(self, values):
        return self.array(values, np.int64)

    def list(self, array):
        return self.get(array).tolist()


class NumPy(Kind):
    def open(self):
        self.result_type = np.ndarray

    def put(self, array):
        flat, first = span(array)
        return np.ndarray(array.shape, array.dtype, flat, first * array.itemsize, array.strides)

    def get(self, array):
        return array


class Torch(Kind):
    def open(self):
        self.torch = torch = pytest.importorskip("torch")
        self.result_type = torch.Tensor
        if self.device == "cuda" and not torch.cuda.is_available():
            pytest.skip("this PyTorch has no CUDA")
        if self.side_stream:
            self.stack.enter_context(torch.cuda.stream(torch.cuda.Stream()))

    def put(self, array):
        if any(stride < 0 for stride in array.strides):  # PyTorch has no such layout
            array = array.copy()
        flat, first = span(array)
        flat = self.torch.from_numpy(flat.view(np.uint8)).to(self.device)
        strides = [stride // array.itemsize for stride in array.strides]
        return flat.view(getattr(self.torch, array.dtype.name)).as_strided(
            array.shape, strides, first
        )

    def get(self, tensor):
        assert tensor.device.type == self.device
        dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))
        same_size = {1: "uint8", 2: "int16", 4: "int32", 8: "int64", 16: "complex128"}[
            dtype.itemsize
        ]
        return tensor.view(getattr(self.torch, same_size)).cpu().numpy().view(dtype)


class CuPy(Kind):
    dtypes = tuple(each for each in DTYPES if each not in FP8)

    def open(self):
        self.cupy = cupy = pytest.importorskip("cupy")
        self.result_type = cupy.ndarray
        if self.side_stream:
            self.stack.enter_context(cupy.cuda.Stream(non_blocking=True))

    def put(self, array):
        flat, first = span(array)
        memory = self.cupy.asarray(flat).data + first * array.itemsize
        return self.cupy.ndarray(array.shape, array.dtype, memory, array.strides)

    def get(self, array):
        stored = self.cupy.ndarray(
            array.shape, storage_dtype(array.dtype), array.data, array.strides
        )
        return stored.get().view(array.dtype)


class Jax(Kind):
    is_mutable = False

    def open(self):
        self.jax = jax = pytest.importorskip("jax")
        self.result_type = jax.Array
        try:
            self.place = jax.devices(self.device)[0]
        except RuntimeError:
            pytest.skip("this JAX has no CUDA")
        self.stack.enter_context(jax.enable_x64(True))

    def put(self, array):
        return self.jax.device_put(array.copy(), self.place)

    def get(self, array):
        assert array.devices() == {self.place}
        return np.asarray(array)


class Producer:
    """An array of no known framework: DLPack and nothing else."""

    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


class ProducerOnCpu(NumPy):
    dtypes = NUMPY_DTYPES

    def put(self, array):
        return Producer(super().put(array))

    def get(self, array):
        return np.from_dlpack(array)


class ProducerOnCuda(Torch):
    def open(self):
        super().open()
        self.result_type = declops.Buffer

    def put(self, array):
        return Producer(super().put(array))

    def get(self, array):
        return super().get(self.torch.from_dlpack(array))


KINDS = {
    "numpy": NumPy,
    "torch": Torch,
    "jax": Jax,
    "dlpack": ProducerOnCpu,
    "torch-cuda": lambda: Torch("cuda"),
    "torch-cuda-stream": lambda: Torch("cuda", side_stream=True),
    "cupy-cuda": lambda: CuPy("cuda"),
    "cupy-cuda-stream": lambda: CuPy("cuda", side_stream=True),
    "jax-cuda": lambda: Jax("cuda"),
    "dlpack-cuda-stream": lambda: ProducerOnCuda("cuda", side_stream=True),
}


def only_kinds(*names):
    """Narrows the `kind` fixture to those with one of these words in their name."""
    chosen = [each for each in KINDS if any(name in each for name in names)]
    assert chosen
    return pytest.mark.parametrize("kind", chosen, indirect=True)


mutable_kinds = only_kinds("numpy", "torch", "cupy", "dlpack")
