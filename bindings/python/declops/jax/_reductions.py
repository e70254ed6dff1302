"""The tangent of a write by index, for the reductions that are not linear.

Each is built from linear ops on the tangents, so JAX can transpose it and differentiate it again.
The half types are worked in f32, and rounded once.
"""

import jax.numpy as jnp
from jax import Array

from ._links import Link, counting_dtype, widened


def _same(a: Array, b: Array) -> Array:
    return (a == b) | (jnp.isnan(a) & jnp.isnan(b))


def of_extreme(
    link: Link, include_self: bool, values: tuple[Array, ...], of_dest: Array, of_src: Array
) -> Array:
    """Terms that tie for the extreme share it evenly, as in jax.numpy."""
    dest, src, out = values
    dest_ties, src_ties = _same(dest, out), _same(src, link.read(out))
    count = counting_dtype(link.index.size + 1)
    ties = link.write(dest_ties.astype(count), src_ties.astype(count), "add", include_self)
    own = jnp.where(dest_ties, widened(of_dest), 0)
    total = link.write(own, jnp.where(src_ties, widened(of_src), 0), "add", include_self)
    return (total / jnp.maximum(ties, 1).astype(total.dtype)).astype(out.dtype)


def _other_factors(link: Link, include_self: bool, dest: Array, src: Array) -> Array:
    """For each item, the product of the other terms in its slot, with no division by zero."""

    def total(of_dest: Array, of_src: Array, reduce: str) -> Array:
        return link.read(link.write(of_dest, of_src, reduce, include_self))

    dest_zero, src_zero = dest == 0, src == 0
    nonzero, zero = jnp.where(src_zero, 1, src), jnp.where(src_zero, src, 0)
    others = total(jnp.where(dest_zero, 1, dest), nonzero, "mul") / nonzero
    own_zeros = src_zero.astype(counting_dtype(link.index.size + 1))
    other_zeros = total(dest_zero.astype(own_zeros.dtype), own_zeros, "add") - own_zeros
    # A lone other zero stays in the product as itself, which second derivatives need.
    lone_zero = total(jnp.where(dest_zero, dest, 0), zero, "add") - zero
    return jnp.where(other_zeros > 1, 0, others * jnp.where(other_zeros == 1, lone_zero, 1))


def of_product(
    link: Link,
    reduce: str,
    include_self: bool,
    values: tuple[Array, ...],
    of_dest: Array,
    of_src: Array,
) -> Array:
    """For mul and div."""
    dest, src, out = values
    dest = widened(dest)
    # A skipped item may hold anything, and must not turn its zero gradient into NaN.
    terms = jnp.where(link.kept(), widened(src), 1)
    if reduce == "mul":
        slopes = _other_factors(link, include_self, dest, terms)
    else:
        slopes = -link.read(link.write(dest, terms, "div")) / terms
    own = widened(of_dest)
    if include_self:
        own *= link.write(jnp.ones_like(dest), terms, reduce)
    return link.write(own, widened(of_src) * slopes, "add", include_self).astype(out.dtype)
