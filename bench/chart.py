"""Charts: each workload's speed-up over its fastest peer, and the sweep."""

import textwrap
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .results import Results

WIN, LOSS = "#2b6cb0", "#dd6b20"


def _save(figure: Figure, path: Path) -> None:
    # Text stays text and ids are fixed, so that the file is small and repeatable.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "declops"}):
        figure.savefig(path, metadata={"Date": None})


def draw_speedups(results: Results, path: Path) -> bool:
    """Write the chart, in the format that the path names, if any peer was timed."""
    # Only one peer runs the limits group, so it has no fastest.
    bars = [
        (row, speedup, fastest[1])
        for row in results.rows
        if row.group not in ("limits", "sweep")
        and (speedup := row.speedup())
        and (fastest := row.fastest())
    ]
    if not bars:
        return False
    figure = Figure(figsize=(8, 1.5 + 0.21 * len(bars)), layout="constrained")
    axes = figure.subplots()
    reach = [0.8, 2.0]
    for y, (row, speedup, peer) in enumerate(bars):
        axes.barh(y, speedup - 1, left=1, color=WIN if speedup >= 1 else LOSS)
        relaxed = row.speedup("relaxed")
        if relaxed:
            axes.plot(relaxed, y, "d", color="black", markersize=4)
        end = max(speedup, relaxed or 1, 1)
        axes.text(end * 1.04, y, f"{speedup:.2f}x {peer}", va="center", fontsize=8)
        reach += [speedup, relaxed or 1]
    low, high = min(reach) / 1.1, max(reach) * 1.6
    ticks = [2.0**power for power in range(-4, 8) if low <= 2.0**power <= high]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_yticks(range(len(bars)), [row.name for row, _, _ in bars], fontsize=8)
    axes.set(xlim=(low, high), ylim=(len(bars) - 0.4, -0.6))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("speed-up over the fastest peer (bars: default mode; diamonds: relaxed)")
    axes.set_title(textwrap.fill(f"declops on {results.hardware}", 70))
    _save(figure, path)
    return True


def draw_sweep(results: Results, path: Path) -> bool:
    """Write a panel of time against entries for each kind of ids and width, if the sweep ran."""
    series = results.series()
    if not series:
        return False
    kinds = list(dict.fromkeys(ids for ids, _ in series))
    widths = sorted({width for _, width in series})
    figure = Figure(figsize=(1.5 + 1.8 * len(widths), 1.2 + 1.9 * len(kinds)), layout="constrained")
    panels = figure.subplots(len(kinds), len(widths), sharex=True, sharey=True, squeeze=False)
    lines = {}
    for (ids, width), rows in series.items():
        axes = panels[kinds.index(ids), widths.index(width)]
        for who, colour in {"declops": WIN, "torch": LOSS, "baseline": "grey"}.items():
            if points := [(row.entries, us) for row in rows if (us := row.device_time(who))]:
                (lines[who],) = axes.loglog(*zip(*points, strict=True), ".-", color=colour)
        axes.set_title(f"{ids}, rows of {width}", fontsize=9)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines.keys(), loc="outside right upper")
    figure.supxlabel("entries")
    figure.supylabel("µs of GPU time" if results.device == "cuda" else "µs")
    figure.suptitle(f"f32 rows added by index, on {results.hardware}")
    _save(figure, path)
    return True
