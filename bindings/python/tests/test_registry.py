"""Functions, signatures, stubs and descriptions all come from the registry."""

import dataclasses
import importlib.metadata
import inspect
import math
import os
import pickle
import pydoc
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import declops
from array_kinds import BUILT_IN

HERE = Path(__file__).parent


def test_ops_are_listed_in_order():
    assert declops.ops() == sorted(declops.ops())
    assert {"gather", "pool_rows"} <= set(BUILT_IN) <= set(declops.ops())


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_op_has_a_documented_function(name):
    function, schema = getattr(declops, name), declops.describe(name)
    assert (function.__name__, function.__qualname__, function.__module__) == (
        name,
        name,
        "declops",
    )
    assert pickle.loads(pickle.dumps(function)) is function
    declared = {each.name for each in schema.inputs + schema.attributes}
    assert set(inspect.signature(function).parameters) == declared | {"out", "check"}
    words = " ".join(pydoc.render_doc(function).split())
    for part in (schema, *schema.inputs, *schema.attributes, *schema.outputs):
        assert part.doc
        assert part.doc in words


def test_help_covers_the_package():
    text = pydoc.render_doc(declops, renderer=pydoc.plaintext)
    assert all(f" {name}(" in text for name in ("gather", "synchronize", "BadIndexError"))


def test_signatures():
    assert str(inspect.signature(declops.gather)) == (
        "(x, index, *, axis=0, index_mode='strict', fill=0, out=None, check=None)"
    )
    assert str(inspect.signature(declops.scatter_fill)).startswith("(dest, index, value, *, axis=0")
    assert str(inspect.signature(declops.scalar_bool)).startswith("(x, scalar=None, *, op, ")


def test_describe():
    schema = declops.describe("scatter")
    assert [each.name for each in schema.inputs] == ["dest", "index", "src"]
    assert schema.inputs[1].dtypes == ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
    assert schema.outputs[0].in_place == ("dest",)
    assert "cpu" in schema.devices
    (reduce,) = (each for each in schema.attributes if each.name == "reduce")
    assert (reduce.type, reduce.required, reduce.default) == ("string", False, "none")
    assert set(reduce.choices) == {
        "none",
        "add",
        "sub",
        "mul",
        "div",
        "min",
        "max",
        "mean",
        "sum",
        "prod",
        "amin",
        "amax",
    }
    assert "\n    index (i8, i16, i32, i64, u8, u16, u32, u64): " in str(schema)
    with pytest.raises(dataclasses.FrozenInstanceError):
        schema.name = "other"


def test_the_generated_files_are_current(monkeypatch):
    pytest.importorskip("ruff")
    monkeypatch.syspath_prepend(HERE.parent / "tools")
    for path, source in importlib.import_module("generate").files().items():
        assert path.read_text() == source, "run ./dev refresh"


@pytest.mark.parametrize("module", ["declops", "declops.torch"])
def test_a_missing_name_gets_the_librarys_hint(module):
    module = pytest.importorskip(module)
    with pytest.raises(AttributeError, match=r"libnd4j.*push_rows"):
        _ = module.scatter_upd
    with pytest.raises(AttributeError, match='nearest is "gather"'):
        _ = module.gathr


def test_devices():
    cpu, *gpus = declops.devices()
    assert (cpu, gpus) == ("cpu", [f"cuda:{i}" for i in range(len(gpus))])


def test_the_version_is_the_distributions():
    assert declops.__version__ == importlib.metadata.version("declops")


@pytest.fixture(scope="module")
def user_library(tmp_path_factory):
    """Built against the package's own headers and library, as a user would."""
    compiler = shutil.which(os.environ.get("CC", "cc"))
    if not compiler:
        pytest.skip("no C compiler")
    path = tmp_path_factory.mktemp("ops") / "libuser.so"
    options = ["-shared", "-fPIC", "-I", declops.get_include(), "-o", path]
    subprocess.run([compiler, *options, HERE / "user_ops.c", declops.get_library()], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        assert declops.load_ops(path.name) == ["devices", "echo", "listed"]
    return path


@pytest.mark.usefixtures("user_library")
class TestLoadedOps:
    x = np.zeros(1)

    def test_it_is_a_function_like_the_others(self):
        assert "echo" in declops.ops()
        assert declops.describe("echo").devices == ("cpu",)
        assert declops.echo.__doc__.startswith("Reports its arguments.")
        assert str(inspect.signature(declops.echo)) == (
            "(first, others, value=(1+2j), *, lambda_, steps=[4], label='café', check_=False, "
            "limit=Ellipsis, out=None, check=None)"
        )

    def test_defaults(self):
        assert declops.echo(self.x, [self.x], lambda_=3).tolist() == [2, 3, 1, 5, 2, 0, math.inf]

    def test_attributes_of_every_type(self):
        attributes = {"lambda_": 0.5, "steps": (), "label": "ab", "check_": True, "limit": 9}
        expected = [3, 0.5, 0, 2, -1, 1, 9]
        assert declops.echo(self.x, [self.x] * 2, -1j, **attributes).tolist() == expected
        assert declops.run("echo", *[self.x] * 3, value=-1j, **attributes).tolist() == expected

    def test_no_input_and_a_list_of_floats(self):
        assert str(inspect.signature(declops.listed)).startswith("(*, values=[0.5, 1.5], out=")
        assert [each.tolist() for each in declops.run("listed")] == [[0.5, 1.5], 2]
        for values in ([1, 2.5], np.float32([1, 2.5]), (np.int8(1), 2.5)):
            assert declops.listed(values=values)[0].tolist() == [1, 2.5]
        assert declops.listed(values=3)[0].tolist() == [3]
        with pytest.raises(TypeError, match="values cannot hold '1'"):
            declops.listed(values=["1"])

    def test_an_optional_output_may_be_left_out(self):
        out = np.zeros(2)
        declops.listed(out=[out])
        assert out.tolist() == [0.5, 1.5]
        with pytest.raises(ValueError, match="output"):
            declops.listed(out=[])

    def test_its_error(self):
        with pytest.raises(NotImplementedError, match="echo: negative lambda"):
            declops.echo(self.x, [self.x], lambda_=-1)

    def test_it_cannot_take_a_name_of_the_package(self):
        assert declops.devices()[0] == "cpu"
        assert declops.run("devices", self.x, self.x, lambda_=3)[1] == 3

    def test_loading_it_again(self, user_library):
        with pytest.raises(ValueError, match="echo"):
            declops.load_ops(user_library)


def test_a_library_that_is_missing_or_has_no_ops(tmp_path):
    with pytest.raises(OSError, match="absent"):
        declops.load_ops(tmp_path / "absent.so")
    with pytest.raises(OSError, match="dop_register_ops"):
        declops.load_ops(declops.get_library())
