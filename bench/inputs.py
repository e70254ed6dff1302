"""Seeded inputs, made on the device that will read them."""

import math

import torch
from torch import Tensor

K = 1024
M = K * K
CPU_SHRINK = 8


class Inputs:
    """Makes one workload's tensors."""

    def __init__(self, device: str, shrink: int) -> None:
        self.device = device
        self._shrink = shrink
        self._generator = torch.Generator(device).manual_seed(0)

    def big(self, extent: int) -> int:
        """A large leading extent, cut down to suit the device."""
        return max(extent // self._shrink, 1)

    def medium(self, extent: int) -> int:
        """An extent that suits both devices, cut down only by a shrink beyond a CPU's own."""
        return min(extent, self.big(extent * CPU_SHRINK))

    def values(self, dtype: torch.dtype, *shape: int) -> Tensor:
        """Floats in [-1, 1), integers in [0, 100) or fair coins."""
        x = torch.empty(shape, dtype=dtype, device=self.device)
        if dtype.is_floating_point:
            return x.uniform_(-1, 1, generator=self._generator)
        return x.random_(0, 2 if dtype == torch.bool else 100, generator=self._generator)

    def uniform(self, limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, shape, generator=self._generator, device=self.device)

    def permutation(self, limit: int) -> Tensor:
        return torch.randperm(limit, generator=self._generator, device=self.device)

    def distinct_per_row(self, limit: int, rows: int, count: int) -> Tensor:
        """[rows, count] ids in random order, with no repeat within a row."""
        keys = self.values(torch.float32, rows, limit)
        return keys.argsort(1) if count == limit else keys.topk(count).indices

    def zipf(self, limit: int, exponent: float, *shape: int) -> Tensor:
        """Shuffled ids, the r-th most common with a weight of r ** -exponent."""
        ranks = torch.arange(1, limit + 1, dtype=torch.float64, device=self.device)
        bounds = ranks.pow(-exponent).cumsum(0)
        draws = self.values(torch.float64, math.prod(shape)).abs() * bounds[-1]
        picked = torch.searchsorted(bounds, draws).clamp_(max=limit - 1)
        return self.permutation(limit)[picked].view(shape)
