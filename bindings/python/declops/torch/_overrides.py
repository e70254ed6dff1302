"""The switch in eager mode: kernels that stand before PyTorch's own in its dispatcher."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._torch_private import hide_from_dynamo
from . import _aten, _half_types, _settings
from ._aten.calls import require
from ._library import aten_overload
from ._settings import Check, Declined, leave_to_pytorch, switched_check

_library: Any = torch.library

Run = Callable[..., Any]


def _in_place(write: Run) -> Run:
    def run(check: Check, dest: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        write(check, dest, *arguments, **keywords)
        return dest

    return run


def _functional(write: Run) -> Run:
    def run(check: Check, dest: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        made = dest.data.clone(memory_format=torch.contiguous_format)
        write(check, made, *arguments, **keywords)
        return made

    return run


def _with_out(write: Run) -> Run:
    functional = _functional(write)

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
        return out.resize_(dest.shape).copy_(functional(check, dest, *arguments, **keywords))

    return run


def _kernel(name: str, run: Run, original: Any) -> Run:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            settings = _settings.current
            check = switched_check(may_wait=settings is not None and settings.check)
            return run(check, *arguments, **keywords)
        except Declined as why:
            leave_to_pytorch(name, why)
        return original.call_boxed(keys, *arguments, **keywords)

    return hide_from_dynamo(kernel)


def _autograd_kernel(name: str, original: Any) -> Run:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        if _half_types.needs_widening(*arguments):
            return _half_types.reduce(name.partition(".")[0], arguments, keywords)
        return original.call_boxed(keys, *arguments, **keywords)

    return hide_from_dynamo(kernel)


def _dense_runs() -> dict[str, Run]:
    runs: dict[str, Run] = dict(_aten.MAKERS)
    for write in _aten.WRITES:
        runs[write.in_place] = _in_place(write.run)
        if write.out:
            runs[write.functional] = _functional(write.run)
            runs[write.out] = _with_out(write.run)
    return runs


def register() -> Any:
    """Gives the library that holds the kernels, whose end restores PyTorch's."""
    library = _library.Library("aten", "IMPL")

    def override(name: str, key: str, make: Callable[..., Run], *parts: Any) -> None:
        operator = aten_overload(name)
        kernel = make(*parts, _library.get_kernel(operator, key))
        library.impl(operator, kernel, key, with_keyset=True, allow_override=True)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for device in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
            for prefix, runs in ("", _dense_runs()), ("Sparse", _aten.SPARSE):
                for name, run in runs.items():
                    override(name, prefix + device, _kernel, f"aten.{name}", run)
            for name in _half_types.OVERLOADS:
                override(name, f"Autograd{device}", _autograd_kernel, name)
    return library
