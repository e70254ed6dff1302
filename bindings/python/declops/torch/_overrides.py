"""The switch in eager mode: kernels that stand before PyTorch's own in its dispatcher."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from .._torch_private.compiler import hide_from_dynamo
from . import _aten, _half_types, _settings
from ._aten import forms
from ._aten.forms import Run
from ._library import aten_overload
from ._settings import Declined, leave_to_pytorch, switched_check

_library: Any = torch.library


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
        runs[write.in_place] = forms.in_place(write.run)
        if write.out:
            runs[write.functional] = forms.functional(write.run)
            runs[write.out] = forms.with_out(write.run)
    return runs


def register() -> Any:
    """Gives the library that holds the kernels, whose end restores PyTorch's."""
    library = _library.Library("aten", "IMPL")

    def override(name: str, key: str, make: Callable[..., Run], *parts: Any) -> None:
        operator = aten_overload(name)
        original = _library.get_kernel(operator, "AutogradCPU" if key == "Autograd" else key)
        library.impl(operator, make(*parts, original), key, with_keyset=True, allow_override=True)

    # Each key is one that PyTorch's own kernel has. Its tracer remembers the key that it found a
    # kernel under, and with that of ours gone would record no gradient.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for device in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
            for prefix, runs in ("", _dense_runs()), ("Sparse", _aten.SPARSE):
                for name, run in runs.items():
                    override(name, prefix + device, _kernel, f"aten.{name}", run)
        for name in _half_types.OVERLOADS:
            override(name, "Autograd", _autograd_kernel, name)
    return library
