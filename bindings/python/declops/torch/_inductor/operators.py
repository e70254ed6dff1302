"""The operators that the pass puts in a graph. They run below autograd, and so have no gradients.

Some are declops' own. The rest stand in for ATen's, and decide at run time as eager mode does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

import declops

from ..._torch_private import IS_TESTED
from ..._torch_private.compiler import hide_from_dynamo, spare_the_dispatcher
from ..._torch_private.graphs import schema_of
from .. import _aten, _settings
from .._aten.forms import Run, functional
from .._functions import SCHEMAS
from .._library import aten_overload
from .._settings import Declined, is_capturing, leave_to_pytorch, switched_check
from .._shapes import FAKE_KERNELS
from .zeros import zeros

_torch: Any = torch
_LIBRARY = _torch.library.Library("declops_inductor", "DEF")

# The views through which a write can reach an input of the graph.
VIEWS = tuple(map(aten_overload, ("select.int", "slice.Tensor", "view", "permute")))
READS = tuple(map(aten_overload, ("index_select", "gather", "embedding", "take", "index.Tensor")))

# The values of an operator's `check`: for each of the option's, and for an op of vouching.py.
CHECKS = {None: "by the graph", True: "now", False: "later"}
VOUCHED = "_vouched"


def packed(lists: Sequence[tuple[int, Sequence[Any]]]) -> list[Any]:
    """Lists of sizes, each with a label, as the one flat list that a schema can hold."""
    return [each for label, sizes in lists for each in (label, len(sizes), *sizes)]


def _unpacked(flat: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    while flat:
        end = 2 + flat[1]
        yield flat[0], flat[2:end]
        flat = flat[end:]


def _expanded(operands: Sequence[Any], broadcasts: Sequence[int]) -> Sequence[Any]:
    shapes = dict(_unpacked(broadcasts))
    return [x.expand(shapes[at]) if at in shapes else x for at, x in enumerate(operands)]


def _check_now(named: str) -> Any:
    if named == VOUCHED:
        return named
    if named == CHECKS[False]:
        return False
    # A CUDA graph cannot wait between its ops, so it waits after them.
    if named == CHECKS[True] and not is_capturing():
        return True
    return switched_check(may_wait=True) if _settings.is_on else None


def _define(name: str, parameters: str, results: str, run: Run, fake: Run, waits: bool) -> Any:
    """Adds the keywords `check` and `broadcasts`: the shapes to expand operands to, by place.

    Inductor would write out a broadcast or a constant in full, to give it to a kernel."""

    def kernel(*operands: Any, broadcasts: Sequence[int], check: str, **keywords: Any) -> Any:
        given = _expanded(operands, broadcasts) if broadcasts else operands
        return run(*given, check=_check_now(check), **keywords)

    def fake_kernel(*operands: Any, broadcasts: Sequence[int], check: str, **keywords: Any) -> Any:
        return fake(*_expanded(operands, broadcasts), **keywords)

    more = f"{'' if '*' in parameters else '*, '}SymInt[] broadcasts, str check"
    # On an untested version nothing would wait after a replay.
    tags = [] if IS_TESTED and not waits else [_torch.Tag.cudagraph_unsafe]
    _LIBRARY.define(
        f"{name}({parameters}, {more}) -> {results}", tags=[_torch.Tag.flexible_layout, *tags]
    )
    _LIBRARY.impl(name, hide_from_dynamo(kernel), "CompositeExplicitAutograd")
    torch.library.register_fake(f"declops_inductor::{name}", fake_kernel, lib=_LIBRARY)
    operator = getattr(torch.ops.declops_inductor, name).default
    spare_the_dispatcher(operator, kernel)
    return operator


def _parts(schema: str) -> tuple[str, str]:
    parameters, _, results = schema.partition("(")[2].rpartition(") -> ")
    return re.sub(r"\bself\b", "x", parameters).removesuffix(", bool? check=None"), results


def _name(original: Any) -> str:
    return str(original).removesuffix(".default").replace(".", "_")


def _own(name: str) -> Any:
    def run(*operands: Any, **keywords: Any) -> Any:
        return getattr(declops, name)(*operands, **keywords)

    return _define(name, *_parts(SCHEMAS[name]), run, FAKE_KERNELS[name], waits=False)


def _marks(index: Tensor, *, size: int, index_mode: Any, is_again: bool, check: Any) -> Any:
    return declops.pull_rows(zeros(size, index.device), index, index_mode=index_mode, check=check)


def _apart_from(memory: int, operand: Any) -> Any:
    if isinstance(operand, list):
        return [_apart_from(memory, each) for each in operand]
    is_shared = isinstance(operand, Tensor) and operand.untyped_storage().data_ptr() == memory
    return operand.clone() if is_shared else operand


def _write(write: _aten.Write, waits: bool = False) -> Any:
    """It writes to the view of its first operand that `views` lead to, by their places in VIEWS."""
    original = aten_overload(write.in_place)

    def run(dest: Tensor, *rest: Any, views: Sequence[int], check: Any, **keywords: Any) -> None:
        for place, numbers in _unpacked(views):
            dest = VIEWS[place](dest, *numbers) if place < 2 else VIEWS[place](dest, numbers)
        # Inductor takes the copy of dest away even where another operand is a view of it.
        rest = _apart_from(dest.untyped_storage().data_ptr(), list(rest))
        try:
            write.run(check, dest, *rest, **keywords)
            return
        except Declined as why:
            leave_to_pytorch(f"aten.{write.functional}", why)
        original(dest, *rest, **keywords)

    parameters, _ = _parts(schema_of(original))
    parameters += f", {'' if '*' in parameters else '*, '}SymInt[] views"
    name = _name(original) + "masked" * waits
    return _define(name, parameters, "()", run, lambda *_, **__: None, waits)


def _maker(original: Any, make: Callable[..., Tensor], waits: bool = False) -> Any:
    def run(*arguments: Any, check: Any, **keywords: Any) -> Any:
        try:
            return make(check, *arguments, **keywords).contiguous()
        except Declined as why:
            leave_to_pytorch(str(original), why)
        return original(*arguments, **keywords).contiguous()

    def fake(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        return result.new_empty(result.shape)

    return _define(_name(original), *_parts(schema_of(original)), run, fake, waits)


def _irregular_read(*_: Any, **__: Any) -> Tensor:
    raise Declined("it reads a scalar or an empty tensor, or is a mistake", could_vary=False)


OWN = {
    name: _own(name)
    for name in (
        "dot_rows",
        "group_index",
        "pool_matches",
        "pool_rows",
        "segment_arg",
        "segment_reduce",
        "segment_softmax",
    )
}
# Checks an index: a good entry gives 0, and a bad one is spoiled. `is_again` only keeps a second
# check apart from the first.
MARKS = _define(
    "marks",
    "Tensor index, *, SymInt size, str index_mode, bool is_again",
    "Tensor",
    _marks,
    lambda index, **_: index.new_empty(index.shape, dtype=torch.int8),
    waits=False,
)
# By the functional op that each stands in for.
_WRITES = {aten_overload(each.functional): each for each in _aten.WRITES}
WRITES = {original: _write(each) for original, each in _WRITES.items()}
# The number of a mask's true elements has to come to the host.
MASKED_WRITE = _write(_WRITES[aten_overload("index_put")], waits=True)
# Inductor cannot call an operator that writes to a dtype that it has no code for, as complex ones.
COPYING_WRITES = {op: _maker(op, functional(each.run), waits=True) for op, each in _WRITES.items()}
MAKERS = {original: _maker(original, _irregular_read) for original in READS} | {
    # segment_reduce tests its lengths on the host.
    aten_overload(name): _maker(aten_overload(name), run, waits=name == "segment_reduce")
    for name, run in _aten.MAKERS.items()
    # The size of its result depends on the data, so Inductor calls eager mode's kernel.
    if name != "bincount"
}
