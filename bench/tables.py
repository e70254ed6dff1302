"""Results as text: lines for the terminal, and Markdown."""

import re
from collections.abc import Iterator

from . import summary
from .results import Results, Row

GROUP_TITLES = {
    "core": "Core workloads",
    "everyday": "Everyday workloads",
    "limits": "Hot keys, small calls and growth",
    "family": "The wider family",
    "sparse": "Weighted sums over a graph's edges",
    "segments": "Segments, dot products and conversions",
    "shapes": "Other shapes and dtypes",
    "sweep": "Sums of rows, by size",
}
LEGEND = (
    "Times are median microseconds a call. The floor is the fewest bytes over the copy rate. "
    "The speed-up is the fastest peer's time over ours, so under 1 is a loss."
)
GPU_LEGEND = (
    " declops only queues its calls, as the peers do; waiting is its default call. "
    "gpu: is GPU time in a replayed CUDA graph."
)
BASELINE_LEGEND = " The gain is the baseline's time over ours."


def _time(us: float | None) -> str:
    return "-" if us is None else f"{us:.{(us < 100) + (us < 10)}f}"


def _times(factor: float | None) -> str:
    return "-" if factor is None else f"{factor:.2f}"


def _cells(results: Results, row: Row) -> dict[str, str]:
    def timed(who: str, us: float | None) -> str:
        failed = us is None and any(key.split()[0] == who for key in row.failures)
        return "failed" if failed else _time(us)

    on_gpu = results.device == "cuda"
    other = "baseline" if results.has_baseline else "relaxed"
    cells = {"floor": _time(row.floor)}
    for mode in ["declops", *["waiting"] * on_gpu, "max", other]:
        cells[mode] = timed(mode, row.ours.get(mode))
    if results.has_baseline:
        cells["gain"] = _times(row.gain())
    cells |= {peer: timed(peer, row.peer(peer)) for peer in results.peers}
    if results.peers:
        cells["speed-up"] = _times(row.speedup())
    if on_gpu:
        cells["gpu:ours"] = _time(row.graph.get("declops"))
        if results.has_baseline:
            cells["gpu:base"] = _time(row.graph.get("baseline"))
        if "torch" in results.peers:
            cells["gpu:torch"] = _time(row.graph.get("torch"))
    return cells


def _legend(results: Results) -> str:
    on_gpu = results.device == "cuda"
    return LEGEND + GPU_LEGEND * on_gpu + BASELINE_LEGEND * results.has_baseline


def setting(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    shrunk = f" Large extents are divided by {results.shrink}." if results.shrink > 1 else ""
    return f"{results.hardware}, copying at {results.copy_rate:,.0f} GB/s; {versions}.{shrunk}"


def _aligned(name: str, cells: list[str]) -> str:
    return f"{name:<28}" + "".join(f" {cell:>8}" for cell in cells)


def heading(results: Results) -> str:
    columns = list(_cells(results, Row("", "", "")))
    return f"{setting(results)}\n{_legend(results)}\n\n{_aligned('workload', columns)}"


def _kernel_name(signature: str) -> str:
    name = re.sub(r"^void |\(anonymous namespace\)::|\w+::", "", signature)
    return name.partition("(")[0].strip()[:70] or name[:70]


def lines(results: Results, row: Row) -> Iterator[str]:
    yield _aligned(row.name, list(_cells(results, row).values()))
    for who, reason in row.failures.items():
        yield f"    {who} failed: {reason}"
    for who, kernels in row.kernels.items():
        for name, launches, us in kernels:
            yield f"    {who} {us:7.1f} {launches:g}x {_kernel_name(name)}"


def markdown(results: Results) -> str:
    text = [f"`{results.command}` on {setting(results)}", "", _legend(results)]
    for group, title in GROUP_TITLES.items():
        rows = [row for row in results.rows if row.group == group]
        if not rows:
            continue
        table = [_cells(results, row) for row in rows]
        columns = [name for name in table[0] if any(cells[name] != "-" for cells in table)]
        text += ["", f"### {title}", "", f"| workload | input | {' | '.join(columns)} |"]
        text.append("| --- | --- |" + " ---: |" * len(columns))
        for row, cells in zip(rows, table, strict=True):
            text.append(f"| {row.name} | {row.input} | {' | '.join(cells[c] for c in columns)} |")
    text += ["", "### Geometric means", "", *(f"- {line}" for line in summary.lines(results))]
    return "\n".join(text) + "\n"
