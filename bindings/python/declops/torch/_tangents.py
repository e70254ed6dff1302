"""Each operator's forward-mode derivative.

PyTorch has no way to register one, and would give a result with no tangent, which it takes for
zero. So a kernel that looks for dual tensors stands in front of the operator's autograd kernel.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _core
from .._torch_private.graphs import formal_arguments
from .._torch_private.transforms import is_transforming
from . import _links
from ._arguments import with_own_names
from ._gradients import reverse_mode_kernel, save_in_place_of, transformed_kernel, unless_saturated
from ._library import LIBRARY, ops
from ._reductions import NONLINEAR, Write, widened
from ._segments import Segments, Softmax, winners

_torch: Any = torch
_forward_ad: Any = forward_ad
# There is only one. It is named, since a compiled graph enters it without telling forward_ad.
_LEVEL = 0

# Takes the op's name, its operands, the same with tangents in place of floats, its attributes and
# its result.
Rule = Callable[[str, Sequence[Any], Sequence[Any], Mapping[str, Any], Any], Any]


def _linear(name: str, _: Any, tangents: Sequence[Any], attributes: Any, out: Any) -> Any:
    if "fill" in attributes:
        attributes = {**attributes, "fill": 0}
    return getattr(ops, name)(*tangents, **attributes)


def _scatter_fill(name: str, _: Any, tangents: Sequence[Any], attributes: Any, out: Any) -> Any:
    return ops.scatter_fill(*tangents[:2], 0, **attributes)


def _write(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    if attributes.get("reduce") not in NONLINEAR:
        return _linear(name, operands, tangents, attributes, out)
    dest, index, src = operands
    link = _links.WRITES[name](dest.shape, index, attributes)
    write = Write(link, attributes["reduce"], attributes["include_self"], (dest, src, out))
    return write.tangent(tangents[0], tangents[2])


def _pool_rows(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    x, index, offsets = operands[:3]
    weights = operands[3] if len(operands) > 3 else None
    if attributes.get("reduce") in NONLINEAR:
        to_rows, to_bags = _links.bags(x.shape, index, offsets, attributes["index_mode"])
        write = Write(to_bags, attributes["reduce"], False, (out, to_rows.read(x), out))
        return write.tangent(torch.zeros_like(out), to_rows.read(tangents[0]))
    if weights is None:
        return _linear(name, operands, tangents, attributes, out)
    by_x, by_weights = (
        ops.pool_rows(widened(rows), index, offsets, widened(factors), **attributes)
        for rows, factors in ((tangents[0], weights), (x, tangents[3]))
    )
    return (by_x + by_weights).to(out.dtype)


def _pool_matches(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    if _padded(operands, 5)[4] is None:
        return torch.zeros_like(out)
    return ops.pool_matches(*operands[:4], tangents[4], **attributes)


def _padded(operands: Sequence[Any], count: int) -> list[Any]:
    """With None for the optional operands that were left out."""
    return [*operands, *[None] * (count - len(operands))]


def _segment_reduce(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    if attributes["reduce"] in ("add", "mean"):
        return _linear(name, operands, tangents, attributes, out)
    x, offsets, order = _padded(operands, 3)
    return Segments.of(x.shape, offsets, order, attributes).tangent(tangents[0], x, out)


def _segment_arg(name: str, operands: Any, tangents: Any, attributes: Any, out: Any) -> Any:
    return winners(operands[0].shape, out[1]).read(tangents[0]), None


def _segment_softmax(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    x, index, offsets, order = _padded(operands, 4)
    softmax = Softmax(index, offsets, order, attributes)
    return softmax.tangent(tangents[0], softmax.weights(x))


def _dot_rows(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    a, a_index, b, b_index = operands
    by_a, by_b = (
        ops.dot_rows(widened(left), a_index, widened(right), b_index, **attributes)
        for left, right in ((tangents[0], b), (a, tangents[2]))
    )
    return (by_a + by_b).to(out.dtype)


def _cast(name: str, operands: Any, tangents: Any, attributes: Any, out: Tensor) -> Any:
    if not out.is_floating_point():
        return None
    return unless_saturated(operands[0], ops.cast(*tangents, **attributes), attributes)


RULES: dict[str, Rule] = {
    **dict.fromkeys(_links.READS, _linear),
    **dict.fromkeys(_links.WRITES, _write),
    **dict.fromkeys(("concat", "copy", "split", "stack", "unstack", "where"), _linear),
    "pool_matches": _pool_matches,
    "pool_rows": _pool_rows,
    "scatter_fill": _scatter_fill,
    "segment_reduce": _segment_reduce,
    "segment_arg": _segment_arg,
    "segment_softmax": _segment_softmax,
    "dot_rows": _dot_rows,
    "cast": _cast,
}


def _is_float(operand: Any) -> bool:
    return isinstance(operand, Tensor) and (operand.is_floating_point() or operand.is_complex())


def _is_dual(operand: Any) -> bool:
    if isinstance(operand, list):
        return any(map(_is_dual, operand))
    if not (_core.may_be_dual(operand) and _is_float(operand)):
        return False
    return _forward_ad.unpack_dual(operand, level=_LEVEL)[1] is not None


def _unpacked(operand: Any) -> tuple[Any, Any]:
    if isinstance(operand, list):
        pairs = [_unpacked(item) for item in operand]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if not _is_float(operand):
        return operand, operand
    primal, tangent = _forward_ad.unpack_dual(operand, level=_LEVEL)
    save_in_place_of(primal, operand)
    return primal, primal.new_zeros(()).expand(primal.shape) if tangent is None else tangent


def _dual(out: Any, tangent: Any) -> Any:
    if isinstance(out, list | tuple):
        return type(out)(map(_dual, out, tangent))
    return out if tangent is None else _forward_ad.make_dual(out, tangent, level=_LEVEL)


def register_tangent(name: str, dispatch_key: str) -> None:
    """Call it after the operator's backward is registered."""
    operator, rule = getattr(ops, name).default, RULES[name]
    formals = formal_arguments(operator)
    defaults = {formal.name: formal.default_value for formal in formals if formal.kwarg_only}
    reverse_mode = reverse_mode_kernel(name, dispatch_key)
    transformed = transformed_kernel(name, reverse_mode)

    def forward_mode(operands: Sequence[Any], given: Mapping[str, Any]) -> Any:
        primals, tangents = _unpacked(list(operands))
        attributes = with_own_names({**defaults, **given})
        out = operator(*primals, **attributes)
        return _dual(out, rule(name, primals, tangents, attributes, out))

    def kernel(keyset: Any, *operands: Any, **attributes: Any) -> Any:
        if not any(map(_is_dual, operands)):
            record = transformed if is_transforming() else reverse_mode
            return record(keyset, *operands, **attributes)
        # Dynamo runs a function of dual tensors eagerly, but would compile these frames inside it,
        # and lose the tangents that they return.
        return _torch.compiler.disable(forward_mode)(operands, attributes)

    LIBRARY.impl(name, kernel, dispatch_key, with_keyset=True)
