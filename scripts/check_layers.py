"""Checks that the code points down the layers, never up.

check_layers.py includes FILE...    of C and CUDA sources
check_layers.py symbols FOLDER      of the library's objects, which CMake laid out there
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["ops", "helpers", "loops", "shape", "runtime", "include"]
BACK_ENDS = {"cpu", "cuda"}
ROOMS = ["common", "copy", "elementwise", "index", "indexed", "reduce"]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')


def may_use(user: Path, used: Path) -> bool:
    folder, target = user.parts[0], used.parts[0]
    if folder == "tests" and user.parts[1] not in ("fuzz", "install"):
        return True
    if folder not in LAYERS:
        return target in (folder, "include")
    # A back end is its own: the other one and the shared code see only what is common.
    if not BACK_ENDS.intersection(used.parts) <= set(user.parts):
        return False
    return target in LAYERS[LAYERS.index(folder) :]


def include_faults(source: Path) -> Iterator[str]:
    if source.parts[0] == "loops" and len(source.parts) > 3 and source.parts[2] not in ROOMS:
        yield f"{source}: both back ends have the same rooms, {', '.join(ROOMS)}"
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        places = (Path(os.path.normpath(base / match[1])) for base in (source.parent, Path()))
        header = next((place for place in places if place.is_file()), None)
        if header and not may_use(source, header):
            yield f"{source}:{number}: may not include {header}"


def symbol_faults(folder: Path) -> Iterator[str]:
    """A public header declares functions of every layer, so includes alone do not tell."""
    definers: dict[str, Path] = {}
    uses: list[tuple[Path, str]] = []
    for compiled in sorted(folder.rglob("*.o")):
        source = compiled.relative_to(folder).with_suffix("")
        if not source.is_file():  # left by an earlier build
            continue
        listing = subprocess.check_output(["nm", "-gP", compiled], text=True)
        for name, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                uses.append((source, name))
            elif kind in "BDRT":
                definers[name] = source
    if not definers:
        yield f"{folder} holds no objects"
    for user, name in uses:
        definer = definers.get(name)
        # An op calls the helpers of both back ends, through a header that they share.
        if not definer or (user.parts[0], definer.parts[0]) == ("ops", "helpers"):
            continue
        if not may_use(user, definer):
            yield f"{user}: may not use {name}, of {definer}"


if __name__ == "__main__":
    faults = {"includes": include_faults, "symbols": symbol_faults}[sys.argv[1]]
    sys.exit("\n".join(fault for name in sys.argv[2:] for fault in faults(Path(name))) or 0)
