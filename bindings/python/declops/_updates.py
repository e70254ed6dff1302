"""The shape of a write's `src`, for the bindings whose derivatives need a number to have it."""

from collections.abc import Sequence


def shape_of_updates(
    op: str,
    dest: Sequence[int],
    index: Sequence[int],
    axis: int | None = None,
    along: Sequence[int] | None = None,
) -> tuple[int, ...]:
    """For a call that the op will refuse, any shape."""
    if op in ("scatter", "scatter_add") or len(dest) == 0:
        return tuple(index)
    if op == "scatter_nd":
        return (*index[:-1], *dest[int(index[-1]) :]) if len(index) else ()
    if along is not None:
        return (*index, *(dest[dim] for dim in sorted({dim % len(dest) for dim in along})))
    at = (axis or 0) % len(dest)
    return (*dest[:at], *index, *dest[at + 1 :])
