"""Each built-in op under vmap as one call, for JAX and PyTorch alike.

A rule takes a call and its operands. The caller has had one example's call validated, since a bad
axis could otherwise name the batch. It also casts the results to that call's dtypes.
"""

from collections.abc import Callable

from . import end_to_end, on_axes
from .layouts import index_axes, indexed_axes, into_tads, with_batch_coordinates
from .operands import Arrays, Batched, Operand, operands_of

__all__ = [
    "RULES",
    "Arrays",
    "Batched",
    "Operand",
    "index_axes",
    "indexed_axes",
    "into_tads",
    "operands_of",
    "with_batch_coordinates",
]

RULES: dict[str, Callable[..., Batched]] = {
    **dict.fromkeys(("cast", "concat", "copy", "split", "stack", "unstack"), on_axes.on_next_axis),
    **dict.fromkeys(("scatter", "scatter_add", "scatter_fill"), on_axes.on_next_axis),
    "gather": on_axes.gather,
    "gather_nd": on_axes.gather_nd,
    "pull_rows": on_axes.pull_rows,
    "push_rows": on_axes.push_rows,
    "scalar_bool": on_axes.scalar_bool,
    "scatter_nd": on_axes.scatter_nd,
    "where": on_axes.where,
    "dot_rows": on_axes.within_rows_or(end_to_end.dot_rows),
    "pool_matches": on_axes.within_rows_or(end_to_end.pool_matches),
    "pool_rows": on_axes.within_rows_or(end_to_end.pool_rows),
    "segment_arg": on_axes.within_rows_or(end_to_end.segments),
    "segment_reduce": on_axes.within_rows_or(end_to_end.segments),
    "segment_softmax": on_axes.within_rows_or(end_to_end.segment_softmax),
    "group_index": end_to_end.group_index,
    "nonzero": end_to_end.nonzero,
}
