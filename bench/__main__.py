"""Times declops beside its peers, after checking every result."""

import argparse
import re
import shlex
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from . import summary, tables
from .results import Results

PEER_NAMES = (
    "torch",
    "det",
    "compile",
    "csr",
    "jax",
    "cupy",
    "numpy",
    "pyg",
    "pyg_comp",
    "groupies",
)
DEFAULT_GROUPS = "core,everyday,limits,family,sparse,segments"


def _names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = {"all": list(known), "none": []}.get(text, text.split(","))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not among {', '.join(known)}")
        return names

    return parse


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("device", nargs="?", default="cpu", help="cpu (the default) or cuda")
    add("filter", nargs="?", type=_pattern, help="a regular expression to find in workloads' names")
    add(
        "--peers",
        type=_names_from(PEER_NAMES),
        help=f"all (the default), none (with --baseline), or some of {','.join(PEER_NAMES)}",
    )
    add(
        "--groups",
        type=_names_from(tables.GROUP_TITLES),
        default=DEFAULT_GROUPS,
        help=f"all, or some of {','.join(tables.GROUP_TITLES)} (default: {DEFAULT_GROUPS})",
    )
    add("--baseline", type=Path, metavar="SITE", help="also time the declops in this folder")
    add("--shrink", type=int, help="divide large extents by this (default: 8 on cpu, 1 on cuda)")
    add("--seconds", type=float, help="time each call for this long (0.25 on cpu, 0.04 on cuda)")
    add("--kernels", action="store_true", help="print the time of each CUDA kernel of our calls")
    add("--out", type=Path, default=Path("build/bench"), help="folder for DEVICE.json, .md, .svg")
    add("--resume", action="store_true", help="keep the rows already in --out, and run the rest")
    add("--report", type=Path, metavar="JSON", help="run nothing: remake the table and the chart")
    options = parser.parse_intermixed_args()
    words = [options.device, *([options.filter.pattern] if options.filter else [])]
    if options.device not in ("cpu", "cuda"):
        if options.filter:
            parser.error(f"the device is cpu or cuda, not {options.device!r}")
        words.insert(0, "cpu")
        parser.parse_intermixed_args(words, options)
    if options.kernels and options.device != "cuda":
        parser.error("--kernels needs the cuda device")
    if options.shrink is not None and options.shrink < 1:
        parser.error("--shrink is at least 1")
    options.filter = options.filter or re.compile("")
    if options.peers is None:
        options.peers = [] if options.baseline else list(PEER_NAMES)
    for name in ("baseline", "peers", "groups", "shrink", "seconds"):
        value = getattr(options, name)
        text = ",".join(value) or "none" if isinstance(value, list) else value
        if text not in (parser.get_default(name), ",".join(PEER_NAMES)):
            words += [f"--{name}", str(text)]
    options.command = shlex.join(["./dev", "bench", *words])
    return options


def _write_reports(results: Results, stem: Path) -> None:
    written = [stem.with_suffix(".md")]
    written[0].write_text(tables.markdown(results), encoding="utf-8")
    try:
        from . import chart
    except ImportError as error:
        print(f"no charts: {error}")
    else:
        for draw, ending in (chart.draw_speedups, ".svg"), (chart.draw_sweep, "-sweep.svg"):
            if draw(results, path := stem.with_name(stem.name + ending)):
                written.append(path)
    print("wrote", *written)


def main() -> int:
    options = _parse()
    options.out.mkdir(parents=True, exist_ok=True)
    if options.report:
        results = Results.load(options.report)
        print(tables.heading(results))
        for row in results.rows:
            print(*tables.lines(results, row), sep="\n")
    else:
        # A report alone needs neither declops nor PyTorch.
        from . import runner

        results = runner.run(options, options.out / f"{options.device}.json")
    print("", *summary.lines(results), sep="\n")
    _write_reports(results, options.out / results.device)
    return int(any(row.failed for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
