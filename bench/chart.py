"""A chart of each workload's speed-up over its fastest peer."""

import textwrap
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .results import Results

WIN, LOSS = "#2b6cb0", "#dd6b20"


def draw(results: Results, path: Path) -> bool:
    """Write the chart, in the format that the path names, if any peer was timed."""
    # Only one peer runs the limits group, so it has no fastest.
    bars = [
        (row, speedup, fastest[1])
        for row in results.rows
        if row.group != "limits" and (speedup := row.speedup()) and (fastest := row.fastest())
    ]
    if not bars:
        return False
    figure = Figure(figsize=(8, 1.5 + 0.21 * len(bars)), layout="constrained")
    axes = figure.subplots()
    reach = [0.8, 2.0]
    for y, (row, speedup, peer) in enumerate(bars):
        axes.barh(y, speedup - 1, left=1, color=WIN if speedup >= 1 else LOSS)
        relaxed = row.speedup(relaxed=True) if row.relaxed else None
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
    # Text stays text and ids are fixed, so that the file is small and repeatable.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "declops"}):
        figure.savefig(path, metadata={"Date": None})
    return True
