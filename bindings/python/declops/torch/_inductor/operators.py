"""The operators that the pass puts in a graph. They run below autograd, and so have no gradients.

Some are declops' own. The rest stand in for ATen's, and decide at run time as eager mode does.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import declops

from ..._torch_private import IS_TESTED, hide_from_dynamo, schema_of
from .. import _aten, _settings
from .._functions import SCHEMAS
from .._library import aten_overload
from .._settings import Check, Declined, leave_to_pytorch, switched_check
from .._shapes import FAKE_KERNELS

_torch: Any = torch
_LIBRARY = _torch.library.Library("declops_inductor", "DEF")

# The views through which a write can reach an input of the graph. See `_viewed`.
VIEWS = tuple(map(aten_overload, ("select.int", "slice.Tensor", "view", "permute")))
READS = tuple(map(aten_overload, ("index_select", "gather", "embedding", "take", "index.Tensor")))


def _define(name: str, schema: str, kernel: Any, fake: Any, waits: bool = False) -> Any:
    # On an untested version nothing would wait after a replay.
    is_capturable = IS_TESTED and not waits
    tags = [_torch.Tag.flexible_layout, *([] if is_capturable else [_torch.Tag.cudagraph_unsafe])]
    _LIBRARY.define(name + schema, tags=tags)
    _LIBRARY.impl(name, hide_from_dynamo(kernel), "CompositeExplicitAutograd")
    torch.library.register_fake(f"declops_inductor::{name}", fake, lib=_LIBRARY)
    return getattr(torch.ops.declops_inductor, name).default


def _resolved(check: bool | None) -> Check:
    return switched_check(may_wait=True) if check is None and _settings.is_on else check


def _own(name: str) -> Any:
    def kernel(*operands: Any, check: bool | None = None, **attributes: Any) -> Any:
        return getattr(declops, name)(*operands, **attributes, check=_resolved(check))

    return _define(name, SCHEMAS[name], kernel, FAKE_KERNELS[name])


def _parameters(original: Any, more: str) -> str:
    """Those of an ATen op, then `more` as keywords."""
    listed = re.sub(r"\bself\b", "x", schema_of(original).partition("(")[2].rpartition(") ->")[0])
    return f"{listed}, {more}" if "*" in listed else f"{listed}, *, {more}"


def _viewed(base: Tensor, steps: Sequence[int]) -> Tensor:
    """Each step is a view's place in VIEWS, the number of its arguments, and those."""
    while steps:
        view, numbers, steps = VIEWS[steps[0]], steps[2 : 2 + steps[1]], steps[2 + steps[1] :]
        base = view(base, *numbers) if view in VIEWS[:2] else view(base, numbers)
    return base


def _name(original: Any) -> str:
    return str(original).removesuffix(".default").replace(".", "_")


def _write(write: _aten.Write, waits: bool = False) -> Any:
    original, name = aten_overload(write.in_place), f"aten.{write.functional}"

    def kernel(
        base: Tensor, *arguments: Any, view: Sequence[int], check: bool | None, **keywords: Any
    ) -> None:
        dest = _viewed(base, view)
        try:
            write.run(_resolved(check), dest, *arguments, **keywords)
            return
        except Declined as why:
            leave_to_pytorch(name, why)
        original(dest, *arguments, **keywords)

    schema = f"({_parameters(original, 'SymInt[] view, bool? check')}) -> ()"
    return _define(_name(original) + "masked" * waits, schema, kernel, lambda *_, **__: None, waits)


def _maker(original: Any, run: Callable[..., Tensor], waits: bool = False) -> Any:
    def kernel(*arguments: Any, check: bool | None, **keywords: Any) -> Any:
        try:
            return run(_resolved(check), *arguments, **keywords).contiguous()
        except Declined as why:
            leave_to_pytorch(str(original), why)
        return original(*arguments, **keywords).contiguous()

    def fake(*arguments: Any, check: bool | None, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        return result.new_empty(result.shape)

    schema = f"({_parameters(original, 'bool? check')}) -> Tensor"
    return _define(_name(original), schema, kernel, fake, waits)


def _irregular_read(*_: Any, **__: Any) -> Tensor:
    raise Declined("it reads a scalar or an empty tensor, or is a mistake", could_vary=False)


OWN = {
    name: _own(name)
    for name in (
        "dot_rows",
        "group_index",
        "pool_matches",
        "pool_rows",
        "pull_rows",
        "segment_arg",
        "segment_reduce",
        "segment_softmax",
    )
}
# By the functional op that each stands in for.
WRITES = {aten_overload(each.functional): _write(each) for each in _aten.WRITES}
# The number of a mask's true elements has to come to the host.
MASKED_WRITE = next(
    _write(each, waits=True) for each in _aten.WRITES if each.functional == "index_put"
)
MAKERS = {original: _maker(original, _irregular_read) for original in READS}
MAKERS |= {
    # segment_reduce tests its lengths on the host.
    aten_overload(name): _maker(aten_overload(name), run, waits=name == "segment_reduce")
    for name, run in _aten.MAKERS.items()
    # The size of its result depends on the data, so Inductor calls eager mode's kernel.
    if name != "bincount"
}
