"""Inductor, with a pass that takes the indexing ops of the joint forward and backward graph."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx

import declops

from ..._torch_private import compiler
from ..._torch_private.graphs import on_real_tensors
from ..._torch_private.replays import wrap_compiled_graphs
from .. import _settings
from .._graphs import WaitOnce
from .._half_types import widen_reductions
from .zeros import keep_zero_on


@functools.cache
def _version() -> str:
    """For Inductor's caches. A checkout's pass can change while the version does not."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{declops.__version__} {digest.hexdigest()}"


def _compile(
    module: fx.GraphModule, inputs: Sequence[Any], options: Mapping[str, Any], check: bool | None
) -> Callable[..., Any]:
    # It imports the compiler, which takes seconds that users of the ops alone should not pay.
    from .passes import KEPT_WHOLE, TAKEN_APART, rewrite

    if compiler.may_meet_dual_tensors():
        return module.forward
    wrap_compiled_graphs(WaitOnce)
    widen_reductions(module)
    devices = _devices_of(module)
    served = declops.devices() if any(each.type == "cuda" for each in devices) else ["cpu"]
    with on_real_tensors():
        for device in (each for each in devices if str(each) in served):
            keep_zero_on(device)
    key = f"{_version()} {check} {served}"
    ours = compiler.JointPass(functools.partial(rewrite, check=check), key, KEPT_WHOLE, TAKEN_APART)
    # Otherwise Inductor picks among reductions by timing them, and each sums in its own order.
    return compiler.compile_with_inductor(module, inputs, {"deterministic": True, **options}, ours)


def _devices_of(module: fx.GraphModule) -> set[torch.device]:
    values = (node.meta.get("example_value") for node in module.graph.nodes)
    return {value.device for value in values if isinstance(value, torch.Tensor)}


def compile_by_switch(
    module: fx.GraphModule, inputs: Sequence[Any], options: Mapping[str, Any]
) -> Callable[..., Any] | None:
    """What plain `torch.compile` calls first. None leaves the graph to Inductor alone."""
    compiler.guard_global(_settings.__name__, "is_on")
    return _compile(module, inputs, options, None) if _settings.is_on else None


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """A `torch.compile` backend: Inductor, with the indexing ops of its graphs in declops.

    It takes Inductor's modes and options. The option "check" is given to each op as `check`.
    """
    given = {key.replace("-", "_"): value for key, value in (options or {}).items()}
    check = given.pop("check", None)
    if unknown := sorted(set(given) - set(compiler.inductor_options())):
        raise TypeError(f"the declops backend takes 'check' and Inductor's options, not {unknown}")
    return _compile(module, example_inputs, {**compiler.options_of_mode(mode), **given}, check)
