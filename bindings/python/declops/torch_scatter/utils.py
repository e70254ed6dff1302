"""How an index is broadcast."""

from torch import Tensor


def aligned(index: Tensor, rank: int, dim: int) -> Tensor:
    """With that rank. One of rank 1 lies along `dim`, and any other along the leading axes."""
    index = index[(None,) * (dim % rank)] if index.ndim == 1 else index
    return index[(..., *(None,) * (rank - index.ndim))]


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src`, which is an index, as a view of the shape of `other`."""
    return aligned(src, other.ndim, dim).expand(other.shape)
