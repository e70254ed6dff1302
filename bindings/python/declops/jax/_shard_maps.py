"""Finds the places in a shard_map at which its shards can agree on an error.

That takes a collective, which every shard must reach. A call cannot know whether they all reach it,
so shard_map's own lowering is wrapped, and looks at the whole body. Where a branch or a loop may
differ between shards, the verdicts of its calls are carried out to its end.
"""

import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Primitive, jaxprs_in_params
from jax.extend.core import primitives as theirs
from jax.interpreters import mlir
from jax.sharding import AbstractMesh, PartitionSpec

from ._primitive import can_fail, primitive
from ._verdicts import VERDICT, Axes, on_shards, reporting, varying

_BRANCHING = (theirs.cond_p, theirs.while_p)
# The starts of their primitives' names.
_COLLECTIVES = ("psum", "pmax", "pmin", "ppermute", "all_gather", "all_to_all", "reduce_scatter")

# The results, and the first verdict so far that is an error.
Outcome = tuple[list[Array], Array]


def _may_fail(eqn: JaxprEqn) -> bool:
    if eqn.primitive is primitive:
        return can_fail(eqn.params["call"])
    return any(_may_fail(each) for jaxpr in jaxprs_in_params(eqn.params) for each in jaxpr.eqns)


def _manual_axes() -> Axes:
    mesh = jax.sharding.get_abstract_mesh()
    return tuple(axis for axis in mesh.manual_axes if mesh.shape[axis] > 1)


def _manual_axes_at(eqn: JaxprEqn) -> Axes:
    with eqn.ctx.manager:
        return _manual_axes()


def _callee(eqn: JaxprEqn) -> Any:
    """The body of a plain call, such as jit or checkpoint; None for any other equation."""
    body = eqn.params.get("jaxpr", eqn.params.get("call_jaxpr"))
    if body is None or "mesh" in eqn.params:
        return None
    pairs: Any = itertools.zip_longest(getattr(body, "jaxpr", body).invars, eqn.invars)
    return body if all(a and b and a.aval.shape == b.aval.shape for a, b in pairs) else None


@contextmanager
def _unless_jax_has_changed() -> Iterator[None]:
    """What is read here is not all public, and a valid program must run on a later JAX too."""
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        warnings.warn(
            f"declops.jax cannot read a shard_map of JAX {jax.__version__} ({error!r}), so a bad "
            "index in one shard may leave the others waiting at a collective",
            RuntimeWarning,
            stacklevel=1,
        )


def _as_it_is(eqn: JaxprEqn, operands: Sequence[Array]) -> list[Array]:
    out = eqn.primitive.bind(*operands, **eqn.primitive.get_bind_params(eqn.params))
    return list(out) if eqn.primitive.multiple_results else [out]


def _joined_axes(eqn: JaxprEqn) -> Iterator[Any]:
    """Those of the collectives that it is sure to run, in which its shards keep in step."""
    params = eqn.params
    if eqn.primitive.name.startswith(_COLLECTIVES) and params.get("axis_index_groups") is None:
        yield from jax.tree.leaves(params.get("axes", params.get("axis_name")))
    if eqn.primitive not in _BRANCHING:
        yield from _joined_inside(eqn)


def _joined_inside(eqn: JaxprEqn) -> Iterator[Any]:
    for jaxpr in jaxprs_in_params(eqn.params):
        for each in jaxpr.eqns:
            yield from _joined_axes(each)


def _may_diverge(eqn: JaxprEqn, has_types: bool) -> bool:
    if eqn.primitive not in _BRANCHING:
        return False
    is_loop = eqn.primitive is theirs.while_p
    choice: Any = eqn.params["cond_jaxpr"].out_avals[0] if is_loop else eqn.invars[0].aval
    axes = set(_manual_axes_at(eqn))
    if has_types:
        axes &= choice.manual_axis_type.varying
    return bool(axes.difference(_joined_inside(eqn) if is_loop else ()))


class _Carrier:
    """Traces equations again, with a verdict beside their values."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes

    def body(self, closed: Any, verdict: Array, *operands: Array) -> Outcome:
        jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *operands], strict=True))

        def read(atoms: Sequence[Any]) -> list[Any]:
            return [each.val if isinstance(each, Literal) else values[each] for each in atoms]

        for eqn in jaxpr.eqns:
            with eqn.ctx.manager:
                results, verdict = self.equation(eqn, verdict, *read(eqn.invars))
            values.update(zip(eqn.outvars, results, strict=True))
        return read(jaxpr.outvars), verdict

    def equation(self, eqn: JaxprEqn, verdict: Array, *operands: Array) -> Outcome:
        kind, params = eqn.primitive if _may_fail(eqn) else None, eqn.params
        if kind is primitive:
            *results, own = reporting.bind(*operands, **params)
            return results, jnp.where(verdict[0] != 0, verdict, varying(own, self.axes))
        if kind is theirs.cond_p:
            branches = [functools.partial(self.body, each) for each in params["branches"]]
            chosen: Outcome = jax.lax.switch(operands[0], branches, verdict, *operands[1:])
            return chosen
        if kind is theirs.while_p:
            return self._while(eqn, verdict, operands)
        if kind is theirs.scan_p:
            return self._scan(params, verdict, operands)
        if kind and (callee := _callee(eqn)):
            return self.body(callee, verdict, *operands)
        return _as_it_is(eqn, operands), verdict

    def _while(self, eqn: JaxprEqn, verdict: Array, operands: Sequence[Array]) -> Outcome:
        """It ends at an error, since what a failed call leaves might keep it going for good."""
        params, joined = eqn.params, set(_joined_inside(eqn))
        partners = tuple(axis for axis in self.axes if axis in joined)
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]

        def tested(state: Sequence[Array], verdict: Array) -> tuple[Array, Any, Array]:
            (goes_on,), verdict = self.body(
                params["cond_jaxpr"], verdict, *operands[:first], *state
            )
            status = jax.lax.pmax(verdict[0], partners) if partners else verdict[0]
            return varying(status == 0, self.axes) & goes_on, list(state), verdict

        def step(carry: Any) -> Any:
            _, state, verdict = carry
            return tested(
                *self.body(params["body_jaxpr"], verdict, *operands[first:second], *state)
            )

        start = tested(operands[second:], verdict)
        _, state, verdict = jax.lax.while_loop(lambda carry: carry[0], step, start)
        return state, verdict

    def _scan(self, params: Any, verdict: Array, operands: Sequence[Array]) -> Outcome:
        if "ft_in" in params:  # after JAX 0.10
            first, count, _ = map(len, params["ft_in"].unpack())
        else:
            first, count = params["num_consts"], params["num_carry"]

        def step(carry: Any, items: Any) -> Any:
            state, verdict = carry
            results, verdict = self.body(
                params["jaxpr"], verdict, *operands[:first], *state, *items
            )
            return (results[:count], verdict), results[count:]

        (state, verdict), stacked = jax.lax.scan(
            step,
            (list(operands[first : first + count]), verdict),
            operands[first + count :],
            **{name: params[name] for name in ("length", "reverse", "unroll")},
        )
        return [*state, *stacked], verdict


def _agreed(*operands: Array, eqn: JaxprEqn) -> list[Array]:
    axes = _manual_axes()
    with _unless_jax_has_changed():
        success = varying(jnp.zeros(*VERDICT), axes)
        return on_shards(axes, *_Carrier(axes).equation(eqn, success, *operands))
    return _as_it_is(eqn, operands)


# Stands for the equation that is its parameter, and then raises its error on all shards.
_agreeing = Primitive("declops_agreeing")
_agreeing.multiple_results = True
mlir.register_lowering(_agreeing, mlir.lower_fun(_agreed), cacheable=False)


def _with_agreement(value: Any, has_types: bool) -> Any:
    """Takes a jaxpr, or any parameter of an equation."""

    def equation(eqn: JaxprEqn) -> Any:
        if not _may_fail(eqn):
            return eqn
        if eqn.primitive is primitive or _may_diverge(eqn, has_types):
            if not _manual_axes_at(eqn):
                return eqn
            return eqn.replace(primitive=_agreeing, params={"eqn": eqn})
        inner = eqn.params.get("check_vma", has_types)
        return eqn.replace(params={k: _with_agreement(v, inner) for k, v in eqn.params.items()})

    if isinstance(value, Jaxpr):
        return value.replace(eqns=list(map(equation, value.eqns)))
    if isinstance(value, ClosedJaxpr):
        return value.replace(jaxpr=_with_agreement(value.jaxpr, has_types))
    if isinstance(value, tuple) and any(isinstance(each, Jaxpr | ClosedJaxpr) for each in value):
        items = [_with_agreement(each, has_types) for each in value]
        return getattr(value, "_make", tuple)(items)
    return value


def _wrap_lowering() -> None:
    """JAX has no public name for this primitive, nor for its rule."""
    whole = PartitionSpec()
    mapped = jax.shard_map(
        lambda: (), mesh=AbstractMesh((1,), ("a",)), in_specs=(), out_specs=whole
    )
    shard_map = jax.make_jaxpr(mapped)().eqns[0].primitive
    entry = mlir._lowerings[shard_map]

    def lower(ctx: Any, *operands: Any, jaxpr: Jaxpr, **params: Any) -> Any:
        with _unless_jax_has_changed():
            if any(map(_may_fail, jaxpr.eqns)) and not _manual_axes():  # the outermost does it all
                jaxpr = _with_agreement(jaxpr, params["check_vma"])
        return entry.rule(ctx, *operands, jaxpr=jaxpr, **params)

    mlir.register_lowering(shard_map, lower, inline=entry.inline)


with _unless_jax_has_changed():
    _wrap_lowering()
