"""The derivatives of the segment ops. All are built from differentiable ops, in f32 for the half
types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import _links
from ._library import ops
from ._links import Link
from ._reductions import Write, widened

Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class Segments:
    """A call of segment_reduce. Its terms are the rows of x, or those that the order names."""

    shape: Sequence[int]
    reduce: str
    to_rows: Link | None
    to_segments: Link

    @classmethod
    def of(
        cls, shape: Sequence[int], offsets: Tensor, order: Tensor | None, given: Attributes
    ) -> "Segments":
        own = torch.arange(shape[0], device=offsets.device) if order is None else order
        to_rows, to_segments = _links.bags(shape, own, offsets, given["index_mode"])
        return cls(shape, given["reduce"], None if order is None else to_rows, to_segments)

    def gradient(self, grad: Tensor, x: Tensor, out: Tensor) -> Tensor:
        """A sum and a mean need neither x nor the result."""
        if self.reduce == "logsumexp":
            weights = self._weights(x)
            shares = weights * _where_weighed(weights, self.to_segments.read(widened(grad)))
        else:
            values = (out, self._terms(x), out) if self.reduce in ("min", "max") else ()
            shares = Write(self.to_segments, self.reduce, False, values).src_gradient(widened(grad))
        return (self.to_rows.sum(shares, self.shape) if self.to_rows else shares).to(grad.dtype)

    def tangent(self, of_x: Tensor, x: Tensor, out: Tensor) -> Tensor:
        """Of a reduction that is not linear."""
        if self.reduce == "logsumexp":
            weights = self._weights(x)
            shares = weights * _where_weighed(weights, widened(self._terms(of_x)))
            return self.to_segments.sum(shares, out.shape).to(out.dtype)
        write = Write(self.to_segments, self.reduce, False, (out, self._terms(x), out))
        return write.tangent(torch.zeros_like(out), self._terms(of_x))

    def _terms(self, x: Tensor) -> Tensor:
        return self.to_rows.read(x) if self.to_rows else x

    def _weights(self, x: Tensor) -> Tensor:
        ids, size = self.to_segments.index, self.to_segments.slots[0]
        weights: Tensor = ops.segment_softmax(
            self._terms(widened(x)), ids, size=size, index_mode="skip"
        )
        return weights


def _where_weighed(weights: Tensor, values: Tensor) -> Tensor:
    """A term of no weight may meet anything, and must not turn its zero into NaN."""
    return torch.where(weights == 0, 0, values)


def winners(shape: Sequence[int], rows: Tensor) -> Link:
    """From the values of segment_arg to the elements of x that they are."""
    return _links.elements(shape, rows, {"axis": 0, "index_mode": "skip"})


@dataclass(frozen=True)
class Softmax:
    index: Tensor
    offsets: Tensor | None
    order: Tensor | None
    given: Attributes

    def weights(self, x: Tensor) -> Tensor:
        given = {**self.given, "log": False}
        found: Tensor = ops.segment_softmax(
            widened(x), self.index, self.offsets, self.order, **given
        )
        return found

    def gradient(self, grad: Tensor, weights: Tensor) -> Tensor:
        if not self.given["log"]:
            return self.tangent(grad, weights)  # The Jacobian is symmetric.
        live = torch.where(self._totals(weights) == 0, 0, widened(grad))
        return (live - weights * self._totals(live)).to(grad.dtype)

    def tangent(self, of_x: Tensor, weights: Tensor) -> Tensor:
        weighed = _where_weighed(weights, widened(of_x))
        mean = self._totals(weights * weighed)
        if self.given["log"]:
            return torch.where(self._totals(weights) == 0, 0, widened(of_x) - mean).to(of_x.dtype)
        return (weights * (weighed - mean)).to(of_x.dtype)

    def _totals(self, terms: Tensor) -> Tensor:
        """For each row, the sum over its segment; 0 if it is skipped."""
        shape = (self.given["size"], *terms.shape[1:])
        link = _links.rows(shape, self.index, self.given)
        if self.order is None:
            return link.read(link.sum(terms, shape))
        check = self.given["check"]
        return link.read(ops.segment_reduce(terms, self.offsets, self.order, check=check))


def dot_gradient(
    grad: Tensor, rows: int, index: Tensor, other: Tensor, other_index: Tensor, given: Attributes
) -> Tensor:
    """For one table of dot_rows. It pools the other, so no tensor has a row for each entry."""
    order, starts = ops.group_index(index, size=rows, **given)
    picks, weights = (ops.pull_rows(each, order, index_mode="skip") for each in (other_index, grad))
    pooled: Tensor = ops.pool_rows(other, picks, starts, weights, **given)
    return pooled
