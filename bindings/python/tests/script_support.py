"""Imports and runs the repository's scripts: the Python examples and the benchmark."""

import importlib
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[3]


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
