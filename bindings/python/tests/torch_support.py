"""What the tests of declops.torch, the Python examples and the benchmark share."""

import importlib
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
import torch

import declops

ROOT = Path(__file__).parents[3]
HAS_GPU = "cuda:0" in declops.devices() and torch.cuda.is_available()
NEEDS_GPU = pytest.mark.skipif(not HAS_GPU, reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])


def load(name, folder="examples"):
    """Imports a module of the repository that is not installed."""
    sys.path.insert(0, str(ROOT / folder))
    try:
        return importlib.import_module(name)
    finally:
        del sys.path[0]


def run_main(module, *arguments):
    """Runs a module's main() with arguments, and returns its exit status and what it printed."""
    argv = [module.__name__, *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), redirect_stdout(io.StringIO()) as printed:
        return module.main(), printed.getvalue()
