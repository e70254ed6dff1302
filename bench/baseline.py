"""Imports a second build of declops into this process, so that both time the same tensors."""

import atexit
import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

NAME = "declops_baseline"
# The loader takes two libraries of one soname for one, so the copy gets another of that length.
SONAME, OWN_SONAME = "libdeclops.so.1", "libbaseline.so1"


def load(site: Path) -> ModuleType:
    """`site` holds the package declops, as `pip install --target` leaves it."""
    if not (site / "declops" / SONAME).is_file():
        sys.exit(f"{site} holds no built declops package")
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)  # The package imports some modules only on first use.
    package = shutil.copytree(site / "declops", Path(folder, NAME))
    (package / SONAME).rename(package / OWN_SONAME)
    for library in package.glob("*.so*"):
        library.write_bytes(library.read_bytes().replace(SONAME.encode(), OWN_SONAME.encode()))
    spec = importlib.util.spec_from_file_location(NAME, package / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
