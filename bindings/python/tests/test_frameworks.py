"""What is particular to each framework's arrays."""

import gc
import sys
import types
import warnings

import ml_dtypes
import numpy as np
import pytest

import declops
from array_kinds import Producer, assert_same, only_kinds, run_python


def make_fx(**options):
    def trace(torch, function, x):
        from torch.fx.experimental.proxy_tensor import make_fx

        return make_fx(function, **options)(x)

    return trace


def jit_trace(torch, function, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")
    return torch.jit.trace(function, x)


def export(torch, function, x):
    module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: function(x)})
    return torch.export.export(module(), (x,), strict=False)


TRACERS = {
    "make_fx": make_fx(),
    "make_fx before dispatch": make_fx(pre_dispatch=True),
    "make_fx of fake tensors": make_fx(tracing_mode="fake"),
    "jit.trace": jit_trace,
    "symbolic_trace": lambda torch, function, _: torch.fx.symbolic_trace(function),
    "export": export,
    "functionalize": lambda torch, function, x: torch.func.functionalize(function)(x),
    "vmap": lambda torch, function, x: torch.func.vmap(function)(x[None]),
    "jvp": lambda torch, function, x: torch.func.jvp(function, (x,), (x,)),
}


def test_importing_needs_no_framework_but_numpy():
    script = """
import sys, declops, numpy
assert declops.pull_rows(numpy.arange(3), [2]).tolist() == [2]
print(sorted({"torch", "jax", "cupy", "ml_dtypes", "onnxruntime"} & set(sys.modules)))
"""
    assert run_python(script).stdout.strip() == "[]"


@only_kinds("numpy", "torch", "cupy", "dlpack")
def test_an_input_is_not_copied(kind):
    # A copy of it would take 4 TB.
    huge = kind.put(np.broadcast_to(np.array([[1, 2, 3, 4]], np.float32), (2**38, 4)))
    assert kind.list(declops.pull_rows(huge, [2**38 - 1])) == [[1, 2, 3, 4]]


@only_kinds("numpy", "torch")
def test_a_common_call_runs_no_python_code(kind):
    # If this fails with a new PyTorch, try it as one of TESTED_VERSIONS in _torch_private.
    x, index, mask, frames = kind.array([1, 2]), kind.index([1, 0]), kind.array([1, 0], bool), []
    for recorder in (None, lambda frame, event, _: event == "call" and frames.append(frame)):
        sys.setprofile(recorder)
        declops.scatter(x, index, declops.gather(x, index, axis=0), reduce="add", out=x)
        if kind.device == "cpu":
            declops.where(mask, 0, declops.where(mask, x, 0.5))
        sys.setprofile(None)
    assert frames == []


def test_a_result_outlives_its_inputs(kind):
    result = declops.copy(kind.array([1, 2, 3]))
    gc.collect()
    others = [declops.copy(kind.array([0, 0, 0])) for _ in range(4)]
    assert [kind.list(each) for each in (result, others[-1])] == [[1, 2, 3], [0, 0, 0]]


def test_the_first_input_decides_the_kind():
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    x, cpu = np.float32([1, 2]), sys.modules["jax"].devices("cpu")[0]
    parts = [x, torch.tensor(x), jnp.asarray(x, device=cpu)]
    for first in parts:
        stacked = declops.stack([first, *parts, Producer(x)])
        assert type(stacked) is type(first)
        assert stacked.tolist() == [[1, 2]] * 5


class TestNumPy:
    def test_a_result_is_an_ordinary_array(self):
        flags = declops.copy(np.zeros((2, 3), order="F")).flags
        assert (flags.owndata, flags.writeable, flags.c_contiguous) == (True, True, True)

    def test_a_read_only_input_is_read(self):
        assert declops.copy(np.frombuffer(b"ab", np.uint8)).tolist() == [97, 98]

    def test_a_subclass_is_read_and_written(self, tmp_path):
        mapped = np.memmap(tmp_path / "table", np.int32, "w+", shape=2)
        assert declops.scatter_fill(mapped, [1], 7, out=mapped) is mapped
        assert (tmp_path / "table").read_bytes() == np.int32([0, 7]).tobytes()

    @pytest.mark.parametrize("name", ["float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e4m3", "int4"])
    def test_a_dtype_is_not_mistaken_for_its_neighbour(self, name):
        for known in (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2):
            declops.copy(np.zeros(1, known))
        with pytest.raises(TypeError, match=name):
            declops.copy(np.zeros(1, getattr(ml_dtypes, name)))

    def test_a_scalar_that_offers_dlpack_is_still_a_number(self):
        class Exporting(np.float64):  # as the scalars of newer NumPys are
            def __dlpack__(self, **options):
                return np.array(float(self)).__dlpack__(**options)

            def __dlpack_device__(self):
                return (1, 0)

        x, two = np.float32([1, 3]), Exporting(2)
        assert declops.scalar_bool(x, two, op="gt").tolist() == [False, True]
        assert_same(declops.where(x > 2, x, two), np.float32([2, 3]))

    def test_a_file_is_mapped_at_any_offset(self, tmp_path):
        (tmp_path / "ids").write_bytes(b"head" + np.int64([2, 0, 2]).tobytes())
        ids = np.memmap(tmp_path / "ids", "i8", offset=4)
        assert declops.pull_rows(np.float32([5, 6, 7]), ids).tolist() == [7, 5, 7]
        assert declops.scatter_add(ids, ids, ids.copy()).tolist() == [2, 0, 6]

    @pytest.mark.parametrize("known", [False, True])
    def test_the_fields_of_packed_records_are_read_and_written(self, known):
        if not known:  # the extension leaves an array of a new dtype to the adapter
            declops._frameworks.NUMPY.codes.clear()
        new_f8 = np.dtype("f8", metadata={"known": known})
        records = np.zeros(4, [("flag", "u1"), ("value", new_f8), ("id", "i4")])
        records["flag"], records["value"], records["id"] = 9, [1, 2, 3, 4], [3, 3, 0, 1]
        values, ids = records["value"], records["id"]
        assert declops.pull_rows(values[::-1], ids).tolist() == [1, 1, 4, 3]
        declops.push_rows(values, ids, values.copy(), reduce="add", out=values)
        assert records.tolist() == [(9, 4, 3), (9, 6, 3), (9, 3, 0), (9, 7, 1)]

    def test_a_packed_table_is_not_copied(self):
        row = np.array([(0, (1.5, 2.5))], [("flag", "u1"), ("row", "f8", 2)])["row"]
        # A copy of it would take 4 TB.
        assert declops.pull_rows(np.broadcast_to(row, (2**38, 2)), [7]).tolist() == [[1.5, 2.5]]

    def test_a_stride_that_is_never_taken_may_be_anything(self):
        assert declops.copy(np.array([(1.5, 0)], "f4,u1")["f0"]).tolist() == [1.5]


@only_kinds("torch")
class TestTorch:
    def test_a_result_is_an_ordinary_tensor(self, kind):
        result = declops.copy(kind.array([1, 2]))
        assert result.resize_(100)[:2].tolist() == [1, 2]

    def test_a_result_ignores_the_default_device(self, kind):
        x = kind.array([1, 2])
        with kind.torch.device("meta"):
            assert declops.where(x > 1, x, 0).device == x.device

    def test_a_gradient_is_never_dropped(self, kind):
        plain, tracked = kind.array([1, 2]), kind.array([1, 2]).requires_grad_()
        with pytest.raises(RuntimeError, match="x requires grad"):
            declops.gather(tracked, [0])
        with pytest.raises(RuntimeError, match="tensors requires grad"):
            declops.stack([plain, tracked * 2])
        with pytest.raises(RuntimeError, match="out requires grad"):
            declops.copy(plain, out=tracked)
        with pytest.raises(RuntimeError, match="scalar requires grad"):
            declops.scalar_bool(plain, tracked[0], op="eq")
        with pytest.raises(TypeError, match="value"):
            declops.scatter_fill(plain, [0], tracked[0])

    @pytest.mark.filterwarnings("ignore:.*torch.jit")
    def test_nor_is_a_forward_mode_gradient(self, kind):
        forward_ad, x = kind.torch.autograd.forward_ad, kind.array([1, 2])
        with forward_ad.dual_level():
            assert declops.copy(x).tolist() == [1, 2]
            with pytest.raises(RuntimeError, match="forward-mode"):
                declops.stack([x, forward_ad.make_dual(x, x)])

    def test_nor_one_of_torch_func(self, kind):
        for transform in (kind.torch.func.grad, kind.torch.func.vmap):
            with pytest.raises(RuntimeError, match=r"requires grad|storage"):
                transform(lambda x: declops.copy(x).sum())(kind.array([1, 2]))

    def test_a_parameter_is_updated_under_no_grad(self, kind):
        weights = kind.torch.nn.Parameter(kind.array([1, 2]))
        with kind.torch.no_grad():
            declops.push_rows(weights, [1], kind.array([5]), reduce="add", out=weights)
        assert weights.tolist() == [1, 7]

    def test_autograd_notices_a_write(self, kind):
        saved = kind.array([1, 2])
        loss = (kind.array([3, 4]).requires_grad_() * saved).sum()
        declops.scatter_fill(saved, [0], 9, out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    def test_only_what_is_written_gets_a_new_version(self, kind):
        x = kind.array([[1], [2]])
        outs = [kind.array([0]), kind.torch.nn.Parameter(kind.array([0]), requires_grad=False)]
        before = [each._version for each in (x, *outs)]
        with pytest.raises(ValueError, match="axis"):
            declops.unstack(x, axis=5, out=outs)
        declops.unstack(x, out=outs)
        assert [each._version for each in (x, *outs)] == [before[0], before[1] + 1, before[2] + 1]

    def test_copy_on_write_is_copied_only_by_a_write(self, kind):
        original = kind.array([1, 2, 3]).clone()
        lazy = original._lazy_clone()
        assert declops.pull_rows(lazy, [2]).tolist() == [3]
        assert kind.torch._C._is_cow_tensor(lazy)
        declops.push_rows(lazy[1:], [0], original[:1], reduce="add", out=lazy[1:])
        assert (original.tolist(), lazy.tolist()) == ([1, 2, 3], [1, 3, 3])

    @pytest.mark.filterwarnings("ignore:.*torch.jit")
    @pytest.mark.parametrize("tracer", TRACERS)
    def test_a_trace_cannot_miss_a_call(self, kind, tracer):
        x, index, trace = kind.array([1, 2]), kind.index([1]), TRACERS[tracer]
        for function in (
            lambda x: declops.pull_rows(x, index),
            lambda x: (declops.copy(x * 2, out=x), x)[1],
        ):
            with pytest.raises((RuntimeError, TypeError, ValueError), match=r"declops\.torch"):
                trace(kind.torch, function, x)
        assert declops.pull_rows(x, index).tolist() == [2]

    @pytest.mark.filterwarnings("ignore:Dynamo does not know")
    def test_numpy_scalars_in_a_compiled_function(self, kind):
        def function(x):
            large = declops.scalar_bool(x, np.float64(1.5), op="gt")
            return declops.scatter_fill(declops.where(large, x, np.int64(7)), [2], np.float32(9))

        compiled = kind.torch.compile(function, backend="eager")
        assert compiled(kind.array([1, 2, 3])).tolist() == [7, 2, 9]

    def test_the_profiler_shows_each_call_once(self, kind):
        x, ours = kind.array([1, 2]), pytest.importorskip("declops.torch")
        activities = [kind.torch.profiler.ProfilerActivity.CPU]
        with kind.torch.profiler.profile(activities=activities) as profile:
            declops.copy(x), declops.stack([np.zeros(1)]), ours.gather(x, [0])
            with pytest.raises(IndexError):
                declops.pull_rows(x, [2])
        names = [event.name for event in profile.events() if event.name.startswith("declops::")]
        assert names == [f"declops::{op}" for op in ("copy", "stack", "gather", "pull_rows")]

    def test_inference_mode(self, kind):
        with kind.torch.inference_mode():
            x = declops.copy(kind.array([1, 2]))
            assert x.is_inference()
            assert declops.scatter_fill(x, [0], 9, out=x).tolist() == [9, 2]

    def test_lazy_views_are_refused(self, kind):
        z = kind.array([1 + 2j], np.complex64)
        with pytest.raises(ValueError, match="resolve_conj"):
            declops.copy(z.conj())
        with pytest.raises(ValueError, match="resolve_neg"):
            declops.copy(z.conj().imag)
        with pytest.raises(ValueError, match=r"out .*resolve_conj"):
            declops.copy(z.clone(), out=z.conj())
        with pytest.raises(ValueError, match=r"index .*resolve_neg"):
            declops.gather(z, kind.torch._neg_view(kind.index([0])))

    def test_tensors_without_plain_memory_are_refused(self, kind):
        torch, x = kind.torch, kind.array([1, 2])
        with warnings.catch_warnings(action="ignore"):
            others = [
                x.to_sparse(),
                torch.nested.nested_tensor([x, x[:1]]),
                torch.empty(2, dtype=torch.complex32, device=x.device),
                torch._subclasses.FakeTensorMode().from_tensor(x),
            ]
        for other in others:
            with pytest.raises(TypeError, match="copy: x"):
                declops.copy(other)
        with pytest.raises(ValueError, match="meta"):
            declops.copy(x.to("meta"))

    def test_views_of_a_storage_with_no_memory_are_refused(self, kind):
        x = kind.array([1, 2]).clone()
        with pytest.raises((ValueError, RuntimeError), match=r"no memory|no storage"):
            kind.torch.func.functionalize(declops.copy)(x[1:])
        tail = x[1:]
        x.untyped_storage().resize_(0)
        with pytest.raises(ValueError, match="no memory"):
            declops.copy(tail)


def test_an_untested_torch_is_used_through_its_public_names():
    pytest.importorskip("torch")
    run_python("""
import pytest, torch
torch.__version__ = "3.0.0"
import declops, declops.torch
from torch.fx.experimental.proxy_tensor import make_fx
assert not any(declops._torch_private.eager.shortcuts())
assert torch.Tag.cudagraph_unsafe in torch.ops.declops.gather.default.tags
for device in declops.devices():
    x = torch.arange(6.0, device=device).reshape(2, 3).T
    assert torch.equal(declops.pull_rows(x, [2, 0]), x[[2, 0]])
    assert declops.scatter_fill(x, [[0]], 7, out=x)._version == 1
    with pytest.raises(RuntimeError, match="declops.torch"):
        make_fx(lambda x: declops.copy(x))(x)
    with declops.deferred():
        declops.torch.pull_rows(x.requires_grad_(), [1]).sum().backward()
    assert x.grad[:, 0].tolist() == [0, 1, 0]
""")


@only_kinds("jax")
class TestJax:
    def test_an_array_is_never_written(self, kind):
        x = kind.array([1, 2])
        with pytest.raises(ValueError, match="immutable"):
            declops.scatter_fill(x, [0], 9, out=x)
        assert kind.list(x) == [1, 2]

    def test_tracers_are_refused(self, kind):
        for transform in (kind.jax.grad, kind.jax.jit, kind.jax.vmap):
            with pytest.raises(TypeError, match="tracer"):
                transform(lambda x: declops.copy(x).sum())(kind.array([1, 2]))

    def test_without_x64(self, kind):
        wide = kind.array([1, 2], np.float64)
        with kind.jax.enable_x64(False):
            mask = kind.array([True, False], bool)
            assert kind.list(declops.pull_rows(mask, [1, 2**40], index_mode="clamp")) == [0, 0]
            assert_same(kind.get(declops.where(mask, 1, 0.5)), np.float32([1, 0.5]))
            with warnings.catch_warnings(action="ignore"), pytest.raises(TypeError, match="x64"):
                declops.where(mask, wide, wide)

    def test_an_input_that_is_still_being_computed(self, kind):
        ones = kind.put(np.ones((512, 512), np.float32))
        assert kind.list(declops.gather(ones @ ones @ ones, [[511]])) == [[512 * 512]]


class TestOtherProducers:
    def test_one_from_before_dlpack_1_is_read_but_not_written(self):
        class Old(Producer):
            def __dlpack__(self, stream=None):
                return self.inner.__dlpack__()

        x = Old(np.arange(3))
        assert declops.copy(x).tolist() == [0, 1, 2]
        with pytest.raises(ValueError, match="read-only"):
            declops.copy(np.arange(3), out=x)

    def test_a_read_only_export_is_not_written(self):
        frozen = np.frombuffer(b"ab", np.uint8)
        with pytest.raises(ValueError, match="read-only"):
            declops.copy(frozen.copy(), out=Producer(frozen))

    def test_an_export_that_owns_its_memory_is_kept_for_the_call(self):
        class Temporary(Producer):
            def __dlpack__(self, **options):
                return self.inner.copy().__dlpack__(**options)

        rows = np.arange(40.0).reshape(5, 8)
        assert_same(declops.stack([Temporary(row) for row in rows]), rows)

    def test_results_come_from_its_array_namespace(self):
        class Standard(Producer):
            def __array_namespace__(self):
                return types.SimpleNamespace(from_dlpack=lambda x: Standard(np.from_dlpack(x)))

        parts = declops.unstack(Standard(np.arange(2)))
        assert [(type(part), part.inner.item()) for part in parts] == [(Standard, 0), (Standard, 1)]

    def test_or_from_its_package(self, monkeypatch):
        packaged = type("Tensor", (Producer,), {"__module__": "arrays.core"})
        package = types.SimpleNamespace(from_dlpack=lambda x: packaged(np.from_dlpack(x)))
        monkeypatch.setitem(sys.modules, "arrays", package)
        result = declops.copy(packaged(np.arange(2)))
        assert (type(result), result.inner.tolist()) == (packaged, [0, 1])

    def test_or_are_buffers_where_numpy_lacks_the_dtype(self):
        torch = pytest.importorskip("torch")
        x = torch.tensor([[1.5, 2]], dtype=torch.bfloat16)
        buffer = declops.copy(declops.copy(Producer(x)))
        assert isinstance(buffer, declops.Buffer)
        assert (buffer.shape, buffer.dtype, buffer.device) == ((1, 2), "bf16", "cpu")
        torch.from_dlpack(buffer.__dlpack__(copy=True)).zero_()
        assert torch.equal(torch.from_dlpack(buffer.__dlpack__(max_version=(1, 0), copy=True)), x)
        with pytest.raises(BufferError, match="neither"):
            buffer.__dlpack__(dl_device=(4, 0))
        exports = [torch.from_dlpack(buffer), torch.from_dlpack(buffer.__dlpack__())]
        del buffer
        assert all(torch.equal(each, x) for each in exports)

    def test_a_producer_may_call_an_op(self):
        class Nested(Producer):
            def __dlpack__(self, **options):
                return declops.pull_rows(self.inner, [0], axis=1).__dlpack__(**options)

        assert declops.pull_rows(Nested(np.array([[1, 2], [3, 4]])), [1]).tolist() == [[3]]

    def test_ever_new_types(self):
        for i in range(1500):
            assert declops.copy(type("New", (Producer,), {})(np.array(i))).item() == i
