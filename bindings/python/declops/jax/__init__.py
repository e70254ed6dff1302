"""Every op as a JAX function, which works under jit, grad, vmap, scan and shard_map.

The functions take the arguments of the plain ones, without `out` and `check`. `segment_sum`,
`segment_max` and `segment_min` replace those of `jax.ops`.
"""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from .. import _registry

# These register rules.
from . import _batching, _lowering, _shard_maps, _tangents, _transposes  # noqa: F401
from ._functions import function_of as _function_of
from ._functions import run as run
from ._segments import segment_max as segment_max
from ._segments import segment_min as segment_min
from ._segments import segment_sum as segment_sum

_OTHERS = ("run", "segment_max", "segment_min", "segment_sum")
# For help(). Type checkers cannot follow a computed __all__, and go by the imports.
globals()["__all__"] = sorted({*_registry.functions, *_OTHERS})


def __getattr__(name: str) -> _Callable[..., _Any]:
    """The ops are looked up as they are asked for, so that those loaded later are here too."""
    if name not in _registry.functions:
        raise _registry.missing_attribute(__name__, name)
    return _function_of(name)


def __dir__() -> list[str]:
    return sorted({*_registry.functions, *_OTHERS})
