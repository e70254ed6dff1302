"""One call on given tensors, as declops and each peer would spell it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

# A form is one spelling of the call: form(out, *operands), in any library's arrays.
Form = Callable[..., Any]
Forms = Mapping[str, Form]
Reduce = Literal["none", "add", "max"]

# check(result, ordered) raises WrongResultError. An ordered result has to have the right bits.
Check = Callable[[Any, bool], None]


def as_given(*operands: Any) -> Sequence[Any]:
    return operands


def no_forms(_: Any) -> Forms:
    return {}


@dataclass(frozen=True)
class Case:
    inputs: Sequence[Tensor]
    out: Tensor | list[Tensor]
    least_bytes: int
    check: Check
    # Ours take the package and its `check` first: form(declops, check, out, *operands).
    ours: Form
    eager: Forms
    # NumPy and CuPy share their forms, which are built from the module, as JAX's are.
    arrays: Callable[[Any], Forms]
    jax: Callable[[Any], Forms]
    compiled: Form | None
    # Set for the ops that write by index, where `out` is the destination.
    relaxed: Form | None = None
    initial: Tensor | None = None
    # Set for a weighted sum of rows. It builds its matrices, which is not timed.
    sparse: Callable[[], Forms] | None = None
    # These are built from torch_geometric.utils, and from numpy_groupies.
    pyg: Callable[[Any], Forms] = no_forms
    groupies: Callable[[Any], Forms] = no_forms
    # For an arg-max: the maximum alone, which declops is timed on in the same turns.
    max_alone: "Case | None" = None
    # Makes the operands from the dense inputs. JAX has no views, so it traces this too.
    view: Callable[..., Sequence[Any]] = as_given
    # Lets a peer with no bfloat16 move it as 16-bit integers.
    only_moves: bool = True

    def reset(self) -> None:
        """Restore the destination, or spoil the output so that stale data cannot pass."""
        for out in self.out if isinstance(self.out, list) else [self.out]:
            if self.initial is None:
                out.view(torch.uint8).fill_(0xA5)
            else:
                out.copy_(self.initial)


def size_of(*tensors: Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def count_distinct(keys: Tensor, limit: int) -> int:
    seen = torch.zeros(limit, dtype=torch.bool, device=keys.device)
    seen[keys.flatten()] = True
    return int(seen.count_nonzero())


def flat_keys(index: Tensor, shape: Sequence[int], axis: int) -> Tensor:
    """The row-major positions, in a tensor of `shape`, that an index along `axis` names."""
    keys, stride = torch.zeros_like(index), 1
    for dim in reversed(range(index.ndim)):
        steps = torch.arange(index.shape[dim], device=index.device)
        keys.add_(index if dim == axis else along(steps, dim, index.ndim), alpha=stride)
        stride *= shape[dim]
    return keys.flatten()


def along(vector: Any, axis: int, rank: int) -> Any:
    """A vector shaped to broadcast along one axis."""
    return vector.reshape([-1 if dim == axis else 1 for dim in range(rank)])
