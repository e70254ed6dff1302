"""The ways into Dynamo and Inductor. They have no public form, so they serve on every version."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import torch
import torch.utils.checkpoint

_torch: Any = torch

_Function = TypeVar("_Function", bound=Callable[..., Any])
Compiled = Callable[..., Any]
Options = Mapping[str, Any]
_REAL_TENSORS = (torch.Tensor, torch.nn.Parameter)


def hide_from_dynamo(kernel: _Function) -> _Function:
    """Dynamo would compile a kernel that it saw called between two graphs. This costs no time."""
    frames = _torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))
    return kernel


def spare_the_dispatcher(operator: Any, kernel: Callable[..., Any]) -> None:
    """A compiled graph's calls go straight to the kernel. Boxing them takes as long as a launch."""
    dispatch, count_modes = operator._op, _torch._C._len_torch_dispatch_stack

    def call(*operands: Any, **keywords: Any) -> Any:
        is_real = operands and type(operands[0]) in _REAL_TENSORS and not count_modes()
        return (kernel if is_real else dispatch)(*operands, **keywords)

    operator._op = hide_from_dynamo(call)


def outside_dynamo(function: _Function) -> _Function:
    """As `torch.compiler.disable`, but it imports the compiler only when it is called."""
    wrapped: _Function = _torch._disable_dynamo(function)
    return wrapped


@functools.cache
def intercept_inductor(first: Callable[[Any, Any, Options], Compiled | None]) -> None:
    """From now on plain `torch.compile` asks `first` before Inductor, and compiles all anew."""
    wrapper = _torch._TorchCompileInductorWrapper
    original = wrapper.__call__

    def call(self: Any, module: Any, inputs: Any, **keywords: Any) -> Any:
        options = {**self.config, **(keywords.get("config_patches") or {})}
        # Its subclass compiles ahead of time, for a process with no Python.
        compiled = first(module, inputs, options) if type(self) is wrapper else None
        return compiled or original(self, module, inputs, **keywords)

    wrapper.__call__ = call
    _torch._dynamo.reset_code_caches()


def guard_global(module: str, name: str) -> None:
    """The frame that is being compiled serves only while that constant keeps its value."""
    from torch._dynamo import guards, source, symbolic_convert

    tracer = getattr(symbolic_convert.tls, "current_tx", None)
    if tracer is not None:
        constant = source.AttrSource(tracer.import_source(module), name)
        guards.install_guard(constant.make_guard(guards.GuardBuilder.CONSTANT_MATCH))


def may_meet_dual_tensors() -> bool:
    """Older versions give them to a compiled graph, which drops their tangents."""
    guard_global("torch.autograd.forward_ad", "_current_level")
    return bool(_torch.autograd.forward_ad._current_level >= 0)


class JointPass(NamedTuple):
    rewrite: Callable[[torch.fx.Graph], None]
    key: str  # for the caches
    # The names of the ATen ops that it is to see whole, and of those that it is to see decomposed.
    kept_whole: Sequence[str]
    taken_apart: Sequence[str]


class _Decompositions(dict[Any, Any]):
    def __init__(self, kept_whole: Sequence[str], taken_apart: Sequence[str]) -> None:
        from torch._decomp import decomposition_table
        from torch._inductor.decomposition import select_decomp_table

        self._changes = kept_whole, taken_apart
        self.update(
            each for each in select_decomp_table().items() if str(each[0]) not in kept_whole
        )
        self.update(each for each in decomposition_table.items() if str(each[0]) in taken_apart)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Inductor pickles the table for its caches' keys, and skips them if it cannot."""
        return type(self), self._changes


def compile_with_inductor(module: Any, inputs: Any, options: Options, ours: JointPass) -> Compiled:
    from torch._inductor import compile_fx, config

    hook = "joint_custom_pre_pass"
    patches = {**options, hook: _chained_pass()(options.get(hook, getattr(config, hook)), ours)}
    if hasattr(config, "use_joint_graph_passes"):  # which the mode "lite" turns off
        patches["use_joint_graph_passes"] = True
    with config.patch(fallback_random=options.get("fallback_random", config.fallback_random)):
        table = _Decompositions(ours.kept_whole, ours.taken_apart)
    with _marking_parts_of_kernels(compile_fx):
        compiled: Any = compile_fx.compile_fx(
            module, inputs, config_patches=patches, decompositions=table
        )
    result: Compiled = compiled
    return result


_PART_OF_A_KERNEL = "declops_part_of_a_kernel"


@contextmanager
def _marking_parts_of_kernels(compile_fx: Any) -> Iterator[None]:
    """flex_attention's subgraphs cannot call an operator. A pass is not told whose a graph is."""
    original = compile_fx._recursive_joint_graph_passes

    def mark_and_descend(module: Any, *arguments: Any, **keywords: Any) -> Any:
        for node in module.graph.find_nodes(op="get_attr"):
            part = getattr(module, node.target, None)
            owners = [str(user.target) for user in node.users]
            if isinstance(part, torch.fx.GraphModule) and any("flex_" in each for each in owners):
                part.meta[_PART_OF_A_KERNEL] = True
        return original(module, *arguments, **keywords)

    compile_fx._recursive_joint_graph_passes = mark_and_descend
    try:
        yield
    finally:
        compile_fx._recursive_joint_graph_passes = original


@functools.cache
def _chained_pass() -> Any:
    from torch._inductor.custom_graph_pass import CustomGraphPass

    class ChainedPass(CustomGraphPass):
        """The user's passes and then ours, as one, which is all that older versions take."""

        def __init__(self, users: Any, ours: JointPass) -> None:
            self._users = (
                list(users) if isinstance(users, list | tuple) else [users] if users else []
            )
            self._ours = ours

        def __call__(self, graph: torch.fx.Graph) -> None:
            for each in self._users:
                each(graph)
            if _PART_OF_A_KERNEL not in getattr(graph.owning_module, "meta", ()):
                self._ours.rewrite(graph)

        def uuid(self) -> Any:
            keys = [each.uuid() if hasattr(each, "uuid") else None for each in self._users]
            return None if None in keys else (*keys, self._ours.key)

    return ChainedPass


def inductor_options() -> list[str]:
    from torch import _inductor

    return _inductor.list_options()


def options_of_mode(mode: str | None) -> Options:
    """A mode that Inductor does not know is an error."""
    from torch import _inductor

    return _inductor.list_mode_options(mode) if mode else {}
