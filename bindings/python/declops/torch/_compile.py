"""The `declops` backend: swaps the indexing nodes of the forward and backward graphs."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx

import declops

from .._tensors import DTYPES
from .._torch_private import compile_with_autograd, formal_arguments, inductor_options
from . import _replacements as replace
from ._graphs import WaitOnce
from ._half_types import widen_reductions

_log = logging.getLogger("declops.torch")

_MAX_RANK = 32
_FLOATS = {torch.float16, torch.bfloat16, torch.float32, torch.float64}
_REAL = _FLOATS | {torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_MOVABLE = {getattr(torch, name) for name in DTYPES}

# ATen's overloads, by name: (the replacement, the reduction that the name implies).
_RULES: dict[str, tuple[Callable[..., Tensor], str | None]] = {
    "aten.gather.default": (replace.gather, None),
    "aten.index_select.default": (replace.index_select, None),
    "aten.take.default": (replace.take, None),
    "aten.put.default": (replace.put, None),
    "aten.embedding.default": (replace.embedding, None),
    "aten.embedding_dense_backward.default": (replace.embedding_backward, "add"),
    "aten.scatter.src": (replace.scatter, None),
    "aten.scatter.value": (replace.scatter, None),
    "aten.scatter.reduce": (replace.scatter, None),
    "aten.scatter.value_reduce": (replace.scatter, None),
    "aten.scatter_reduce.two": (replace.scatter, None),
    "aten.scatter_add.default": (replace.scatter_add, "add"),
    "aten.index_add.default": (replace.index_add, "add"),
    "aten.index_copy.default": (replace.index_reduce, None),
    "aten.index_reduce.default": (replace.index_reduce, None),
    "aten.index_fill.int_Scalar": (replace.index_fill, None),
    "aten.index_fill.int_Tensor": (replace.index_fill, None),
    "aten.index.Tensor": (replace.index, None),
    "aten._unsafe_index.Tensor": (replace.index, None),
    "aten.index_put.default": (replace.index_put, None),
    "aten._unsafe_index_put.default": (replace.index_put, None),
    "aten._index_put_impl.default": (replace.index_put, None),
}


def _arguments(node: fx.Node) -> dict[str, Any]:
    """Every argument by name, in the schema's order, with the defaults filled in."""
    return {
        formal.name: node.args[position]
        if position < len(node.args)
        else node.kwargs.get(formal.name, formal.default_value)
        for position, formal in enumerate(formal_arguments(node.target))
    }


def _is_empty(fake: Tensor) -> bool:
    # The compiler treats an extent of 0 as a constant, so a symbolic one need not be asked.
    return any(type(extent) is int and extent == 0 for extent in fake.shape)


def _obstacle(given: Mapping[str, Any], result: Tensor, implied: str | None) -> str | None:
    """Why declops cannot stand in for a call with these (fake) arguments, if it cannot."""
    indices = given.get("index", given.get("indices"))
    indices = [indices] if isinstance(indices, Tensor) else indices or ()
    indices = [index for index in indices if index is not None]
    data = [
        value
        for name, value in given.items()
        if isinstance(value, Tensor) and name not in ("index", "indices")
    ]
    tensors = [*data, *indices, result]
    reduce = "add" if given.get("accumulate") else implied or given.get("reduce")
    if not indices or any(index.dtype not in (torch.int32, torch.int64) for index in indices):
        return "it is not indexed by integers"
    if any(t.device != result.device or t.layout != torch.strided for t in tensors):
        return "its tensors are sparse or on different devices"
    if result.device.type != "cpu" and str(result.device) not in declops.devices():
        warnings.warn(f"declops cannot run on {result.device}; PyTorch will", stacklevel=1)
        return f"declops cannot run on {result.device}"
    dtypes = _MOVABLE if reduce is None else _FLOATS if reduce == "mean" else _REAL
    if result.dtype not in dtypes or any(t.dtype != result.dtype for t in data):
        return f"declops has no such op on {', '.join(str(t.dtype) for t in data)}"
    if reduce is not None and reduce not in replace.REDUCTIONS:
        return f"declops has no reduction {reduce!r}"
    # PyTorch waives its rules on ranks and extents for scalars and for empty tensors.
    if data[0].ndim == 0 or any(map(_is_empty, tensors)):
        return "it indexes a scalar or an empty tensor"
    if "dim" in given and "value" not in given and any(t.ndim != result.ndim for t in data):
        return "its ranks differ"
    if any(t.ndim >= _MAX_RANK for t in tensors):
        return "its rank is too high"
    return None


def _swap(node: fx.Node, check: bool | None) -> None:
    name = str(node.target)
    if node.op != "call_function" or name not in _RULES:
        return
    replacement, implied = _RULES[name]
    arguments, result = _arguments(node), node.meta["val"]
    fakes: Any = fx.node.map_arg(arguments, lambda source: source.meta.get("val"))
    if obstacle := _obstacle(fakes, result, implied):
        _log.info("%s stays with PyTorch: %s", name, obstacle)
        return
    graph = node.graph
    with graph.inserting_before(node):
        swapped = graph.call_function(replacement, tuple(arguments.values()), {"check": check})
        # Later nodes may take views that only PyTorch's layout allows.
        swapped = graph.call_function(replace.in_layout, (swapped, result.dim_order()))
    swapped.meta = node.meta
    node.replace_all_uses_with(swapped)
    graph.erase_node(node)
    _log.info("%s runs in declops", name)


def _rewrite(module: fx.GraphModule, *, check: bool | None) -> None:
    _change_nodes(module, partial(_swap, check=check))


def _change_nodes(module: fx.GraphModule, change: Callable[[fx.Node], None]) -> None:
    # The bodies of torch.cond and its kin are graphs of their own.
    for part in module.modules():
        if isinstance(part, fx.GraphModule):
            for node in list(part.graph.nodes):
                change(node)
            part.recompile()


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """A `torch.compile` backend that runs the indexing ops, forward and backward, in declops.

    Every other op runs as in eager mode, so Inductor's modes and options are accepted and change
    nothing. The option "check" is given to each op as `check`.
    """
    options = options or {}
    known = {"check", *inductor_options(mode)} if mode or options else set()
    if unknown := sorted(key for key in options if key.replace("-", "_") not in known):
        raise TypeError(f"the declops backend takes 'check' and Inductor's options, not {unknown}")
    _change_nodes(module, widen_reductions)
    rewrite = partial(_rewrite, check=options.get("check"))
    return compile_with_autograd(module, example_inputs, rewrite, WaitOnce)
