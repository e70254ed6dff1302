"""An op with its attributes: the static part of a call."""

import struct
from collections.abc import Mapping
from typing import Any

from ._registry import describe
from ._signatures import REDUCE_SYNONYMS

Value = bool | int | float | complex | str | tuple[int, ...] | tuple[float, ...]


def _exact(value: Value) -> object:
    """Python holds 0, 0.0, -0.0 and False equal, and a NaN unequal to itself. The ops do not."""
    if isinstance(value, tuple):
        return tuple(map(_exact, value))
    if isinstance(value, float | complex):
        return type(value), struct.pack("dd", value.real, value.imag)
    return type(value), value


class Call:
    def __init__(self, op: str, given: Mapping[str, Value | None]) -> None:
        self.op = op
        self.given: dict[str, Any] = {
            name: value for name, value in sorted(given.items()) if value is not None
        }
        self._key = (op, *((name, _exact(value)) for name, value in self.given.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def __getitem__(self, name: str) -> Any:
        """The attribute or its default; None if it has neither, or the op has no such attribute."""
        defaults = (each.default for each in describe(self.op).attributes if each.name == name)
        return self.given[name] if name in self.given else next(defaults, None)

    @property
    def reduce(self) -> str:
        """Under the first of its names. scatter_add has no such attribute."""
        name: str = self["reduce"] or "add"
        return REDUCE_SYNONYMS.get(name, name)

    def replace(self, op: str | None = None, /, **changes: Value | None) -> "Call":
        """None unsets an attribute."""
        return Call(op or self.op, self.given | changes)
