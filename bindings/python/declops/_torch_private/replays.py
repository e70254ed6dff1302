"""A hook around each run of a compiled graph."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint

from . import IS_TESTED

_torch: Any = torch


Boxed = Callable[[list[Any]], Any]  # a compiled graph, which takes its inputs out of their list
Around = Callable[[Boxed, list[Any]], Any]  # is given a graph and its inputs, and runs it


def _wrapped(graph: Boxed, around: Around) -> Boxed:
    wrapped: Any = functools.partial(around, graph)
    wrapped._boxed_call = True
    result: Boxed = wrapped
    return result


def _wrap_inductor(make_around: Callable[[], Around]) -> None:
    from torch._inductor.output_code import CompiledFxGraph

    # Kept beside the graphs, which Inductor pickles for its caches.
    arounds: dict[int, Around | None] = {}
    original = CompiledFxGraph.__call__

    def call(graph: CompiledFxGraph, inputs: list[Any]) -> Any:
        if id(graph) not in arounds:
            arounds[id(graph)] = make_around() if "declops" in graph.source_code else None
            weakref.finalize(graph, arounds.pop, id(graph), None)
        around = arounds[id(graph)]
        if around is None:
            return original(graph, inputs)
        return around(functools.partial(original, graph), inputs)

    CompiledFxGraph.__call__ = call  # type: ignore[method-assign, assignment]


def _wrap_cudagraphs_backend(make_around: Callable[[], Around]) -> None:
    from torch._dynamo.backends import cudagraphs

    backend: Any = cudagraphs
    original = backend.aot_autograd

    def compile_graph(compiler: Any, module: Any, inputs: Any) -> Any:
        graph = compiler(module, inputs)
        if "declops" not in module.code or not getattr(graph, "_boxed_call", False):
            return graph
        return _wrapped(graph, make_around())

    def with_wrapped_compilers(**options: Any) -> Any:
        for name in ("fw_compiler", "bw_compiler", "inference_compiler"):
            options[name] = functools.partial(compile_graph, options[name])
        return original(**options)

    backend.aot_autograd = with_wrapped_compilers


@functools.cache
def wrap_compiled_graphs(make_around: Callable[[], Around]) -> None:
    """From now on, PyTorch's own compilers run each graph that holds one of our operators, and
    each replay of it, through an `Around` of its own."""
    if IS_TESTED:
        _wrap_inductor(make_around)
        _wrap_cudagraphs_backend(make_around)
