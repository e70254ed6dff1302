"""Records an operator's backward under torch.func's grad and vjp, one transform at a time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._torch_private.graphs import formal_arguments
from .._torch_private.transforms import OneLevelFunction, apply_at_one_level, below_autograd


def recording_kernel(
    operator: Any,
    plain: Callable[..., Any],
    backward: Callable[..., Any],
    setup: Callable[..., None],
) -> Callable[..., Any]:
    """`plain` is the kernel that register_autograd made of `backward` and `setup`."""
    formals = formal_arguments(operator)
    positional = [formal.default_value for formal in formals if not formal.kwarg_only]
    defaults = {formal.name: formal.default_value for formal in formals if formal.kwarg_only}
    takes_list = isinstance(formals[0].type, torch.ListType)

    class Recorded(OneLevelFunction):  # type: ignore[misc]
        """A function sees only tensors that are in no list."""

        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            *flat, (call, attributes) = arguments
            operands = [flat] if takes_list else flat
            out = call(*operands, **attributes)
            setup(ctx, operands, out, attributes)
            ctx.gives_list = isinstance(out, list)
            return tuple(out) if ctx.gives_list else out

        @staticmethod
        def backward(ctx: Any, *grads: Tensor) -> Any:
            found = backward(ctx, list(grads)) if ctx.gives_list else backward(ctx, *grads)
            return *([found] if isinstance(found, Tensor) else found), None

    def kernel(keyset: Any, *operands: Any, **attributes: Any) -> Any:
        # The dispatcher leaves out the arguments that have their defaults.
        flat = operands[0] if takes_list else [*operands, *positional[len(operands) :]]
        if not (torch.is_grad_enabled() and any(getattr(t, "requires_grad", False) for t in flat)):
            return plain(keyset, *operands, **attributes)
        call = below_autograd(operator, keyset), {**defaults, **attributes}
        return apply_at_one_level(Recorded, *flat, call)

    return kernel
