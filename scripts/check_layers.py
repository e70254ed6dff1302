"""Checks that the includes of the C and CUDA files named point down the layers, never up."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["ops", "helpers", "loops", "shape", "runtime", "include"]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')
BACK_ENDS = {"cpu", "cuda"}


def may_include(source: Path, header: Path) -> bool:
    folder, target = source.parts[0], header.parts[0]
    if folder == "tests" and source.parts[1] not in ("fuzz", "install"):
        return True
    if folder not in LAYERS:
        return target in (folder, "include")
    # A back end's headers are its own: the other one and the shared code see only what is common.
    if not BACK_ENDS.intersection(header.parts) <= set(source.parts):
        return False
    return target in LAYERS[LAYERS.index(folder) :]


def faults(source: Path) -> Iterator[str]:
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        places = (Path(os.path.normpath(base / match[1])) for base in (source.parent, Path()))
        header = next((place for place in places if place.is_file()), None)
        if header and not may_include(source, header):
            yield f"{source}:{number}: may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults(Path(name))) or 0)
