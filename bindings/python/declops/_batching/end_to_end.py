"""The rules for ops that have no axis for a batch of indices: the examples are laid end to end.

A value that is bad in its own example could be good in the joined table. So each index is resolved
first, and what is not in its own range is skipped. The first example that holds a bad value, if any
does, is then given to the op by itself, with no data. The error is the one that a loop would raise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._call import Call
from .operands import Array, Batched, Operand


class _Examples:
    def __init__(self, call: Call, *operands: Operand) -> None:
        self.call, self.arrays, self.size = call, operands[0].arrays, operands[0].size
        self.xp = self.arrays.xp
        longest = sum(math.prod(each.shape[:1]) for each in operands) + call.given.get("size", 0)
        self._most = self.size * (longest + 2)
        self._faults: list[Array] = []  # each has a bool for each example
        self._has_failed: Array = None

    def listed(self, index: Operand) -> Array:
        """As [batch, entries]."""
        flat = index.at(0).reshape(self.size, math.prod(index.shape))
        return self.arrays.counting(flat, self._most)

    def starts(self, length: int, like: Array) -> Array:
        """As a column: where each example begins, if they are that long."""
        return self.arrays.arange(self.size, like)[:, None] * length

    def suspect(self, is_bad: Array) -> None:
        self._faults.append(is_bad.any(1))

    def slots(self, index: Array, limit: int, is_read: Array = None) -> Array:
        """What the index names in its own example, or -1."""
        xp, mode = self.xp, self.call["index_mode"]
        if mode == "signed":
            index = xp.where(index < 0, index + limit, index)
        elif mode == "clamp":
            index = xp.clip(index, 0, limit - 1)
        is_inside = (index >= 0) & (index < limit)
        if mode != "skip":
            is_bad = index >= limit if mode == "padded" else ~is_inside
            self.suspect(is_bad if is_read is None else is_bad & is_read)
        return xp.where(is_inside if is_read is None else is_inside & is_read, index, -1)

    def rows(self, table: Operand, slots: Array) -> tuple[Array, Array]:
        """One table, and the slots as one index into it. A shared table is not repeated."""
        if not table.is_mapped:
            return table.array, _joined(slots)
        moved = self.xp.where(slots < 0, slots, slots + self.starts(table.shape[0], slots))
        return _joined(table.at(0)), _joined(moved)

    def check(self, *operands: Operand | Array) -> None:
        """Each is an index that `listed` gave, or a table, of which only the length matters."""
        if not self._faults or self.size == 0:
            return
        first = self.xp.argmax(self.xp.where(self.xp.stack(self._faults).any(0), 1, 0))[None]
        out, *rest = self.arrays.run(
            self.call,
            *(
                self.arrays.zeros((each.shape[0], 1), each.array)
                if isinstance(each, Operand)
                else each[first][0]
                for each in operands
            ),
        )
        # On a GPU the error may come late, and the results are spoiled meanwhile.
        self._has_failed = (rest[0] < 0 if self.call.op == "group_index" else out != out).any()

    def spoiled(self, index: Array) -> Array:
        """So that the joined call fails if the check did, and no compiler drops the check."""
        if self._has_failed is None:
            return index
        return self.xp.where(self._has_failed, self._most, index)

    def joined_call(self, op: str | None = None, **changes: int | None) -> Call:
        mode = "skip" if self.call["index_mode"] == "skip" else "padded"
        return self.call.replace(op, index_mode=mode, **changes)

    def run(self, *operands: Array) -> list[Array]:
        return self.arrays.run(self.joined_call(), *operands)

    def apart(self, joined: Array, length: int) -> Array:
        return joined.reshape(self.size, length, *joined.shape[1:])


def _joined(apart: Array) -> Array:
    return apart.reshape(apart.shape[0] * apart.shape[1], *apart.shape[2:])


@dataclass(frozen=True)
class _Bags:
    """Each example gets one more bag, of the entries between its last offset and the next's first.
    Those are skipped, and the bag is dropped."""

    examples: _Examples
    index: Array
    offsets: Array

    def rows(self, x: Operand) -> tuple[Array, Array]:
        examples, offsets, length = self.examples, self.offsets, self.index.shape[1]
        examples.suspect((offsets < 0) | (offsets > length))
        examples.suspect(offsets[:, 1:] < offsets[:, :-1])
        positions = examples.arrays.arange(length, offsets)[None]
        is_read = (positions >= offsets[:, :1]) & (positions < offsets[:, -1:])
        return examples.rows(x, examples.slots(self.index, x.shape[0], is_read))

    def joined_offsets(self) -> Array:
        examples, offsets, length = self.examples, self.offsets, self.index.shape[1]
        end = examples.arrays.arange(1, offsets) + examples.size * length
        moved = _joined(offsets + examples.starts(length, offsets))
        return examples.spoiled(examples.xp.concatenate([moved, end]))

    def results(self, joined: Sequence[Array]) -> list[Array]:
        return [self.examples.apart(each, self.offsets.shape[1])[:, :-1] for each in joined]


def pool_rows(
    call: Call, x: Operand, index: Operand, offsets: Operand, *weights: Operand
) -> Batched:
    examples = _Examples(call, x, index, offsets)
    bags = _Bags(examples, examples.listed(index), examples.listed(offsets))
    rows = bags.rows(x)
    examples.check(x, bags.index, bags.offsets)
    factors = (_joined(each.at(0)) for each in weights)
    return bags.results(examples.run(*rows, bags.joined_offsets(), *factors)), 0


def pool_matches(
    call: Call, x: Operand, index: Operand, offsets: Operand, keys: Operand, *values: Operand
) -> Batched:
    examples = _Examples(call, x, index, offsets)
    bags = _Bags(examples, examples.listed(index), examples.listed(offsets))
    tables = [x, *values]
    if any(each.is_mapped for each in tables):  # One index names the rows of both.
        tables = [replace(each, array=each.at(0), dim=0) for each in tables]
    table, rows = bags.rows(tables[0])
    examples.check(x, bags.index, bags.offsets, keys)
    # For the bag that is dropped.
    spare_key = keys.at(0)[:, :0].sum(1, dtype=keys.array.dtype)[:, None]
    all_keys = _joined(examples.xp.concatenate([keys.at(0), spare_key], 1))
    factors = (_joined(each.array) if each.is_mapped else each.array for each in tables[1:])
    return bags.results(examples.run(table, rows, bags.joined_offsets(), all_keys, *factors)), 0


def segments(call: Call, x: Operand, offsets: Operand, *order: Operand) -> Batched:
    examples, length = _Examples(call, x, offsets, *order), x.shape[0]
    cuts, given = examples.listed(offsets), [examples.listed(each) for each in order]
    own = examples.xp.broadcast_to(examples.arrays.arange(length, cuts), (x.size, length))
    bags = _Bags(examples, given[0] if given else own, cuts)
    table, index = bags.rows(x)
    examples.check(x, cuts, *given)
    results = bags.results(examples.run(table, bags.joined_offsets(), index))
    if call.op == "segment_arg" and x.is_mapped:
        results[1] = examples.xp.where(results[1] < 0, -1, results[1] % (length or 1))
    return results, 0


def dot_rows(call: Call, a: Operand, a_index: Operand, b: Operand, b_index: Operand) -> Batched:
    examples = _Examples(call, a, b)
    a_list, b_list = examples.listed(a_index), examples.listed(b_index)
    left, left_index = examples.rows(a, examples.slots(a_list, a.shape[0]))
    right = examples.rows(b, examples.slots(b_list, b.shape[0]))
    examples.check(a, a_list, b, b_list)
    (out,) = examples.run(left, examples.spoiled(left_index), *right)
    return [examples.apart(out, a_list.shape[1])], 0


def _grouped(examples: _Examples, slots: Array) -> list[Array]:
    """Each example gets one more group, for its skipped entries."""
    size, length = examples.call["size"], slots.shape[1]
    ids = examples.xp.where(slots < 0, size, slots) + examples.starts(size + 1, slots)
    grouping = examples.joined_call("group_index", size=examples.size * (size + 1), log=None)
    order, offsets = examples.arrays.run(grouping, examples.spoiled(_joined(ids)))
    starts = examples.starts(length, order)
    return [examples.apart(order, length) - starts, examples.apart(offsets[:-1], size + 1) - starts]


def group_index(call: Call, index: Operand) -> Batched:
    examples = _Examples(call, index)
    ids = examples.listed(index)
    slots = examples.slots(ids, call["size"])
    examples.check(ids)
    return _grouped(examples, slots), 0


def segment_softmax(call: Call, x: Operand, index: Operand, *grouping: Operand) -> Batched:
    examples, size = _Examples(call, x), call["size"]
    ids, *given = map(examples.listed, (index, *grouping))
    slots = examples.slots(ids, size)
    if given:  # It changes no bit, but one that is stale must be refused.
        for theirs, right in zip(given, reversed(_grouped(examples, slots)), strict=True):
            examples.suspect(theirs != right)
    examples.check(x, ids, *given)
    moved = examples.xp.where(slots < 0, slots, slots + examples.starts(size, slots))
    softmax = examples.joined_call(size=x.size * size)
    (out,) = x.arrays.run(softmax, _joined(x.at(0)), examples.spoiled(_joined(moved)))
    return [examples.apart(out, x.shape[0])], 0


def nonzero(call: Call, x: Operand) -> Batched:
    arrays, xp, length = x.arrays, x.arrays.xp, math.prod(x.shape)
    total = x.size * length
    found, _ = arrays.run(call.replace(size=total + 1), x.at(0))
    found = xp.where(found < 0, total, found)
    starts = arrays.arange(x.size + 1, found) * length
    cuts = xp.searchsorted(found, starts)
    places = cuts[:-1, None] + arrays.arange(call.given.get("size", length), found)[None]
    positions = found[xp.clip(places, 0, total)] - starts[:-1, None]
    return [xp.where(places < cuts[1:, None], positions, -1), cuts[1:] - cuts[:-1]], 0
