"""What the rules work on. An extent may be symbolic, so they never take the `len` of an array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._tensors import Shape

Array = Any
# The results, and the axis on which all of them have the batch.
Batched = tuple[list[Array], int]


class Arrays(NamedTuple):
    """A framework."""

    xp: Any  # the functions that it has in common with NumPy, by NumPy's names
    run: Callable[..., list[Array]]  # takes a Call and the operands
    # An index in a signed dtype that can count to a number. What does not fit stays too large.
    counting: Callable[[Array, int], Array]
    arange: Callable[[int, Array], Array]  # of that array's dtype, and on its device
    zeros: Callable[[Shape, Array], Array]  # of f32, on that array's device


@dataclass(frozen=True)
class Operand:
    arrays: Arrays
    array: Array
    dim: int | None  # where the batch is, if it has one
    size: int  # of the batch

    @property
    def is_mapped(self) -> bool:
        return self.dim is not None

    @property
    def shape(self) -> Shape:
        """Of one example."""
        return tuple(extent for dim, extent in enumerate(self.array.shape) if dim != self.dim)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def at(self, place: int) -> Array:
        """With the batch on that axis; repeated, if it has none."""
        if self.dim is not None:
            return self.arrays.xp.moveaxis(self.array, self.dim, place)
        before, after = self.shape[:place], self.shape[place:]
        with_axis = self.array.reshape((*before, 1, *after))
        return self.arrays.xp.broadcast_to(with_axis, (*before, self.size, *after))


def operands_of(
    arrays: Arrays, given: Sequence[Array], dims: Sequence[int | None]
) -> list[Operand]:
    pairs = list(zip(given, dims, strict=True))
    size = next(array.shape[dim] for array, dim in pairs if dim is not None)
    return [Operand(arrays, array, dim, size) for array, dim in pairs]
