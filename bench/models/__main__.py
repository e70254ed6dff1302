"""Times a step of unmodified models, with `declops.torch.enable()` and without.

Each way of running a model has a process of its own. They compile side by side, and are then timed
in turns. A way with the switch runs twice, each time with empty caches, to compare the weights.
"""

import argparse
import multiprocessing
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import NamedTuple

import torch

from .worker import Way, serve
from .zoo import TASKS

WAYS = {
    "eager": Way(is_compiled=False),
    "eager+det": Way(is_compiled=False, is_deterministic=True),
    "eager+declops": Way(is_compiled=False, has_switch=True),
    "inductor": Way(is_compiled=True),
    "inductor+det": Way(is_compiled=True, is_deterministic=True),
    "inductor+declops": Way(is_compiled=True, has_switch=True),
}
GRAPH_MODELS = ("gcn", "gat", "sage")
TURNS = 15


class Figures(NamedTuple):
    seconds: float
    peak_bytes: int
    checksums: list[str]


@contextmanager
def _worker(name: str, way: Way, options: argparse.Namespace) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
        arguments = theirs, name, way, options.device, options.shrink, caches
        process = context.Process(target=serve, args=arguments)
        process.start()
        theirs.close()  # so that a worker that fails ends the wait for it
        try:
            yield ours
        finally:
            process.terminate()
            process.join()


def _ask(pipe: Connection, question: float | None) -> float:
    pipe.send(question)
    answer: float = pipe.recv()
    return answer


def _measure(names: Sequence[str], options: argparse.Namespace) -> Iterator[dict[str, Figures]]:
    with ExitStack() as stack:
        # Each model's workers end once it is timed, as all their caches would not fit a GPU.
        stacks = {name: stack.enter_context(ExitStack()) for name in names}
        pipes = {
            (name, way): [
                stacks[name].enter_context(_worker(name, WAYS[way], options))
                for _ in range(1 + WAYS[way].has_switch)
            ]
            for name in names
            for way in options.ways
        }
        checksums = {key: [pipe.recv() for pipe in each] for key, each in pipes.items()}
        for name in names:
            timed = {way: pipes[name, way][0] for way in options.ways}
            turns = [
                {way: _ask(pipe, options.seconds / TURNS) for way, pipe in timed.items()}
                for _ in range(TURNS)
            ]
            yield {
                way: Figures(
                    statistics.median(turn[way] for turn in turns),
                    int(_ask(pipe, None)),
                    checksums[name, way],
                )
                for way, pipe in timed.items()
            }
            stacks[name].close()


def _gain(figures: dict[str, Figures], way: str) -> float | None:
    plain = figures.get(way.partition("+")[0])
    return plain.seconds / figures[way].seconds if plain else None


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    add = parser.add_argument
    add("device", nargs="?", default="cpu", choices=("cpu", "cuda"))
    add("filter", nargs="?", default="", help=f"a regular expression to find in {', '.join(TASKS)}")
    add("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    add("--shrink", type=int, help="divide large extents by this (default: 8 on cpu, 1 on cuda)")
    add("--seconds", type=float, default=1.5, help="time each way for this long")
    add("--at-once", type=int, default=1, help="how many models compile side by side")
    options = parser.parse_intermixed_args()
    options.shrink = options.shrink or (1 if options.device == "cuda" else 8)
    return options


def main() -> int:
    options = _parse()
    names = [name for name in TASKS if re.search(options.filter, name)]
    print(f"PyTorch {torch.__version__} on {options.device}. The gain is over the same way without")
    print("det or declops, the memory is a step's peak, and the checksums are of the weights.")
    print(f"{'model':<12}{'way':<18}{'ms':>9}{'gain':>7}{'MB':>8}  checksums")
    results, repeats = {}, True
    for start in range(0, len(names), options.at_once):
        batch = names[start : start + options.at_once]
        for figures, name in zip(_measure(batch, options), batch, strict=True):
            results[name] = figures
            for way, (seconds, peak_bytes, checksums) in figures.items():
                gain, is_same = _gain(figures, way), len(set(checksums)) == 1
                repeats &= is_same
                print(
                    f"{name:<12}{way:<18}{seconds * 1e3:>9.2f}{f'{gain:.2f}' if gain else '-':>7}"
                    f"{peak_bytes / 1e6:>8.0f} ",
                    *checksums,
                    "" if is_same else "DIFFERENT",
                    flush=True,
                )
    way = "inductor+declops"
    gains = [_gain(results[name], way) for name in GRAPH_MODELS if way in results.get(name, ())]
    if len(gains) == len(GRAPH_MODELS) and all(gains):
        mean = statistics.geometric_mean(filter(None, gains))
        print(f"{', '.join(GRAPH_MODELS)}: a geometric mean of {mean:.2f}x Inductor")
    return 0 if repeats else 1


if __name__ == "__main__":
    sys.exit(main())
