"""What a run comes to: for each group, the geometric means of its ratios, and its losses."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import geometric_mean

from .results import Results, Row, ratio

Speedup = Callable[[Row], float | None]

# A smaller loss is within the noise of a run.
LOSS = 0.95
MOST_LOSSES = 12


def _over(peer: str, mode: str = "declops") -> Speedup:
    return lambda row: ratio(row.peer(peer), row.ours.get(mode))


def _in_graph(rival: str) -> Speedup:
    return lambda row: ratio(row.graph.get(rival), row.graph.get("declops"))


def _comparisons(results: Results) -> dict[str, Speedup]:
    return {
        "the fastest peer": Row.speedup,
        **{peer: _over(peer) for peer in results.peers},
        "torch, when declops waits": _over("torch", "waiting"),
        "torch, in GPU time": _in_graph("torch"),
        "the baseline": Row.gain,
        "the baseline, in GPU time": _in_graph("baseline"),
    }


def _line(speedups: dict[str, float | None]) -> str:
    known = {name: value for name, value in speedups.items() if value is not None}
    if len(known) < len(speedups):
        return f"no mean, as only {len(known)} of {len(speedups)} were timed"
    text = f"{geometric_mean(known.values()):.2f}x on {len(known)}"
    losses = sorted((value, name) for name, value in known.items() if value < LOSS)
    if losses:
        worst = ", ".join(f"{name} {value:.2f}" for value, name in losses[:MOST_LOSSES])
        text += f"; {len(losses)} under {LOSS}x: {worst}{', ...' * (len(losses) > MOST_LOSSES)}"
    return text


def _means(results: Results) -> Iterator[str]:
    for group in dict.fromkeys(row.group for row in results.rows):
        for label, speedup in _comparisons(results).items():
            # Deterministic mode is timed only where it matters.
            rows = [r for r in results.rows if r.group == group and (r.writes or label != "det")]
            speedups = {row.name: speedup(row) for row in rows}
            if any(speedups.values()):
                yield f"{group}, over {label}: {_line(speedups)}"


def _steepest_steps(results: Results) -> Iterator[str]:
    """A cliff in the sweep shows as a step on which the time grows faster than the entries."""
    steps = [
        (later / earlier, after.entries / before.entries, after.name)
        for rows in results.series().values()
        for before, after in pairwise(rows)
        if (earlier := before.device_time("declops")) and (later := after.device_time("declops"))
    ]
    steps.sort(key=lambda step: -math.log(step[0], step[1]))
    for time, entries, name in steps[:3]:
        yield f"sweep, a steep step: {time:.2f}x the time for {entries:.2f}x the entries, at {name}"


def lines(results: Results) -> Iterator[str]:
    yield from _means(results)
    yield from _steepest_steps(results)
    if left_out := [f"{who} on {row.name}" for row in results.rows for who in row.failed_peers]:
        yield f"peers that failed: {', '.join(left_out)}"
    if failed := [row.name for row in results.rows if row.failed]:
        yield f"FAILED: {', '.join(failed)}"
