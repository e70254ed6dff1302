"""torch.func refuses the kernel that register_autograd makes, and takes no other in public.

So these serve on every version.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint

_torch: Any = torch

is_transforming: Callable[[], bool] = _torch._C._are_functorch_transforms_active
# Like the derivative of a built-in operator, it records a call for one transform, and not for those
# below.
OneLevelFunction: Any = _torch.autograd.function._SingleLevelFunction


def apply_at_one_level(function: Any, *arguments: Any) -> Any:
    with _torch._functorch.utils.enable_single_level_autograd_function():
        return function.apply(*arguments)


def batched_kernel(operator: Any, rule: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel that register_vmap would register. That cannot pass on a keyword named `op`."""

    def kernel(*operands: Any, **attributes: Any) -> Any:
        return _torch._functorch.autograd_function.custom_function_call_vmap_helper(
            _torch._functorch.pyfunctorch.retrieve_current_functorch_interpreter(),
            functools.partial(rule, **attributes),
            functools.partial(operator, **attributes),
            *operands,
        )

    return kernel


def below_autograd(operator: Any, keyset: Any) -> Callable[..., Any]:
    """For a OneLevelFunction's forward, which turns off both modes of the transforms below."""
    forward_ad = _torch.autograd.forward_ad
    had_tangents = forward_ad._is_fwd_grad_enabled()

    def call(*operands: Any, **attributes: Any) -> Any:
        with (
            torch.enable_grad(),
            forward_ad._set_fwd_grad_enabled(had_tangents),
            _torch._C._AutoDispatchBelowAutograd(),
        ):
            below = keyset & _torch._C._after_autograd_keyset
            return operator.redispatch(below, *operands, **attributes)

    return call
