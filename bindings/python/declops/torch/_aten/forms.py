"""ATen's three forms of a write, made from a function that writes in place."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._settings import Check
from .calls import require

Run = Callable[..., Any]


def in_place(write: Run) -> Run:
    def run(check: Check, dest: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        write(check, dest, *arguments, **keywords)
        return dest

    return run


def functional(write: Run) -> Run:
    def run(check: Check, dest: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        made = dest.data.clone(memory_format=torch.contiguous_format)
        write(check, made, *arguments, **keywords)
        return made

    return run


def with_out(write: Run) -> Run:
    anew = functional(write)

    def run(check: Check, dest: Tensor, *arguments: Any, out: Tensor, **keywords: Any) -> Tensor:
        fits = out.dtype == dest.dtype and out.device == dest.device
        require(fits and (out.shape == dest.shape or not out.numel()), "its out differs")
        if out.is_set_to(dest):
            write(check, out, *arguments, **keywords)
            return out
        inputs = [each for each in (dest, *arguments) if isinstance(each, Tensor)]
        storages = {each.untyped_storage().data_ptr() for each in inputs if each.numel()}
        require(
            out.untyped_storage().data_ptr() not in storages, "its out shares an input's memory"
        )
        return out.resize_(dest.shape).copy_(anew(check, dest, *arguments, **keywords))

    return run
