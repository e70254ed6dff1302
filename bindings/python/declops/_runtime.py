"""Devices, threads, and the files that a C compiler needs."""

import atexit
import sys
import warnings
from pathlib import Path

from . import _core
from ._errors import BadIndexError
from ._tensors import CUDA, HOST, device_name
from ._waiting import raise_first

# A free-threaded Python turns its GIL on for the extension, unless it was told never to.
if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("declops needs the GIL; run Python without PYTHON_GIL=0 or -X gil=0")


def devices() -> list[str]:
    """The devices that ops can run on, such as ["cpu", "cuda:0"]."""
    gpus = [(CUDA, ordinal) for ordinal in range(_core.cuda_device_count())]
    return [device_name(device) for device in (HOST, *gpus)]


def synchronize() -> None:
    """Waits for the GPUs in use, and raises the first bad index that has nowhere else to go.

    That is one of a call with `check=False`, or of a CUDA graph that you captured. If several
    streams met one, the others are notes on the exception. All are then forgotten.
    """
    raise_first(_core.synchronize())


def empty_cache() -> None:
    """Frees the scratch memory, contexts and plans that are kept for later calls.

    On CUDA it waits for the ops that are queued.
    """
    _core.trim()


def set_num_threads(threads: int, /) -> None:
    """Sets the most threads that a CPU op uses; 0 restores the default. No result depends on it."""
    if threads < 0:
        raise ValueError(f"the number of threads cannot be {threads}")
    _core.set_threads(threads)


def get_num_threads() -> int:
    """The most threads that a CPU op uses, which is 1 in a forked child."""
    return _core.threads()


def get_include() -> str:
    """The folder for a C compiler's -I, which holds declops/declops.h and declops/op.h."""
    return str(Path(_core.__file__).with_name("include"))


def get_library() -> str:
    """The path of the shared library that this package runs on, for a linker's command line."""
    major = _core.version().partition(".")[0]
    return str(Path(_core.__file__).with_name(f"libdeclops.so.{major}"))


@atexit.register
def _warn_of_uncollected_errors() -> None:
    for error in _core.synchronize():
        if isinstance(error, BadIndexError):
            message = f"a bad index was never collected by declops.synchronize(): {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
