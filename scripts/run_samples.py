"""Compiles and runs the samples in Markdown pages.

A ```c block with a main() is linked with the library and run. Any other ```c or ```cuda block is
compiled. A page's ```python blocks run in order as one script. A block marked ```c fragment, or
with any other language, is left alone. Without nvcc a ```cuda block is skipped, except in CI.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

INCLUDE = f"-I{Path(__file__).resolve().parent.parent / 'include'}"
BLOCK = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

Command = list[str]


def samples(page: Path, library: Path) -> Iterator[tuple[str, str, str, list[Command]]]:
    """Yields each sample's place, its file's name and text, and the commands that try it."""
    text = page.read_text()
    script = ""
    for block in BLOCK.finditer(text):
        language, code = block[1].strip(), textwrap.dedent(block[2])
        line = text.count("\n", 0, block.start(2)) + 1
        place = f"{page}:{line}"
        numbered = f'#line {line} "{page}"\n{code}'
        if language == "python":
            # Blank lines keep a traceback's line numbers those of the page.
            script += "\n" * (line - 1 - script.count("\n")) + code
        elif language == "cuda":
            yield place, "sample.cu", numbered, [["nvcc", INCLUDE, "-c", "sample.cu"]]
        elif language == "c":
            cc = ["cc", "-std=c11", "-Wall", "-Werror", INCLUDE, "sample.c"]
            link = [f"-L{library}", f"-Wl,-rpath,{library}", "-ldeclops", "-lm", "-o", "sample"]
            runs = re.search(r"\bmain\s*\(", code)
            yield place, "sample.c", numbered, [cc + link, ["./sample"]] if runs else [[*cc, "-c"]]
    if script:
        yield f"{page} (Python)", "sample.py", script, [[sys.executable, "sample.py"]]


def passes(name: str, code: str, commands: list[Command]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(code)
        for command in commands:
            result = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=600, check=False
            )
            if result.returncode:
                print(f"{result.stdout}{result.stderr}{command[0]}: status {result.returncode}")
                return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the folder of libdeclops.so")
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--expect-samples", action="store_true", help="fail if none is found")
    arguments = parser.parse_args()
    skips_cuda = not shutil.which("nvcc") and os.environ.get("CI") != "true"
    results = []
    for page in arguments.pages:
        for place, name, code, commands in samples(page, arguments.library.resolve()):
            if name.endswith(".cu") and skips_cuda:
                print("skipped, with no nvcc:", place, flush=True)
                continue
            results.append(passes(name, code, commands))
            print("ok    " if results[-1] else "FAILED", place, flush=True)
    print(f"samples: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) and (results or not arguments.expect_samples) else 1


if __name__ == "__main__":
    sys.exit(main())
