"""Tensor indexing ops that give the same bits on CPU and GPU.

Each op takes NumPy, PyTorch, CuPy, JAX or other DLPack arrays without a copy, and returns the kind
of array that its first input is. `ops()` lists them, and `describe()` or `help()` explains one.
"""

import typing as _typing

from . import _arguments, _columns, _core, _errors, _frameworks, _registry, _waiting
from ._buffer import Buffer as Buffer
from ._errors import BadIndexError as BadIndexError
from ._ops import *  # noqa: F403
from ._registry import describe as describe
from ._registry import load_ops as load_ops
from ._registry import ops as ops
from ._registry import run as run
from ._runtime import devices as devices
from ._runtime import empty_cache as empty_cache
from ._runtime import get_include as get_include
from ._runtime import get_library as get_library
from ._runtime import get_num_threads as get_num_threads
from ._runtime import set_num_threads as set_num_threads
from ._runtime import synchronize as synchronize
from ._schema import Attribute as Attribute
from ._schema import Operand as Operand
from ._schema import Schema as Schema
from ._tensors import Array as Array
from ._waiting import deferred as deferred

# For help(). Type checkers cannot follow a computed __all__, and go by the imports.
globals()["__all__"] = sorted(name for name in globals() if not name.startswith("_"))
__version__ = _core.version()

_core.set_hooks(
    _frameworks.framework_of,
    _arguments.as_arrays,
    _arguments.as_attribute,
    _columns.is_column,
    _errors.as_exception,
    _frameworks.refuse_operand,
    _waiting.current_collector,
    _frameworks.find_profiler,
)

if not _typing.TYPE_CHECKING:  # for which it would make any name an attribute

    def __getattr__(name: str) -> object:
        raise _registry.missing_attribute(__name__, name)
