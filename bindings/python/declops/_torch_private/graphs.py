"""What a graph's nodes and operators tell only in private. These serve on every version."""

from contextlib import AbstractContextManager
from typing import Any

import torch
import torch.utils.checkpoint

_torch: Any = torch


def formal_arguments(operator: Any) -> list[Any]:
    return list(operator._schema.arguments)


def example_of(value: Any) -> Any:
    """The number that a symbol has in the call being traced. It adds no guard."""
    if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return value
    if value.node.hint is None:
        raise LookupError(f"{value} depends on data")
    return value.node.hint


def schema_of(operator: Any) -> str:
    return str(operator._schema)


def is_pure(target: Any) -> bool:
    """Whether it is one of PyTorch's operators, and two calls with equal arguments are equal."""
    return (
        isinstance(target, _torch._ops.OpOverload)
        and target.namespace in ("aten", "prims")
        and not target._schema.is_mutable
        and torch.Tag.nondeterministic_seeded not in target.tags
        and not any(word in target.name() for word in ("empty", "rand", "seed"))
    )


def in_one_kernel() -> Any:
    """Copies each of a list of tensors to its like. Inductor makes that one launch, in which it
    works the sources out."""
    return _torch.ops.aten._foreach_copy.default


def run_on_fakes(graph: torch.fx.Graph, target: Any, arguments: Any, keywords: Any) -> Any:
    from torch._dispatch.python import enable_python_dispatcher
    from torch._inductor.virtualized import V

    values = (node.meta.get("val") for node in graph.nodes)
    mode = next((each.fake_mode for each in values if hasattr(each, "fake_mode")), V.fake_mode)
    with mode, enable_python_dispatcher(), torch.no_grad():
        return target(*arguments, **keywords)


def on_real_tensors() -> AbstractContextManager[Any]:
    """For use while a graph is being traced."""
    from torch.utils._python_dispatch import _disable_current_modes

    return _disable_current_modes()


def pass_of(node: torch.fx.Node) -> str | None:
    """Which pass of a joint graph the node was made for."""
    return node.meta.get("partitioner_tag")


def is_for_backward(node: torch.fx.Node) -> bool:
    return pass_of(node) in ("is_backward", "must_be_in_backward")


def has_backward(graph: torch.fx.Graph) -> bool:
    return any(map(is_for_backward, graph.nodes))


def forbid_recomputing(node: torch.fx.Node) -> None:
    node.meta["recompute"] = torch.utils.checkpoint.CheckpointPolicy.MUST_SAVE


def may_recompute(node: torch.fx.Node) -> bool:
    return node.meta.get("recompute") != torch.utils.checkpoint.CheckpointPolicy.MUST_SAVE


def keep_out_of_forward(node: torch.fx.Node) -> None:
    if pass_of(node) == "is_backward":
        node.meta["partitioner_tag"] = "must_be_in_backward"


def is_beyond_inductor(node: torch.fx.Node) -> bool:
    """Whether it has no code for the node's tensors, and so calls eager mode's kernel."""
    from torch._inductor.lowering import fallback_node_due_to_unsupported_type

    return bool(fallback_node_due_to_unsupported_type(node))


def auto_functionalized() -> Any:
    """Calls an operator on copies of what it writes to. Inductor removes those that it can."""
    from torch._higher_order_ops.auto_functionalize import auto_functionalized

    return auto_functionalized
