"""The library's errors as exceptions."""

import re
from typing import Any


class BadIndexError(IndexError):
    """An index or offset that its op does not accept.

    Attributes:
        input: The place, among the op's inputs, of the one that holds it.
        position: The flat, row-major position there of the first bad one.
        value: Its value.
        lowest: The lowest value allowed.
        limit: One more than the highest value allowed.
    """

    __module__ = "declops"

    def __init__(
        self, message: str, input: int, position: int, value: int, lowest: int, limit: int
    ) -> None:
        super().__init__(message)
        self.input = input
        self.position = position
        self.value = value
        self.lowest = lowest
        self.limit = limit

    def __reduce__(self) -> tuple[Any, ...]:
        details = (self.input, self.position, self.value, self.lowest, self.limit)
        return type(self), (str(self), *details), vars(self)


# Keyed by dop_status. The others are all about a value that the caller gave.
_INDEX_STATUS = 8
_EXCEPTIONS: dict[int, type[Exception]] = {
    4: TypeError,
    10: MemoryError,
    11: RuntimeError,
    12: NotImplementedError,
}


def as_exception(status: int, message: str, *index_details: int) -> Exception:
    if status == _INDEX_STATUS:
        error = BadIndexError(message, *index_details)
        # Only the message has the true value of a u64 above the range of i64.
        if error.value == 2**63 - 1 and (found := re.search(r"has the value (\d+)", message)):
            error.value = int(found[1])
        return error
    return _EXCEPTIONS.get(status, ValueError)(message)
