"""The derivatives of a write by index, for each reduction.

All are built from differentiable ops, so they can be differentiated again. Whatever is not a mere
move is done in f32 for the half types, and rounded once.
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
            return self.mean_share(grad).to(grad.dtype)
        dest, src, out = self.values
        if self.reduce in ("mul", "div"):
            return link.write(widened(grad), widened(src), self.reduce).to(grad.dtype)
        return torch.where(_same(dest, out), self._tie_share(grad), 0).to(grad.dtype)

    def src_gradient(self, grad: Tensor) -> Tensor:
        link = self.link
        if self.reduce == "none":
            return torch.where(link.last_writers(), link.read(grad), 0)
        if self.reduce == "add":
            return link.read(grad)
        if self.reduce == "sub":
            return -link.read(grad)
        if self.reduce == "mean":
            share = self.mean_share(grad)
            # Rounding first reads half as much, but the read's own gradient is a sum.
            is_recorded = torch.is_grad_enabled()
            return link.read(share if is_recorded else share.to(grad.dtype)).to(grad.dtype)
        if self.reduce in ("min", "max"):
            return torch.where(self._ties(), link.read(self._tie_share(grad)), 0).to(grad.dtype)
        return (link.read(widened(grad)) * self._slopes()).to(grad.dtype)

    def tangent(self, of_dest: Tensor, of_src: Tensor) -> Tensor:
        link = self.link
        if self.reduce not in NONLINEAR:
            return link.write(of_dest, of_src, self.reduce, self.include_self)
        dest, src, out = self.values
        if self.reduce in ("min", "max"):
            own = torch.where(_same(dest, out), widened(of_dest), 0)
            items = torch.where(self._ties(), widened(of_src), 0)
            return self._tie_share(link.write(own, items, "add", self.include_self)).to(out.dtype)
        own = widened(of_dest)
        own = link.write(own, widened(src), self.reduce) if self.include_self else own
        items = widened(of_src) * self._slopes()
        return link.write(own, items, "add", self.include_self).to(out.dtype)

    def mean_share(self, grad: Tensor) -> Tensor:
        terms = self.link.counts() + int(self.include_self)
        return widened(grad) / terms.clamp(min=1)

    def _ties(self) -> Tensor:
        """For each item, whether it is the extreme of its slot."""
        _, src, out = self.values
        return _same(src, self.link.read(out))

    def _tie_share(self, grad: Tensor) -> Tensor:
        """Terms that tie for the extreme share its gradient evenly, as in PyTorch."""
        dest, _, out = self.values
        ties = self.link.write(_same(dest, out).int(), self._ties().int(), "add", self.include_self)
        return widened(grad) / ties.clamp(min=1)

    def _slopes(self) -> Tensor:
        """For each item of a product or a quotient, the derivative of its slot by it."""
        link, (dest, src, _) = self.link, self.values
        # A skipped item may hold anything, and must not turn its zero gradient into NaN.
        terms = torch.where(link.kept(), widened(src), 1)
        if self.reduce == "mul":
            return self._other_factors(widened(dest), terms)
        # The saved result will not do: it may have been rounded, and it has no tangent.
        return -link.read(link.write(widened(dest), terms, "div")) / terms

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
