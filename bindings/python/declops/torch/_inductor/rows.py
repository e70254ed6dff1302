"""Recognises the many spellings of "read these rows" and "reduce into these rows" of floats."""

from typing import Any, NamedTuple

from torch import Tensor
from torch.fx import Node

from ..._torch_private.graphs import example_of, may_recompute
from .._aten.calls import INDEX_DTYPES
from .._aten.writes import INDEX_REDUCTIONS, REDUCTIONS
from .._settings import is_served
from .builder import Builder
from .nodes import (
    arguments_of,
    aten,
    constant_value,
    fake,
    index_of,
    is_call,
    prims,
    same_extents,
    source_of,
    unaliased,
)

ROW_WRITES = (
    aten.index_add.default,
    aten.index_put.default,
    aten.index_reduce.default,
    aten.scatter_add.default,
    aten.scatter_reduce.two,
)
_ROW_READS = (
    aten.index_select.default,
    aten.embedding.default,
    aten.gather.default,
    aten.index.Tensor,
)
_BY_ELEMENT = (aten.gather.default, aten.scatter_add.default, aten.scatter_reduce.two)
_RESHAPES = (aten.view.default, aten.unsqueeze.default, aten.squeeze.dim, aten.squeeze.dims)
_POINTWISE = (
    prims.convert_element_type.default,
    aten.neg.default,
    aten.div.Tensor,
    aten.mul.Tensor,
)


class Ids(NamedTuple):
    vector: Node
    mode: str

    def outnumber(self, table: Node) -> bool:
        """Whether a pass over the table's rows costs no more than one over the entries."""
        try:
            return bool(example_of(fake(table).shape[0]) <= example_of(fake(self.vector).shape[0]))
        except LookupError:
            return True


class Read(NamedTuple):
    table: Node
    ids: Ids


class Write(NamedTuple):
    dest: Node
    ids: Ids
    src: Node
    reduce: str
    include_self: bool

    def starts_afresh(self) -> bool:
        """Whether the result is that of a declops segment op, whose empty segments are +0."""
        value = constant_value(self.dest)
        is_zero = value == 0 and not str(value).startswith("-")
        return is_zero and (self.reduce == "add" or not self.include_self)


def keeps_rows(node: Any) -> bool:
    """Whether the node only reshapes each row."""
    if not is_call(node, *_RESHAPES):
        return False
    before, after = fake(node.args[0]), fake(node)
    return bool(before.ndim) and same_extents(before.shape[:1], after.shape[:1])


def _spread_vector(node: Any) -> Node | None:
    """The first vector of which `node` is a broadcast along the rows."""
    node = unaliased(node)
    after = fake(node)
    if is_call(node, aten.expand.default):
        before = fake(node.args[0])
        goes_on = before.ndim == after.ndim and same_extents(before.shape[:1], after.shape[:1])
    else:
        goes_on = keeps_rows(node) and same_extents(after.shape[1:], [1] * (after.ndim - 1))
    found = _spread_vector(node.args[0]) if goes_on else None
    return found or (node if after.ndim == 1 else None)


def _rows_of(node: Node, items: Tensor) -> Read | None:
    table, by_axis = node.all_input_nodes[0], index_of(node)
    x = fake(table)
    if list(by_axis) != [0] or not (x.is_floating_point() and x.element_size() > 1 and x.ndim):
        return None
    index = fake(by_axis[0])
    is_by_row = same_extents(
        index.shape, items.shape if is_call(node, *_BY_ELEMENT) else items.shape[:1]
    )
    vector = _spread_vector(by_axis[0]) if is_by_row and index.dtype in INDEX_DTYPES else None
    if not (vector and same_extents(items.shape, (*fake(vector).shape, *x.shape[1:]))):
        return None
    if not (
        items.dtype == x.dtype and items.device == index.device == x.device and is_served(x.device)
    ):
        return None
    wraps = is_call(node, aten.index.Tensor, aten.index_put.default)
    return Read(table, Ids(vector, "signed" if wraps else "strict"))


def as_plain_read(node: Any) -> Read | None:
    node = unaliased(node)
    is_read = is_call(node, *_ROW_READS) and may_recompute(node)
    return _rows_of(node, fake(node)) if is_read else None


def as_write(node: Any) -> Write | None:
    node = unaliased(node)
    if not is_call(node, *ROW_WRITES):
        return None
    given, src = arguments_of(node), source_of(node)
    names = INDEX_REDUCTIONS if is_call(node, aten.index_reduce.default) else REDUCTIONS
    reduce, rows = names.get(given.get("reduce", "sum")), _rows_of(node, fake(src))
    if rows and reduce and given.get("accumulate", True) and given.get("alpha", 1) == 1:
        return Write(*rows, src, reduce, given.get("include_self", True))
    return None


def _reshaped_read(build: Builder, node: Node) -> Read | None:
    read = as_read(build, node.args[0])
    if not read or not (fake(read.table).is_contiguous() or read.ids.outnumber(read.table)):
        return None
    shape = [build.size(read.table, 0), *build.shape(node)[1:]]
    return Read(build.reshape(read.table, shape), read.ids)


def _function_of_reads(build: Builder, node: Node) -> Read | None:
    reads = {each: as_read(build, each) for each in node.all_input_nodes}
    first = next(iter(reads.values()))
    if not (first and fake(node).is_floating_point() and first.ids.outnumber(first.table)):
        return None
    tables: dict[Any, Node] = {}
    for operand, read in reads.items():
        if not (read and read.ids == first.ids and fake(operand).ndim == fake(node).ndim):
            return None
        if not same_extents(fake(read.table).shape[:1], fake(first.table).shape[:1]):
            return None
        tables[operand] = read.table
    return Read(build.call(node.target, *(tables.get(each, each) for each in node.args)), first.ids)


def as_read(build: Builder, node: Any) -> Read | None:
    """Also a function of rows that were read, which is applied to their tables instead."""
    node = unaliased(node)
    if keeps_rows(node):
        return _reshaped_read(build, node)
    return _function_of_reads(build, node) if is_call(node, *_POINTWISE) else as_plain_read(node)
