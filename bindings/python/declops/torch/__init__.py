"""The ops with gradients, and a backend for `torch.compile`.

The functions here take the arguments of their namesakes in `declops`, less `out`, and less `check`
where there is no index. Each calls an operator `declops::NAME`, which autograd, `torch.compile` and
`torch.export` all understand.
`torch.compile(model, backend="declops")` needs no import of this module.
"""

import typing as _typing

from .. import _registry
from . import _functions
from . import _operators as _operators
from ._compile import backend as backend
from ._functions import *  # noqa: F403

# For help(). Type checkers cannot follow a computed __all__, and go by the imports.
globals()["__all__"] = ["backend", *_functions.__all__]

if not _typing.TYPE_CHECKING:  # for which it would make any name an attribute

    def __getattr__(name: str) -> object:
        raise _registry.missing_attribute(__name__, name)
