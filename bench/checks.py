"""Checks of a result, from any library, against a reference that does not use declops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from .case import Check

# How many terms of a float sum are replayed in order on the host.
REPLAYED_TERMS = 1 << 21
CHUNK_ELEMENTS = 1 << 24
INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class WrongResultError(Exception):
    pass


def bits(tensor: Tensor) -> Tensor:
    return tensor.view(INTEGERS[tensor.element_size()])


def as_tensor(result: Any, like: Tensor) -> Tensor:
    if not isinstance(result, Tensor):
        if result.dtype.name == "bfloat16":
            result = result.view("int16")
        result = from_dlpack(result)
    if result.element_size() != like.element_size() or result.numel() != like.numel():
        raise WrongResultError(f"got {result.dtype} {list(result.shape)}")
    tensor: Tensor = result.view(like.dtype).reshape(like.shape)
    return tensor


def require_same_bits(got: Tensor, expected: Tensor, what: str = "elements") -> None:
    if not torch.equal(bits(got), bits(expected)):
        wrong = (bits(got) != bits(expected)).flatten()
        raise WrongResultError(
            f"{int(wrong.count_nonzero())} of {len(wrong)} {what} differ, "
            f"first at {int(wrong.view(torch.uint8).argmax())}"
        )


def equals(expected: Tensor | Sequence[Tensor]) -> Check:
    def check(result: Any, _ordered: bool) -> None:
        pairs = (
            [(result, expected)]
            if isinstance(expected, Tensor)
            else zip(result, expected, strict=True)
        )
        for got, wanted in pairs:
            require_same_bits(as_tensor(got, wanted), wanted)

    return check


def is_near(expected: Tensor, scale: float) -> Check:
    """For a result whose last bits depend on the library. Sums of about `scale` may cancel."""

    def check(result: Any, ordered: bool) -> None:
        # A peer's long sum in f32 drifts.
        slack = 1e-5 if ordered else 1e-2
        if not torch.allclose(as_tensor(result, expected), expected, slack, slack * scale):
            raise WrongResultError("it is off by more than rounding")

    return check


def equals_loop(dest: Tensor, keys: Tensor, src: Tensor, reduce: str) -> Check:
    """Checks against `for i, key in enumerate(keys): dest[key] = reduce(dest[key], src[i])`.

    dest and src are matrices of values in [-1, 1), or of integers.
    """
    if reduce == "none":
        return _last_writer(dest, keys, src)
    if reduce == "max":
        return equals(dest.scatter_reduce(0, keys[:, None].expand_as(src), src, "amax"))
    if dest.is_floating_point():
        return _float_sum(dest, keys, src)
    return equals(dest.index_add(0, keys, src))


def _last_writer(dest: Tensor, keys: Tensor, src: Tensor) -> Check:
    positions = torch.arange(len(keys), device=keys.device)
    last = keys.new_full((len(dest),), -1).scatter_reduce_(0, keys, positions, "amax")
    expected = torch.where(last[:, None] >= 0, src[last], dest)
    contested = torch.bincount(keys, minlength=len(dest))[:, None] > 1

    def check(result: Any, ordered: bool) -> None:
        got = as_tensor(result, expected)
        require_same_bits(got if ordered else torch.where(contested, expected, got), expected)

    return check


def _float_sum(dest: Tensor, keys: Tensor, src: Tensor) -> Check:
    """Every element to within rounding, and a sample with the busiest row bit for bit."""
    wide = torch.promote_types(dest.dtype, torch.float32)
    roughly = dest.to(wide, copy=True).index_add_(0, keys, src.to(wide))
    terms = torch.bincount(keys, minlength=len(dest))[:, None] + 1
    # Terms of one sign never cancel, so each addition rounds at the scale of the total.
    drift = 0 if bool((src < 0).any()) else torch.finfo(wide).eps

    width = dest.shape[1]
    columns = sorted({0, width // 2, width - 1})
    step = max(len(keys) * len(columns) // REPLAYED_TERMS, 1) | 1
    first = int(terms.argmax()) % step
    picked = (keys % step == first).nonzero().flatten()
    sums = dest[first::step].T[columns].to(wide).cpu().contiguous()
    rows = (keys[picked] // step).cpu().numpy()
    for total, column in zip(sums.numpy(), columns, strict=True):
        np.add.at(total, rows, src[picked, column].to(wide).cpu().numpy())

    def check(result: Any, ordered: bool) -> None:
        got = as_tensor(result, dest)
        rounding = torch.finfo(dest.dtype).eps
        per_term = 8 * (torch.finfo(wide).eps if ordered else rounding)
        chunk = max(CHUNK_ELEMENTS // width, 1)
        for ours, near, count in zip(
            *(torch.split(t, chunk) for t in (got, roughly, terms)), strict=True
        ):
            relative = rounding + count.sqrt() * drift if drift else rounding
            slack = near.abs().mul_(relative).add_(count * per_term)
            if not bool(((ours - near).abs_() <= slack).all()):
                raise WrongResultError("a sum is off by more than rounding")
        if ordered:
            sample = got[first::step].T[columns].cpu()
            require_same_bits(sample, sums.to(dest.dtype), "sampled ordered sums")

    return check
