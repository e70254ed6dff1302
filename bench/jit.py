"""Times declops.jax beside XLA's own scatter, under jit, after checking every result.

The workloads are the core and everyday sums of rows, with a donated destination, and a tiny call.
"""

import argparse
import os
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import torch

import declops.jax

from . import timing
from .case import Check
from .cases.reads import TRUSTED
from .inputs import Inputs
from .peers import Call
from .workloads import GROUPS

WIDE_ROW = 32
CALLS_IN_LOOP = 1000
# Where XLA's deterministic scatter is a loop, each row costs a launch.
MOST_LOOPED_ROWS = 1 << 14

Form = Callable[..., Any]


def _xla_sum(dest: Any, index: Any, src: Any) -> Any:
    return dest.at[index].add(src, **TRUSTED)


def _sums(device: str, operands: list[Any]) -> dict[str, Form]:
    def compiled(form: Form, **options: bool) -> Any:
        return jax.jit(form, donate_argnums=0, compiler_options=options).lower(*operands).compile()

    ours = partial(declops.jax.push_rows, reduce="add")
    forms = {
        "declops": compiled(ours),
        "skip": compiled(partial(ours, index_mode="skip")),
        "xla": compiled(_xla_sum),
    }
    if device == "cuda":
        form = compiled(_xla_sum, xla_gpu_deterministic_ops=True)
        if len(operands[1]) <= MOST_LOOPED_ROWS or " while(" not in form.as_text():
            forms["det"] = form
    return forms


def _updating(form: Form, operands: list[Any], check: Check, is_ours: bool) -> Call:
    dest, index, src = operands
    dest = form(dest.copy(), index, src)
    check(dest.block_until_ready(), is_ours)

    def update() -> Any:
        nonlocal dest
        dest = form(dest, index, src)
        return dest

    return update


def _microseconds(calls: dict[str, Call], seconds: float) -> dict[str, float]:
    watches = {name: timing.Stopwatch(call, jax.block_until_ready) for name, call in calls.items()}
    for _ in range(timing.TURNS):
        for watch in watches.values():
            watch.take_turn(seconds / timing.TURNS)
    return {name: watch.median_us() for name, watch in watches.items()}


def _timed_sums(options: argparse.Namespace) -> Iterator[tuple[str, int, dict[str, float]]]:
    for workload in (*GROUPS["core"], *GROUPS["everyday"]):
        width = workload.recipe.summed_width
        if width and re.search(options.filter, workload.name):
            case = workload.recipe.build(Inputs(options.device, options.shrink))
            operands = [jnp.from_dlpack(each) for each in (case.initial, *case.inputs)]
            calls = {
                name: _updating(form, operands, case.check, name in ("declops", "skip"))
                for name, form in _sums(options.device, operands).items()
            }
            yield workload.name, width, _microseconds(calls, options.seconds)
            del case, operands, calls
            torch.cuda.empty_cache()


def _timed_tiny_calls(seconds: float) -> Iterator[tuple[str, dict[str, float]]]:
    x, index = jnp.arange(16.0).reshape(4, 4), jnp.array([3, 1, 0, 2])
    forms: dict[str, Form] = {
        "declops": declops.jax.pull_rows,
        "skip": partial(declops.jax.pull_rows, index_mode="skip"),
        "xla": lambda x, index: x.at[index].get(**TRUSTED),
    }

    def looped(form: Form, x: Any, index: Any) -> Any:
        return jax.lax.fori_loop(0, CALLS_IN_LOOP, lambda _, x: form(x, index), x)

    loops: dict[str, Form] = {name: partial(looped, form) for name, form in forms.items()}
    for name, each, count in ("tiny_call", forms, 1), ("tiny_in_loop", loops, CALLS_IN_LOOP):
        calls: dict[str, Call] = {n: partial(jax.jit(form), x, index) for n, form in each.items()}
        if not all((call() == calls["xla"]()).all() for call in calls.values()):
            sys.exit(f"{name}: the results differ")
        yield name, {n: us / count for n, us in _microseconds(calls, seconds).items()}


def _print_row(name: str, width: int, times: dict[str, float]) -> None:
    cells = (f"{times[c]:.2f}" if c in times else "-" for c in ("declops", "skip", "xla", "det"))
    gain = times["xla"] / times["declops"]
    print(f"{name:<20}{width:>6}", *(f"{each:>11}" for each in cells), f"{gain:>7.2f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.jit", description=__doc__)
    add = parser.add_argument
    add("device", nargs="?", default="cpu", choices=("cpu", "cuda"))
    add("filter", nargs="?", default="", help="a regular expression to find in workloads' names")
    add("--shrink", type=int, help="divide large extents by this (default: 8 on cpu, 1 on cuda)")
    add("--seconds", type=float, help="time each call for this long (0.25 on cpu, 0.04 on cuda)")
    options = parser.parse_intermixed_args()
    options.shrink = options.shrink or (1 if options.device == "cuda" else 8)
    options.seconds = options.seconds or (0.04 if options.device == "cuda" else 0.25)
    # PyTorch makes the inputs, and needs its share of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    timing.keep_freed_memory()

    device = jax.devices(options.device)[0]
    print(f"JAX {jax.__version__} on {device.device_kind}, in microseconds. skip is declops with")
    print('index_mode="skip", det is XLA\'s deterministic mode, and gain is xla / declops.')
    columns = (f"{each:>11}" for each in ("declops", "skip", "xla", "det"))
    print(f"{'workload':<20}{'width':>6}", *columns, f"{'gain':>7}")
    wide: list[dict[str, float]] = []
    narrow: list[dict[str, float]] = []
    with jax.default_device(device), jax.enable_x64(True):
        for name, width, times in _timed_sums(options):
            _print_row(name, width, times)
            (wide if width >= WIDE_ROW else narrow).append(times)
        if re.search(options.filter, "tiny_call"):
            for name, times in _timed_tiny_calls(options.seconds):
                _print_row(name, 4, times)
    for title, rows in (f"rows of {WIDE_ROW} or more", wide), ("narrower rows", narrow):
        for ours, peer in ("declops", "xla"), ("skip", "xla"), ("declops", "det"):
            if gains := [times[peer] / times[ours] for times in rows if peer in times]:
                mean = statistics.geometric_mean(gains)
                print(f"{title}: {ours} is {mean:.2f}x {peer}, on {len(gains)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
