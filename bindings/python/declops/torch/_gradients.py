"""Registers each operator's backward."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _links
from ._links import Link
from ._operators import LIBRARY, ops
from ._reductions import NONLINEAR, Write, widened

Attributes = Mapping[str, Any]
MakeLink = Callable[[Sequence[int], Tensor, Attributes], Link]
Gradients = tuple[Tensor | None, ...]


def _register(
    name: str,
    backward: Callable[..., Any],
    saved: Callable[[Sequence[Any], Attributes, Any], Sequence[Tensor | None]] = lambda *_: (),
) -> None:
    """backward finds `ctx.shapes` of the inputs, `ctx.attributes`, and the tensors `saved`."""

    def setup(
        ctx: Any, inputs: Sequence[Any], output: Any, keyword_only_inputs: Attributes | None = None
    ) -> None:
        tensors = inputs[0] if isinstance(inputs[0], list | tuple) else inputs
        ctx.shapes = [tensor.shape if isinstance(tensor, Tensor) else None for tensor in tensors]
        ctx.attributes = keyword_only_inputs or {}
        ctx.save_for_backward(*saved(inputs, ctx.attributes, output))

    torch.library.register_autograd(f"declops::{name}", backward, setup_context=setup, lib=LIBRARY)


def _index_only(inputs: Sequence[Tensor], *_: Any) -> Sequence[Tensor]:
    return [inputs[1]]


def _register_read(name: str, make_link: MakeLink) -> None:
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        link = make_link(ctx.shapes[0], ctx.saved_tensors[0], ctx.attributes)
        return link.sum(grad, ctx.shapes[0]), None

    _register(name, backward, _index_only)


def _register_write(name: str, make_link: MakeLink) -> None:
    def saved(inputs: Sequence[Tensor], attributes: Attributes, out: Tensor) -> Sequence[Tensor]:
        dest, index, src = inputs
        return (index, dest, src, out) if attributes.get("reduce") in NONLINEAR else (index,)

    def backward(ctx: Any, grad: Tensor) -> Gradients:
        index, *values = ctx.saved_tensors
        given = ctx.attributes
        link = make_link(ctx.shapes[0], index, given)
        write = Write(link, given.get("reduce", "add"), given["include_self"], tuple(values))
        return (
            write.dest_gradient(grad) if ctx.needs_input_grad[0] else None,
            None,
            write.src_gradient(grad) if ctx.needs_input_grad[2] else None,
        )

    _register(name, backward, saved)


def _scatter_fill(ctx: Any, grad: Tensor) -> Gradients:
    return ops.scatter_fill(grad, ctx.saved_tensors[0], 0, **ctx.attributes), None, None


def _stack(ctx: Any, grad: Tensor) -> list[Tensor]:
    return list(ops.unstack(grad, **ctx.attributes))


def _concat(ctx: Any, grad: Tensor) -> list[Tensor]:
    axis = ctx.attributes["axis"]
    return list(ops.split(grad, sizes=[shape[axis] for shape in ctx.shapes], axis=axis))


def _where(ctx: Any, grad: Tensor) -> Gradients:
    (condition,) = ctx.saved_tensors
    zero = grad.new_zeros(())
    _, for_a, for_b = ctx.needs_input_grad
    return (
        None,
        ops.where(condition, grad, zero).sum_to_size(ctx.shapes[1]) if for_a else None,
        ops.where(condition, zero, grad).sum_to_size(ctx.shapes[2]) if for_b else None,
    )


def _pool_saved(
    inputs: Sequence[Tensor | None], attributes: Attributes, out: Tensor
) -> Sequence[Tensor | None]:
    x, index, offsets, weights = inputs
    if attributes["reduce"] in NONLINEAR:
        return index, offsets, None, x, out
    return (
        index,
        offsets,
        weights,
        x if weights is not None and weights.requires_grad else None,
        None,
    )


def _memberships(index: Tensor, offsets: Tensor, rows: int, mode: str) -> tuple[Tensor, Tensor]:
    """The row and the bag of each position in the index, both -1 where it takes no part."""
    positions = torch.arange(index.shape[0], dtype=index.dtype, device=index.device)
    bag = torch.searchsorted(offsets.contiguous(), positions, right=True).to(index.dtype) - 1
    if mode == "signed":
        index = torch.where(index < 0, index + rows, index)
    elif mode == "clamp":
        index = index.clamp(0, rows - 1)
    used = (bag >= 0) & (bag < offsets.shape[0] - 1) & (index >= 0) & (index < rows)
    return torch.where(used, index, -1), torch.where(used, bag, -1)


def _pool_rows(ctx: Any, grad: Tensor) -> Gradients:
    index, offsets, weights, x, out = ctx.saved_tensors
    shape, reduce = ctx.shapes[0], ctx.attributes["reduce"]
    row, bag = _memberships(index, offsets, shape[0], ctx.attributes["index_mode"])
    to_rows = _links.rows(shape, row, {"index_mode": "skip"})
    to_bags = _links.rows(grad.shape, bag, {"index_mode": "skip"})
    if reduce in NONLINEAR:
        write = Write(to_bags, reduce, False, (out, to_rows.read(x), out))
        return to_rows.sum(write.src_gradient(grad), shape), None, None, None

    for_x = for_weights = None
    if ctx.needs_input_grad[0]:
        share = Write(to_bags, reduce, False).mean_share(grad) if reduce == "mean" else grad
        # The same pooling with rows and bags swapped, so no tensor has a row per index.
        order, starts = ops.group_index(row, size=shape[0], index_mode="skip")
        reordered = None if weights is None else ops.pull_rows(weights, order)
        for_x = ops.pool_rows(share, ops.pull_rows(bag, order), starts, reordered)
    if x is not None:
        products = widened(to_bags.read(grad)) * to_rows.read(x)
        per_weight = math.prod(shape[weights.ndim :])
        for_weights = products.reshape(*weights.shape, per_weight).sum(-1).to(weights.dtype)
    return for_x, None, None, for_weights


_register_read("gather", _links.elements)
_register_read("pull_rows", _links.rows)
_register_read("gather_nd", _links.tuples)
_register_write("scatter", _links.elements)
_register_write("scatter_add", _links.elements)
_register_write("push_rows", _links.rows)
_register_write("scatter_nd", _links.tuples)
_register("scatter_fill", _scatter_fill, _index_only)
_register("stack", _stack)
_register("concat", _concat)
_register("unstack", lambda ctx, grads: ops.stack(grads, **ctx.attributes))
_register("split", lambda ctx, grads: ops.concat(grads, axis=ctx.attributes["axis"]))
_register("copy", lambda _, grad: grad)
_register("where", _where, lambda inputs, *_: inputs[:1])
_register("pool_rows", _pool_rows, _pool_saved)
