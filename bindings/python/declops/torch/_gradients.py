"""Each operator's backward."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .._torch_private.eager import autograd_kernel
from . import _links
from ._arguments import dtype_name, with_own_names
from ._library import LIBRARY, ops
from ._links import MakeLink
from ._reductions import NONLINEAR, Write, widened
from ._segments import Segments, Softmax, dot_gradient, winners
from ._shapes import DTYPES, resolve_axis, row_shape, split_axes
from ._transforms import recording_kernel

_torch: Any = torch

Attributes = Mapping[str, Any]
Gradients = tuple[Tensor | None, ...]


_RULES: dict[str, tuple[Callable[..., Any], Callable[..., None]]] = {}


def register_backward(name: str) -> None:
    backward, setup = _RULES[name]
    torch.library.register_autograd(f"declops::{name}", backward, setup_context=setup, lib=LIBRARY)


def reverse_mode_kernel(name: str, dispatch_key: str) -> Any:
    """The kernel that register_backward made, which takes the dispatch keys first."""
    operator = getattr(ops, name).default
    direct = autograd_kernel(operator, *_RULES[name])
    return direct or _torch.library.get_kernel(operator, dispatch_key).call_boxed


def transformed_kernel(name: str, plain: Callable[..., Any]) -> Callable[..., Any]:
    """The same for torch.func's transforms."""
    return recording_kernel(getattr(ops, name).default, plain, *_RULES[name])


def save_in_place_of(primal: Any, dual: Tensor) -> None:
    """A backward pass can be differentiated in forward mode only if it has the tangents."""
    primal.declops_dual = dual


def _rule(
    name: str,
    backward: Callable[..., Any],
    saved: Callable[[Sequence[Any], Attributes, Any], Sequence[Tensor | None]] = lambda *_: (),
) -> None:
    """backward finds the inputs' `ctx.shapes` and `ctx.dtypes`, `ctx.attributes`, and `saved`."""

    def setup(
        ctx: Any, inputs: Sequence[Any], output: Any, keyword_only_inputs: Attributes | None = None
    ) -> None:
        tensors = inputs[0] if isinstance(inputs[0], list | tuple) else inputs
        ctx.shapes = [tensor.shape if isinstance(tensor, Tensor) else None for tensor in tensors]
        ctx.dtypes = [tensor.dtype if isinstance(tensor, Tensor) else None for tensor in tensors]
        ctx.attributes = with_own_names(keyword_only_inputs or {})
        kept = saved(inputs, ctx.attributes, output)
        ctx.save_for_backward(*(getattr(tensor, "declops_dual", tensor) for tensor in kept))

    _RULES[name] = backward, setup


def _index_only(inputs: Sequence[Tensor], *_: Any) -> Sequence[Tensor]:
    return [inputs[1]]


def _without_out_along(out: Tensor, shapes: Sequence[Sequence[int]], given: Attributes) -> Tensor:
    """A result of pull_rows, in the shape that it has without that attribute."""
    x_shape, index_shape = shapes
    of_index, of_row = split_axes(out.ndim, given["out_along"])
    row = row_shape(x_shape, given["axis"], given["along"])
    rows = out.permute([*of_index, *of_row]).reshape([*index_shape, *row])
    first = resolve_axis(given["axis"], len(x_shape)) if given["along"] is None else 0
    leading = range(len(index_shape))
    return rows.movedim(tuple(leading), tuple(first + dim for dim in leading))


def _read_rule(name: str, make_link: MakeLink) -> None:
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        link = make_link(ctx.shapes[0], ctx.saved_tensors[0], ctx.attributes)
        if ctx.attributes.get("out_along") is not None:
            grad = _without_out_along(grad, ctx.shapes, ctx.attributes)
        return link.sum(grad, ctx.shapes[0]), None

    _rule(name, backward, _index_only)


def _src_gradient(write: Write, grad: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype == grad.dtype:
        return write.src_gradient(grad)
    # A sum into a wider dest. Rounding first reads half as much, but a read's gradient is a sum.
    return write.src_gradient(grad if torch.is_grad_enabled() else grad.to(dtype)).to(dtype)


def _write_rule(name: str, make_link: MakeLink) -> None:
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
            _src_gradient(write, grad, ctx.dtypes[2]) if ctx.needs_input_grad[2] else None,
        )

    _rule(name, backward, saved)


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
    for_a, for_b = ctx.needs_input_grad[1:3]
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


def _pool_rows(ctx: Any, grad: Tensor) -> Gradients:
    index, offsets, weights, x, out = ctx.saved_tensors
    shape, reduce = ctx.shapes[0], ctx.attributes["reduce"]
    to_rows, to_bags = _links.bags(shape, index, offsets, ctx.attributes["index_mode"])
    if reduce in NONLINEAR:
        write = Write(to_bags, reduce, False, (out, to_rows.read(x), out))
        shares = write.src_gradient(widened(grad))
        return to_rows.sum(shares, shape).to(grad.dtype), None, None, None

    for_x = for_weights = None
    if ctx.needs_input_grad[0]:
        share = Write(to_bags, reduce, False).mean_share(grad) if reduce == "mean" else grad
        # The same pooling with rows and bags swapped, so no tensor has a row per index.
        order, starts = ops.group_index(to_rows.index, size=shape[0], index_mode="skip")
        bag = ops.pull_rows(to_bags.index, order, index_mode="skip")
        reordered = None if weights is None else ops.pull_rows(weights, order, index_mode="skip")
        check = ctx.attributes["check"]
        for_x = ops.pool_rows(share, bag, starts, reordered, check=check).to(grad.dtype)
    if x is not None:
        row = (*weights.shape[1:], math.prod(shape[weights.ndim :]))
        a, b = (widened(each).reshape(each.shape[0], *row) for each in (grad, x))
        dots = ops.dot_rows(a, to_bags.index, b, to_rows.index, index_mode="skip")
        for_weights = dots.to(weights.dtype)
    return for_x, None, None, for_weights


def _pool_matches(ctx: Any, grad: Tensor) -> Gradients:
    x, index, offsets, keys = ctx.saved_tensors
    for_x, _, _, for_keys, *for_values = ctx.needs_input_grad
    of_values = None
    if any(for_values):
        to_rows, to_bags = _links.bags(x.shape, index, offsets, ctx.attributes["index_mode"])
        # The same matches, with rows and bags swapped.
        order, starts = ops.group_index(to_rows.index, size=x.shape[0], index_mode="skip")
        bag = ops.pull_rows(to_bags.index, order, index_mode="skip")
        of_values = ops.pool_matches(keys, bag, starts, x, grad, index_mode="skip")
    of_x = torch.zeros_like(x) if for_x else None
    return of_x, None, None, torch.zeros_like(keys) if for_keys else None, of_values


def _segment_saved(
    inputs: Sequence[Tensor | None], attributes: Attributes, out: Tensor
) -> Sequence[Tensor | None]:
    x, offsets, order = inputs
    is_linear = attributes["reduce"] in ("add", "mean")
    return (offsets, order, None, None) if is_linear else (offsets, order, x, out)


def _segment_reduce(ctx: Any, grad: Tensor) -> Gradients:
    offsets, order, x, out = ctx.saved_tensors
    segments = Segments.of(ctx.shapes[0], offsets, order, ctx.attributes)
    return segments.gradient(grad, x, out), None, None


def _segment_arg(ctx: Any, grad: Tensor, _: Any) -> Gradients:
    return winners(ctx.shapes[0], ctx.saved_tensors[0]).sum(grad, ctx.shapes[0]), None, None


def _softmax_saved(
    inputs: Sequence[Tensor | None], attributes: Attributes, out: Tensor
) -> Sequence[Tensor | None]:
    """The result serves as the weights, unless it is their log, is rounded, or lacks a tangent."""
    x, *grouping = inputs
    serves = not (attributes["log"] or out.element_size() < 4 or hasattr(x, "declops_dual"))
    return (None, out, *grouping) if serves else (x, None, *grouping)


def _segment_softmax(ctx: Any, grad: Tensor) -> Gradients:
    x, out, index, offsets, order = ctx.saved_tensors
    softmax = Softmax(index, offsets, order, ctx.attributes)
    return softmax.gradient(grad, out if x is None else softmax.weights(x)), None, None, None


def _dot_rows(ctx: Any, grad: Tensor) -> Gradients:
    a, a_index, b, b_index = ctx.saved_tensors
    for_a, _, for_b = ctx.needs_input_grad[:3]
    return (
        dot_gradient(grad, a.shape[0], a_index, b, b_index, ctx.attributes) if for_a else None,
        None,
        dot_gradient(grad, b.shape[0], b_index, a, a_index, ctx.attributes) if for_b else None,
        None,
    )


def unless_saturated(x: Tensor, change: Tensor, attributes: Attributes) -> Tensor:
    """A gradient or a tangent of `cast`, with 0 where x was clamped."""
    if not attributes["saturate"]:
        return change
    largest = torch.finfo(DTYPES[attributes["dtype"]]).max
    exact = x.detach() if x.element_size() > 1 else ops.cast(x.detach(), dtype="f32")
    clamped = ops.scalar_bool(exact, op="abs_gt", scalar=largest)
    kept: Tensor = ops.where(clamped, change.new_zeros(()), change)
    return kept


def _cast_saved(inputs: Sequence[Tensor], attributes: Attributes, _: Any) -> Sequence[Tensor]:
    """Without `saturate`, only the dtype is needed."""
    return inputs if attributes["saturate"] else [inputs[0].new_empty(0)]


def _cast(ctx: Any, grad: Tensor) -> Tensor:
    (x,) = ctx.saved_tensors
    return unless_saturated(x, ops.cast(grad, dtype=dtype_name(x.dtype)), ctx.attributes)


for _name, _make_link in _links.READS.items():
    _read_rule(_name, _make_link)
for _name, _make_link in _links.WRITES.items():
    _write_rule(_name, _make_link)
_rule("scatter_fill", _scatter_fill, _index_only)
_rule("stack", _stack)
_rule("concat", _concat)
_rule("unstack", lambda ctx, grads: ops.stack(grads, **ctx.attributes))
_rule("split", lambda ctx, grads: ops.concat(grads, axis=ctx.attributes["axis"]))
_rule("copy", lambda _, grad: grad)
_rule("where", _where, lambda inputs, *_: inputs[:1])
_rule("pool_matches", _pool_matches, lambda inputs, *_: inputs[:4])
_rule("pool_rows", _pool_rows, _pool_saved)
_rule("segment_reduce", _segment_reduce, _segment_saved)
_rule("segment_arg", _segment_arg, lambda _, __, out: out[1:])
_rule("segment_softmax", _segment_softmax, _softmax_saved)
_rule("dot_rows", _dot_rows, lambda inputs, *_: inputs)
_rule("cast", _cast, _cast_saved)
