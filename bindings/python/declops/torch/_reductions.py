"""The gradients of a write by index, for each reduction.

All are built from differentiable ops, so they can be differentiated again.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ._links import Link

# The reductions whose gradients depend on the values, and not only on the index.
NONLINEAR = ("mul", "div", "min", "max")


def widened(x: Tensor) -> Tensor:
    """Half types as f32, which holds the counts and quotients that they cannot."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _same(a: Tensor, b: Tensor) -> Tensor:
    return (a == b) | (a.isnan() & b.isnan())


@dataclass(frozen=True)
class Write:
    link: Link
    reduce: str
    include_self: bool
    # dest, src and the result, for the nonlinear reductions.
    values: tuple[Tensor, ...] = ()

    def dest_gradient(self, grad: Tensor) -> Tensor:
        link = self.link
        if self.reduce == "none" or not self.include_self:
            return torch.where(link.counts() > 0, 0, grad)
        if self.reduce in ("add", "sub"):
            return grad
        if self.reduce == "mean":
            return self.mean_share(grad)
        dest, src, out = self.values
        if self.reduce in ("mul", "div"):
            return link.write(grad, src, self.reduce)
        return torch.where(_same(dest, out), self._tie_share(grad), 0)

    def src_gradient(self, grad: Tensor) -> Tensor:
        link = self.link
        if self.reduce == "none":
            return torch.where(link.last_writers(), link.read(grad), 0)
        if self.reduce == "add":
            return link.read(grad)
        if self.reduce == "sub":
            return -link.read(grad)
        if self.reduce == "mean":
            return link.read(self.mean_share(grad))
        dest, src, out = self.values
        if self.reduce in ("min", "max"):
            return torch.where(_same(src, link.read(out)), link.read(self._tie_share(grad)), 0)
        # A skipped item may hold anything, and must not turn its zero gradient into NaN.
        terms = torch.where(link.kept(), widened(src), 1)
        if self.reduce == "div":
            return (-link.read(widened(grad) * out) / terms).to(src.dtype)
        return (link.read(grad) * self._other_factors(widened(dest), terms)).to(src.dtype)

    def mean_share(self, grad: Tensor) -> Tensor:
        terms = self.link.counts() + int(self.include_self)
        return (widened(grad) / terms.clamp(min=1)).to(grad.dtype)

    def _tie_share(self, grad: Tensor) -> Tensor:
        """Terms that tie for the extreme share its gradient evenly, as in PyTorch."""
        dest, src, out = self.values
        hits = _same(src, self.link.read(out)).int()
        ties = self.link.write(_same(dest, out).int(), hits, "add", self.include_self)
        return (widened(grad) / ties.clamp(min=1)).to(grad.dtype)

    def _other_factors(self, dest: Tensor, src: Tensor) -> Tensor:
        """For each item, the product of the other terms in its slot, with no division by zero."""

        def total(of_dest: Tensor, of_src: Tensor, reduce: str) -> Tensor:
            return self.link.read(self.link.write(of_dest, of_src, reduce, self.include_self))

        dest_zero, src_zero = dest == 0, src == 0
        nonzero, zero = torch.where(src_zero, 1, src), torch.where(src_zero, src, 0)
        others = total(torch.where(dest_zero, 1, dest), nonzero, "mul") / nonzero
        other_zeros = total(dest_zero.int(), src_zero.int(), "add") - src_zero.int()
        # A lone other zero stays in the product as itself, which second derivatives need.
        lone_zero = total(torch.where(dest_zero, dest, 0), zero, "add") - zero
        return torch.where(other_zeros > 1, 0, others * torch.where(other_zeros == 1, lone_zero, 1))
