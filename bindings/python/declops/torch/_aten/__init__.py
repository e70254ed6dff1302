"""ATen's indexing ops, spelt in declops, for real tensors in eager mode and in compiled graphs.

Each function takes a `check` and then the arguments of the ATen op. It raises `Declined` for a call
that declops cannot match, and for a mistake, so that the error is PyTorch's own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from . import embeddings, sums, writes


class Write(NamedTuple):
    """The names of one write's overloads."""

    run: Callable[..., None]
    in_place: str
    functional: str
    # Only where the functional forms are kernels of their own. The rest call the in-place one.
    out: str | None = None


WRITES = (
    Write(writes.scatter, "scatter_.src", "scatter.src", "scatter.src_out"),
    Write(writes.scatter, "scatter_.reduce", "scatter.reduce", "scatter.reduce_out"),
    Write(writes.scatter_value, "scatter_.value", "scatter.value", "scatter.value_out"),
    Write(
        writes.scatter_value,
        "scatter_.value_reduce",
        "scatter.value_reduce",
        "scatter.value_reduce_out",
    ),
    Write(writes.scatter_add, "scatter_add_", "scatter_add", "scatter_add.out"),
    Write(
        writes.scatter_reduce, "scatter_reduce_.two", "scatter_reduce.two", "scatter_reduce.two_out"
    ),
    Write(writes.index_add, "index_add_", "index_add", "index_add.out"),
    Write(writes.index_copy, "index_copy_", "index_copy", "index_copy.out"),
    Write(writes.index_reduce, "index_reduce_", "index_reduce", "index_reduce.out"),
    Write(writes.index_fill, "index_fill_.int_Scalar", "index_fill.int_Scalar"),
    Write(writes.index_fill, "index_fill_.int_Tensor", "index_fill.int_Tensor"),
    Write(writes.index_put, "_index_put_impl_", "index_put"),
    Write(writes.put, "put_", "put"),
)

# The ops that make a new tensor.
MAKERS: dict[str, Callable[..., Tensor]] = {
    "embedding_dense_backward": embeddings.table_gradient,
    "_embedding_bag_dense_backward": embeddings.bag_gradient,
    "_embedding_bag_per_sample_weights_backward": embeddings.bag_weights_gradient,
    "bincount": sums.bincount,
    "segment_reduce": sums.segment_reduce,
    "max_unpool2d": writes.max_unpool2d,
    "max_unpool3d": writes.max_unpool3d,
}

SPARSE: dict[str, Callable[..., Any]] = {"add.out": sums.add_sparse, "_coalesce": sums.coalesce}
