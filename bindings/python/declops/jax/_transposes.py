"""The transposes of the ops, in the inputs in which they are linear."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.interpreters import ad

from .._call import Call
from .._tensors import SHORT_NAMES, Shape
from . import _links
from ._links import Link, widened
from ._primitive import bind, primitive, run
from ._tangents import LINEAR_REDUCTIONS

Cotangents = Sequence[Array | None]
# Takes the call, the results' cotangents, and the operands, of which the linear ones have no value.
Rule = Callable[..., Cotangents]


def _is_linear(operand: Any) -> bool:
    return bool(ad.is_undefined_primal(operand))


def _type(operand: Any) -> Any:
    return operand.aval if _is_linear(operand) else operand


def _not_linear(call: Call) -> NotImplementedError:
    return NotImplementedError(f"declops.jax cannot transpose {call!r} in these inputs")


def _read(call: Call, grads: Sequence[Array], x: Any, index: Array) -> Cotangents:
    shape = x.aval.shape
    return _links.READS[call.op](shape, index, call).sum(grads[0], shape), None


def _mean_share(link: Link, grad: Array, include_self: bool) -> Array:
    grad = widened(grad)
    return grad / jnp.maximum(link.counts() + int(include_self), 1).astype(grad.dtype)


def _write(call: Call, grads: Sequence[Array], dest: Any, index: Array, src: Any) -> Cotangents:
    (grad,), reduce, include_self = grads, call.reduce, call["include_self"]
    if reduce not in LINEAR_REDUCTIONS:
        raise _not_linear(call)
    link = _links.WRITES[call.op](grad.shape, index, call)
    zero = jnp.zeros((), grad.dtype)
    share = _mean_share(link, grad, include_self) if reduce == "mean" else grad
    for_dest = for_src = None
    if _is_linear(dest):
        is_replaced = reduce == "none" or not include_self
        for_dest = jnp.where(link.counts() > 0, zero, grad) if is_replaced else share
        if not is_replaced and reduce != "mean":
            for_dest = link.checked(for_dest)
    if _is_linear(src):
        for_src = link.read(-share if reduce == "sub" else share)
        if reduce == "none":
            for_src = jnp.where(link.last_writers(), for_src, zero)
    return for_dest, None, for_src


def _pool_rows(
    call: Call, grads: Sequence[Array], x: Any, index: Array, offsets: Array, *weights: Any
) -> Cotangents:
    (grad,), shape = grads, _type(x).shape
    if call.reduce not in LINEAR_REDUCTIONS or sum(map(_is_linear, (x, *weights))) > 1:
        raise _not_linear(call)
    to_rows, to_bags = _links.bags(shape, index, offsets, call["index_mode"])
    if not _is_linear(x):
        leading = weights[0].aval.shape
        products = widened(to_bags.read(grad)) * widened(to_rows.read(x))
        per_weight = math.prod(shape[len(leading) :])
        return None, None, None, products.reshape(*leading, per_weight).sum(-1)
    share = _mean_share(to_bags, grad, False) if call.reduce == "mean" else grad
    # The same pooling with rows and bags swapped, so that no array has a row for each index.
    grouping = Call("group_index", {"size": shape[0], "index_mode": "skip"})
    order, starts = bind(grouping, to_rows.index)
    bag, *factors = (
        run("pull_rows", each, order, index_mode="skip") for each in (to_bags.index, *weights)
    )
    return run("pool_rows", share, bag, starts, *factors), None, None, *[None] * len(weights)


def _pool_matches(call: Call, grads: Sequence[Array], *operands: Any) -> Cotangents:
    if any(map(_is_linear, operands[:4])):
        raise _not_linear(call)
    x, index, offsets, keys = operands[:4]
    to_rows, to_bags = _links.bags(x.shape, index, offsets, call["index_mode"])
    # The same matches, with rows and bags swapped.
    order, starts = bind(Call("group_index", {"size": len(x), "index_mode": "skip"}), to_rows.index)
    bag = run("pull_rows", to_bags.index, order, index_mode="skip")
    return *[None] * 4, run("pool_matches", keys, bag, starts, x, *grads, index_mode="skip")


def _dot_rows(
    call: Call, grads: Sequence[Array], a: Any, a_index: Array, b: Any, b_index: Array
) -> Cotangents:
    if not _is_linear(a):
        return None, None, _dot_rows(call, grads, b, b_index, a, a_index)[0], None
    if _is_linear(b):
        raise _not_linear(call)
    # A weighted pooling of b, so that no array has a row for each entry.
    mode = call["index_mode"]
    grouping = Call("group_index", {"size": a.aval.shape[0], "index_mode": mode})
    order, starts = bind(grouping, a_index)
    # The pooling does not look at an entry whose row of a is skipped.
    grad = (
        _links.rows(b.shape, b_index, Call("pull_rows", call.given)).checked(*grads)
        if mode == "padded"
        else grads[0]
    )
    picks, weights = (run("pull_rows", each, order, index_mode="skip") for each in (b_index, grad))
    return run("pool_rows", b, picks, starts, weights, index_mode=mode), None, None, None


def _summed_to(x: Array, shape: Shape) -> Array:
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(dim for dim in range(x.ndim) if padded[dim] != x.shape[dim])
    return (widened(x).sum(axes) if axes else x).reshape(shape)


def _where(call: Call, grads: Sequence[Array], condition: Array, a: Any, b: Any) -> Cotangents:
    (grad,), zero = grads, jnp.zeros((), grads[0].dtype)
    return (
        None,
        _summed_to(run("where", condition, grad, zero), a.aval.shape) if _is_linear(a) else None,
        _summed_to(run("where", condition, zero, grad), b.aval.shape) if _is_linear(b) else None,
    )


def _concat(call: Call, grads: Sequence[Array], *pieces: Any) -> Cotangents:
    sizes = tuple(_type(piece).shape[call["axis"]] for piece in pieces)
    return bind(call.replace("split", sizes=sizes), *grads)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(_links.READS, _read),
    **dict.fromkeys(_links.WRITES, _write),
    "cast": lambda call, grads, x: bind(call.replace(dtype=SHORT_NAMES[x.aval.dtype.name]), *grads),
    "concat": _concat,
    "copy": lambda _, grads, x: grads,
    "dot_rows": _dot_rows,
    "pool_matches": _pool_matches,
    "pool_rows": _pool_rows,
    "scatter_fill": lambda call, grads, _, index: (
        *bind(call.replace(value=0), *grads, index),
        None,
    ),
    "split": lambda call, grads, _: bind(call.replace("concat", sizes=None), *grads),
    "stack": lambda call, grads, *_: bind(call.replace("unstack"), *grads),
    "unstack": lambda call, grads, _: bind(call.replace("stack"), *grads),
    "where": _where,
}


def _transpose(grads: Sequence[Any], *operands: Any, call: Call) -> Cotangents:
    if all(isinstance(grad, ad.Zero) for grad in grads):
        return [None] * len(operands)
    if call.op not in _RULES:
        raise _not_linear(call)
    found = _RULES[call.op](call, [ad.instantiate_zeros(grad) for grad in grads], *operands)
    return [
        grad.astype(operand.aval.dtype) if grad is not None and _is_linear(operand) else None
        for grad, operand in zip(found, operands, strict=True)
    ]


ad.primitive_transposes[primitive] = _transpose
