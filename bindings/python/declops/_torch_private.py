"""All of the package's use of PyTorch's private names.

They may change their meaning with any release, so they are used only on the versions that were
tested. On another, each function here gives nothing, and its callers go a slower, public way.
"""

import ctypes
import functools
import struct
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, TypeVar

import torch
import torch.utils.checkpoint

from ._tensors import DTYPES

# Add one once tests/torch/test_private.py and tests/test_frameworks.py pass on it.
TESTED_VERSIONS = ("2.10", "2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
IS_TESTED = ".".join(torch.__version__.split(".")[:2]) in TESTED_VERSIONS

_torch: Any = torch

# ---- A call as cheap as PyTorch's own ------------------------------------------------------------

# Reading a tensor through DLPack's exchange API takes much longer than through these, and
# still does not do what the C++ functions do. Asking Python is slower again.
_READERS = (
    # PyTorch's stable C interface. Each takes the address of an at::Tensor.
    "aoti_torch_get_layout",
    "aoti_torch_get_dtype",
    "aoti_torch_get_device_type",
    "aoti_torch_get_device_index",
    "aoti_torch_get_dim",
    "aoti_torch_get_sizes",
    "aoti_torch_get_strides",
    "aoti_torch_get_storage_offset",
    "torch_get_const_data_ptr",
    "torch_get_mutable_data_ptr",
    # C++ functions that do not throw. A change of signature would change the symbol.
    "_ZN2at6native6is_negERKNS_6TensorE",  # at::native::is_neg(const Tensor &)
    "_ZN2at6native7is_conjERKNS_6TensorE",  # at::native::is_conj(const Tensor &)
    "_ZNK3c1010TensorImpl13requires_gradEv",  # c10::TensorImpl::requires_grad() const
    "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE",  # gives a const TensorBase &
    "_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE",
    "_ZN5torch8autograd4impl15version_counterERKN2at6TensorE",  # gives a const VariableVersion &
    "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",  # throws only if that is null
)
# Follows those, and is null where a version lacks it.
_HAS_DUAL_LEVEL = "_ZN5torch8autograd14ForwardADLevel13has_any_levelEv"
# A thread that is being traced includes one of these dispatch keys.
_TRACING_KEYS = ("Python", "PreDispatch", "Tracer")
_MAX_TORCH_DTYPES = 64


class Shortcuts(NamedTuple):
    """torch.c reads the fields by position."""

    readers: bytes  # the addresses of _READERS, or nothing
    dtypes: bytes  # our dtype for each of PyTorch's numbers
    tracing_keys: bytes
    probe: object  # a tensor with no tangent
    # Inductor's allocators, or None. They take a quarter of the time of torch.empty.
    empty_on_cpu: object
    empty_on_cuda: object
    current_cuda_device: object


def _readers(library: ctypes.CDLL, probe: torch.Tensor) -> bytes:
    # torch.c takes the at::Tensor, which is one pointer, to follow the Python object's header.
    pointer = ctypes.c_void_p.from_address(id(probe) + object.__basicsize__).value
    if pointer != probe._cdata or not all(hasattr(library, name) for name in _READERS):
        return b""
    functions = [*(library[name] for name in _READERS), getattr(library, _HAS_DUAL_LEVEL, None)]
    return b"".join(bytes(ctypes.cast(each or 0, ctypes.c_void_p)) for each in functions)


def _dtypes(library: ctypes.CDLL) -> bytes:
    codes = {library[f"aoti_torch_dtype_{name}"](): code for name, code in DTYPES.items()}
    return b"".join(struct.pack("I", codes.get(i, 0)) for i in range(_MAX_TORCH_DTYPES))


def shortcuts() -> Shortcuts:
    if not IS_TESTED:
        return Shortcuts(b"", b"", b"", None, None, None, None)
    library = ctypes.CDLL(torch._C.__file__)  # which also finds the symbols of what it links to
    allocators = _torch._C._dynamo.guards
    current_device = getattr(torch._C, "_cuda_getDevice", None)  # absent from a CPU build
    with _torch._C._DisableTorchDispatch():  # so that it is real under any mode
        probe = torch.Tensor()
    return Shortcuts(
        _readers(library, probe),
        _dtypes(library),
        b"".join(struct.pack("H", int(_torch._C._dispatch_key_parse(k))) for k in _TRACING_KEYS),
        probe,
        allocators._empty_strided_cpu,
        current_device and allocators._empty_strided_cuda,
        current_device,
    )


def autograd_kernel(
    operator: Any, backward: Callable[..., Any], setup: Callable[..., None]
) -> Callable[..., Any] | None:
    """The kernel that register_autograd would register, to be called with no dispatcher between."""
    if not IS_TESTED:
        return None
    autograd = _torch._library.autograd
    kernel: Callable[..., Any] = autograd.make_autograd_impl(
        operator, autograd.Info(backward, setup)
    )
    return kernel


class ProfilerFlag(NamedTuple):
    """profiler.c reads the fields by position."""

    globals: dict[str, Any]
    name: str  # of the global that is true while the profiler runs
    start_range: Callable[[str], Any]  # gives a context manager that has been entered


def _start_range(name: str) -> Any:
    return _torch.profiler.record_function(name).__enter__()


def profiler_flag() -> ProfilerFlag | None:
    flag = ProfilerFlag(vars(torch.autograd.profiler), "_is_profiler_enabled", _start_range)
    return flag if IS_TESTED else None


# ---- State that follows a backward pass to autograd's threads ------------------------------------

_SLOT = "declops"


def lend_to_autograd(value: object) -> None:
    """Gives a value, or None, to the backward passes that this thread starts."""
    if not IS_TESTED:
        return
    if value is None and hasattr(torch._C, "_remove_obj_from_tls"):
        _torch._C._remove_obj_from_tls(_SLOT)
        return
    box = [value]
    references = sys.getrefcount(box)
    torch._C._stash_obj_in_tls(_SLOT, box)
    # Older versions will release a reference that they never took.
    if sys.getrefcount(box) == references:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(box))


def lent_to_autograd() -> Any:
    """In a backward pass, the value of the thread that started it; None elsewhere."""
    in_backward = IS_TESTED and torch._C._current_graph_task_id() != -1
    is_lent = in_backward and _torch._C._is_key_in_tls(_SLOT)
    return torch._C._get_obj_in_tls(_SLOT)[0] if is_lent else None


# ---- torch.func ----------------------------------------------------------------------------------

# It refuses the kernel that register_autograd makes, and takes no other in public. So these serve
# on every version.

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


# ---- The compiler --------------------------------------------------------------------------------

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


# ---- The switch and the pass ---------------------------------------------------------------------
# These have no public form, so they serve on every version.

_Function = TypeVar("_Function", bound=Callable[..., Any])
Compiled = Callable[..., Any]
Options = Mapping[str, Any]
_REAL_TENSORS = (torch.Tensor, torch.nn.Parameter)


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


def sparse_parts(sparse: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The coordinates and the values, duplicates included."""
    return sparse._indices(), sparse._values()


def destroy_library(library: Any) -> None:
    library._destroy()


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


def in_one_kernel() -> Any:
    """Copies each of a list of tensors to its like. Inductor makes that one launch, in which it
    works the sources out."""
    return _torch.ops.aten._foreach_copy.default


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


def inductor_options() -> list[str]:
    from torch import _inductor

    return _inductor.list_options()


def options_of_mode(mode: str | None) -> Options:
    """A mode that Inductor does not know is an error."""
    from torch import _inductor

    return _inductor.list_mode_options(mode) if mode else {}
