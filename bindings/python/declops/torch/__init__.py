"""The ops with gradients, and a backend for `torch.compile`.

The functions here take the arguments of their namesakes in `declops`, less `out`, and less `check`
where there is no index. Each calls an operator `declops::NAME`, which autograd, `torch.compile` and
`torch.export` all understand.
`torch.compile(model, backend="declops")` needs no import of this module.
"""

from . import _gradients as _gradients
from ._compile import backend
from ._functions import (
    concat,
    copy,
    gather,
    gather_nd,
    group_index,
    pool_rows,
    pull_rows,
    push_rows,
    scalar_bool,
    scatter,
    scatter_add,
    scatter_fill,
    scatter_nd,
    split,
    stack,
    unstack,
    where,
)

__all__ = [
    "backend",
    "concat",
    "copy",
    "gather",
    "gather_nd",
    "group_index",
    "pool_rows",
    "pull_rows",
    "push_rows",
    "scalar_bool",
    "scatter",
    "scatter_add",
    "scatter_fill",
    "scatter_nd",
    "split",
    "stack",
    "unstack",
    "where",
]
