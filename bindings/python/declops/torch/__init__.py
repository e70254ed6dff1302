"""A switch that makes PyTorch's indexing ops reproducible, and the ops with gradients.

The functions here take the arguments of their namesakes in `declops`, less `out`, and less `check`
where there is no index. Each calls an operator `declops::NAME`, which autograd, `torch.compile` and
`torch.export` all understand.
`torch.compile(model, backend="declops")` needs no import of this module.
"""

import typing as _typing

from .. import _registry
from . import _functions
from . import _operators as _operators
from ._functions import *  # noqa: F403
from ._inductor import backend as backend
from ._switch import disable as disable
from ._switch import enable as enable
from ._switch import enabled as enabled

# For help(). Type checkers cannot follow a computed __all__, and go by the imports.
globals()["__all__"] = ["backend", "disable", "enable", "enabled", *_functions.__all__]

if not _typing.TYPE_CHECKING:  # for which it would make any name an attribute

    def __getattr__(name: str) -> object:
        raise _registry.missing_attribute(__name__, name)
