"""Writes the files of the package that follow from the registry of the installed package."""

import subprocess
import sys
from pathlib import Path

import stubs
import torch_functions

import declops

PACKAGE = Path(__file__).parents[1] / "declops"
NOTICE = "# Written from the registry by `./dev refresh`. Do not edit.\n"


def formatted(source: str, path: Path) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(path)]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=True).stdout


def files() -> dict[Path, str]:
    built_in = [declops.describe(name) for name in sorted(vars(declops._ops)["__all__"])]
    sources = {
        PACKAGE / "_ops.pyi": stubs.module(built_in),
        PACKAGE / "torch" / "_functions.py": torch_functions.module(built_in),
    }
    return {path: formatted(NOTICE + source, path) for path, source in sources.items()}


if __name__ == "__main__":
    for path, source in files().items():
        path.write_text(source, encoding="utf-8")
