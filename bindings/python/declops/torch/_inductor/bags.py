"""Turns `embedding_bag` into pool_rows, with the other results that its gradient needs."""

from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .._aten.calls import INDEX_DTYPES
from .._aten.embeddings import BAG_MODES
from .._settings import is_served
from .builder import Builder, Size
from .checks import Checked, checked
from .nodes import (
    arguments_of,
    aten,
    fake,
    prims,
    same_extents,
)

_FORWARD = (aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
BAGS = (*_FORWARD, aten._embedding_bag_backward.default)


def _is_regular(given: dict[str, Any]) -> bool:
    table, lists = fake(given["weight"]), [fake(given[name]) for name in ("indices", "offsets")]
    weights = [fake(each) for each in (given["per_sample_weights"],) if each]
    return (
        is_served(table.device)
        and table.is_floating_point()
        and all(each.dtype in INDEX_DTYPES and each.ndim == 1 for each in lists)
        and all(each.device == table.device for each in (*lists, *weights))
        and not any(statically_known_true(each.numel() == 0) for each in (table, *lists))
    )


def _or_bad(build: Builder, found: Checked, values: Node, bad_value: Size) -> Node:
    if not found.is_bad:
        return values
    return build.where(found.is_bad, build.full([], bad_value, fake(values)), values)


def _closed_offsets(build: Builder, starts: Node, length: Size) -> Node:
    """With the end of the last bag. PyTorch demands that the first is 0."""
    first = checked(build, build.call(aten.slice.Tensor, starts, 0, 0, 1), 1)
    later = build.call(aten.slice.Tensor, starts, 0, 1, None)
    end = build.full([1], length, fake(starts))
    zero = build.convert(_or_bad(build, first, first.bounded, -1), fake(starts).dtype)
    return build.call(aten.cat.default, [zero, later, end])


def _bag_of_each(build: Builder, index: Node, starts: Node) -> Node:
    kind = {"dtype": fake(starts).dtype, "device": fake(starts).device, "requires_grad": False}
    positions = build.call(prims.iota.default, build.size(index, 0), start=0, step=1, **kind)
    after = build.call(aten.searchsorted.Tensor, build.contiguous(starts), positions, right=True)
    return build.convert(build.call(aten.sub.Tensor, after, 1), fake(starts).dtype)


def _lists(build: Builder, given: dict[str, Any]) -> list[Node]:
    dtype = torch.promote_types(fake(given["indices"]).dtype, fake(given["offsets"]).dtype)
    return [build.convert(given[name], dtype) for name in ("indices", "offsets")]


def _results(build: Builder, given: dict[str, Any]) -> list[Node]:
    """The rows, each entry's bag, each bag's size and, for a max, the winners."""
    table, reduce, mode = given["weight"], BAG_MODES[given["mode"]], "strict"
    (index, starts), rows = _lists(build, given), build.size(table, 0)
    offsets = closed = _closed_offsets(build, starts, build.size(index, 0))
    if given["include_last_offset"]:
        offsets = build.call(aten.slice.Tensor, closed, 0, 0, -1)
    bags = _bag_of_each(build, index, starts)
    sizes = build.call(aten.sub.Tensor, build.call(aten.slice.Tensor, closed, 0, 1, None), starts)
    if given["padding_idx"] >= 0:
        found, mode = checked(build, index, rows), "padded"
        is_padding = build.call(aten.eq.Scalar, index, given["padding_idx"])
        kept = _or_bad(build, found, build.where(is_padding, -1, found.bounded), rows)
        index = build.convert(kept, fake(index).dtype)
        ones = build.full([rows], 1, fake(index))
        sizes = build.declops("pool_rows", ones, index, closed, index_mode=mode)
    if reduce == "max":
        pooled, winners = build.declops("segment_arg", table, offsets, index, index_mode=mode)
        return [pooled, bags, sizes, winners]
    operands = table, index, offsets, given["per_sample_weights"]
    return [
        build.declops("pool_rows", *operands, reduce=reduce, index_mode=mode),
        bags,
        sizes,
        sizes,
    ]


def _as_pytorch_gives(build: Builder, result: Node, wanted: Tensor, pooled: Node) -> Node:
    """By device and mode, it leaves a list empty, or has no size for the last offset."""
    if statically_known_true(wanted.numel() == 0):
        return build.full([0] * wanted.ndim, 0, wanted)
    if not same_extents(wanted.shape, fake(result).shape):
        result = build.call(aten.slice.Tensor, result, 0, 0, build.size(pooled, 0))
    return build.convert(result, wanted.dtype)


def fuse_bags(build: Builder) -> None:
    for node in build.visit(*_FORWARD):
        given = arguments_of(node)
        if _is_regular(given):
            results = _results(build, given)
            for part in list(node.users):
                place: Any = part.args[1]
                build.replace(
                    part, _as_pytorch_gives(build, results[place], fake(part), results[0])
                )
    # It only finds the bags, if they are not given, and chooses between a dense and a sparse op.
    for node in build.visit(aten._embedding_bag_backward.default):
        given = arguments_of(node)
        if statically_known_true(fake(given["offset2bag"]).numel() == 0):
            given["offset2bag"] = _bag_of_each(build, *_lists(build, given))
        if given["sparse"]:
            node.args, node.kwargs = tuple(given.values()), {}
        else:
            given["indices"] = _lists(build, given)[0]
            del given["offsets"], given["sparse"]
            build.replace(
                node, build.call(aten._embedding_bag_dense_backward.default, *given.values())
            )
