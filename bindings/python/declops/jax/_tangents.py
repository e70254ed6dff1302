"""Each op's forward derivative. JAX makes the reverse one from it, with _transposes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.interpreters import ad

from .._call import Call
from . import _links, _reductions
from ._links import widened
from ._primitive import bind, primitive, run

_jnp: Any = jnp  # for finfo, which has no types

LINEAR_REDUCTIONS = ("none", "add", "sub", "mean")

# Takes the call, its operands, their tangents, which may be ad.Zero, and its results.
Rule = Callable[[Call, Sequence[Array], Sequence[Any], Sequence[Array]], Sequence[Array]]


def _is_inexact(x: Array) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _is_zero(tangent: Any) -> bool:
    return isinstance(tangent, ad.Zero)


def _zero_for(x: Array) -> Any:
    return ad.Zero(jax.typeof(x).to_tangent_aval())


def no_derivative(call: Call) -> NotImplementedError:
    return NotImplementedError(
        f"declops.jax has no derivative of {call!r}; "
        "give it one with jax.custom_jvp, or pass its inputs through jax.lax.stop_gradient"
    )


def _linear(call: Call, operands: Sequence[Array], tangents: Sequence[Any], _: Any) -> list[Array]:
    moved = [
        ad.instantiate_zeros(tangent) if _is_inexact(operand) else operand
        for operand, tangent in zip(operands, tangents, strict=True)
    ]
    constants = {name: 0 for name in ("fill", "value") if name in call.given}
    # Atomics would make the gradient's choice among duplicates differ from the tangent's.
    return bind(call.replace(relaxed=None, **constants), *moved)


def _write(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    if call.reduce in LINEAR_REDUCTIONS:
        return _linear(call, operands, tangents, results)
    dest, index, src = operands
    link = _links.WRITES[call.op](dest.shape, index, call)
    values = dest, src, results[0]
    moved = ad.instantiate_zeros(tangents[0]), ad.instantiate_zeros(tangents[2])
    if call.reduce in ("min", "max"):
        return [_reductions.of_extreme(link, call["include_self"], values, *moved)]
    if call.reduce in ("mul", "div"):
        return [_reductions.of_product(link, call.reduce, call["include_self"], values, *moved)]
    raise no_derivative(call)


def _pool_rows(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    x, index, offsets, *weights = operands
    (out,) = results
    if call.reduce in ("min", "max"):
        to_rows, to_bags = _links.bags(x.shape, index, offsets, call["index_mode"])
        moved = jnp.zeros_like(out), to_rows.read(widened(tangents[0]))
        return [_reductions.of_extreme(to_bags, False, (out, to_rows.read(x), out), *moved)]
    if call.reduce not in LINEAR_REDUCTIONS:
        raise no_derivative(call)
    if not weights or _is_zero(tangents[3]):
        return bind(call, tangents[0], index, offsets, *weights)
    if _is_zero(tangents[0]):
        return bind(call, x, index, offsets, tangents[3])
    (by_x,) = bind(call, widened(tangents[0]), index, offsets, widened(weights[0]))
    (by_weights,) = bind(call, widened(x), index, offsets, widened(tangents[3]))
    return [(by_x + by_weights).astype(out.dtype)]


def _pool_matches(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Any]:
    if all(map(_is_zero, tangents[4:])):
        return [_zero_for(results[0])]
    return bind(call, *operands[:4], tangents[4])


def _weighed(weights: Array, tangent: Array) -> Array:
    """A term of no weight may meet anything, and must not turn its zero into NaN."""
    return weights * jnp.where(weights == 0, 0, widened(tangent))


def _segment_reduce(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    x, offsets, *given = operands
    order = given[0] if given else jnp.arange(len(x), dtype=offsets.dtype)
    if call.reduce != "logsumexp":
        return _pool_rows(call.replace("pool_rows"), (x, order, offsets), tangents, results)
    (out,) = results
    to_rows, to_bags = _links.bags(x.shape, order, offsets, call["index_mode"])
    terms = to_rows.read(widened(x))
    weights = run("segment_softmax", terms, to_bags.index, size=len(out), index_mode="skip")
    shares = _weighed(weights, to_rows.read(widened(tangents[0])))
    return [to_bags.sum(shares, out.shape).astype(out.dtype)]


def _segment_arg(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Any]:
    rows = results[1]
    return [run("gather", tangents[0], rows, index_mode="skip"), _zero_for(rows)]


def _segment_softmax(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    x, index, *grouping = operands
    (weights,) = results
    if call["log"] or x.dtype.itemsize < 4:
        (weights,) = bind(call.replace(log=None), widened(x), index, *grouping)
    shape = (call["size"], *x.shape[1:])
    link = _links.rows(shape, index, Call("pull_rows", {"index_mode": call["index_mode"]}))
    shares = _weighed(weights, tangents[0])
    mean = link.read(link.sum(shares, shape))
    if not call["log"]:
        return [(shares - weights * mean).astype(x.dtype)]
    is_masked = link.read(link.sum(weights, shape)) == 0
    return [jnp.where(is_masked, 0, widened(tangents[0]) - mean).astype(x.dtype)]


def _dot_rows(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    a, a_index, b, b_index = operands
    first, *rest = (
        bind(call, widened(left), a_index, widened(right), b_index)[0]
        for left, right in ((tangents[0], b), (a, tangents[2]))
        if not (_is_zero(left) or _is_zero(right))
    )
    return [sum(rest, first).astype(a.dtype)]


def _cast(
    call: Call, operands: Sequence[Array], tangents: Sequence[Any], results: Sequence[Array]
) -> list[Array]:
    (tangent,) = tangents
    if call["saturate"]:
        largest = float(_jnp.finfo(results[0].dtype).max)
        clamped = bind(Call("scalar_bool", {"op": "abs_gt", "scalar": largest}), widened(*operands))
        tangent = jnp.where(clamped[0], jnp.zeros((), tangent.dtype), tangent)
    return bind(call.replace(saturate=None), tangent)


_MOVES = ("concat", "copy", "scatter_fill", "split", "stack", "unstack", "where")
_RULES: dict[str, Rule] = {
    **dict.fromkeys((*_MOVES, *_links.READS), _linear),
    **dict.fromkeys(_links.WRITES, _write),
    "cast": _cast,
    "dot_rows": _dot_rows,
    "pool_matches": _pool_matches,
    "pool_rows": _pool_rows,
    "segment_arg": _segment_arg,
    "segment_reduce": _segment_reduce,
    "segment_softmax": _segment_softmax,
}


def _jvp(operands: Sequence[Array], tangents: Sequence[Any], *, call: Call) -> tuple[Any, Any]:
    results = bind(call, *operands)
    is_constant = all(
        _is_zero(tangent) or not _is_inexact(operand)
        for operand, tangent in zip(operands, tangents, strict=True)
    )
    if is_constant or not any(map(_is_inexact, results)):
        return results, [_zero_for(each) for each in results]
    if call.op not in _RULES:
        raise no_derivative(call)
    return results, _RULES[call.op](call, operands, tangents, results)


ad.primitive_jvps[primitive] = _jvp
