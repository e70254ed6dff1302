"""Results as text: lines for the terminal, and Markdown."""

import re
from collections.abc import Iterator

from . import goals
from .results import Results, Row, ratio

GROUP_TITLES = {
    "core": "Core workloads",
    "limits": "Hot keys, small calls and growth",
    "family": "The wider family",
    "sweep": "Other shapes and dtypes",
}
LEGEND = (
    "Times are median microseconds a call. The floor is the fewest bytes over the copy rate. "
    "The speed-up is the fastest peer's time over ours, so under 1 is a loss."
)


def _time(us: float | None) -> str:
    return "-" if us is None else f"{us:.0f}" if us >= 100 else f"{us:.1f}"


def _times(factor: float | None) -> str:
    return "-" if factor is None else f"{factor:.2f}"


def _cells(results: Results, row: Row) -> dict[str, str]:
    def timed(who: str, us: float | None) -> str:
        failed = us is None and any(key.split()[0] == who for key in row.failures)
        return "failed" if failed else _time(us)

    cells = {
        "floor": _time(row.floor),
        "declops": timed("declops", row.ours),
        "relaxed": timed("relaxed", row.relaxed),
        "/floor": _times(ratio(row.ours, row.floor)),
    }
    if results.device == "cuda":
        cells["/target"] = _times(ratio(row.ours, row.target))
    cells |= {peer: timed(peer, row.peer(peer)) for peer in results.peers}
    if results.peers:
        cells["speed-up"] = _times(row.speedup())
    return cells


def setting(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    shrunk = f" Large extents are divided by {results.shrink}." if results.shrink > 1 else ""
    return f"{results.hardware}, copying at {results.copy_rate:,.0f} GB/s; {versions}.{shrunk}"


def _aligned(name: str, cells: list[str]) -> str:
    return f"{name:<23}" + "".join(f" {cell:>7}" for cell in cells)


def heading(results: Results) -> str:
    columns = list(_cells(results, Row("", "", "")))
    return f"{setting(results)}\n{LEGEND}\n\n{_aligned('workload', columns)}"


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


def summary(results: Results) -> Iterator[str]:
    yield from goals.means(results)
    yield from goals.verdicts(results)
    if left_out := [f"{who} on {row.name}" for row in results.rows for who in row.failed_peers]:
        yield f"peers that failed, and that the figures above leave out: {', '.join(left_out)}"
    if failed := [row.name for row in results.rows if row.failed]:
        yield f"FAILED: {', '.join(failed)}"


def markdown(results: Results) -> str:
    text = [f"`{results.command}` on {setting(results)}", "", LEGEND]
    for group, title in GROUP_TITLES.items():
        rows = [row for row in results.rows if row.group == group]
        if not rows:
            continue
        table = [_cells(results, row) for row in rows]
        columns = [name for name in table[0] if any(cells[name] != "-" for cells in table)]
        titles = [name.replace("/", "÷ ") for name in columns]
        text += ["", f"### {title}", "", f"| workload | input | {' | '.join(titles)} |"]
        text.append("| --- | --- |" + " ---: |" * len(columns))
        for row, cells in zip(rows, table, strict=True):
            text.append(f"| {row.name} | {row.input} | {' | '.join(cells[c] for c in columns)} |")
    text += ["", "### Goals", "", *(f"- {line.replace('  ', ': ')}" for line in summary(results))]
    return "\n".join(text) + "\n"
