"""The project's speed goals, judged on whatever a run measured."""

from collections.abc import Callable, Collection, Iterator, Mapping
from statistics import geometric_mean

from .results import Results, Row, ratio

Figures = Mapping[str, float | None]

CPU_PEERS = ("torch", "compile", "numpy")
# On a CPU these check every index in a pass of its own, unless relaxed.
CHECKED_FIRST = ("scatter_last", "scatter_flat", "scatter_add_last", "scatter_add_flat")


class _Judge:
    def __init__(self, results: Results) -> None:
        self.rows = {row.name: row for row in results.rows}
        self.lines: list[str] = []

    def figures(self, names: Collection[str], figure: Callable[[Row], float | None]) -> Figures:
        """The figure of each workload that has one, and None where declops failed."""
        rows = [self.rows[name] for name in names if name in self.rows]
        return {row.name: figure(row) for row in rows if row.failed or figure(row) is not None}

    def group(self, group: str) -> list[str]:
        return [row.name for row in self.rows.values() if row.group == group]

    def each(
        self, goal: str, figures: Figures, least: float = 0, most: float = float("inf")
    ) -> None:
        if not figures:
            return
        missed = {k: v for k, v in figures.items() if v is None or not least <= v <= most}
        shown = missed or (figures if len(figures) <= 3 else {})
        detail = [f"{k} {'failed' if v is None else f'{v:.2f}x'}" for k, v in shown.items()]
        if len(figures) > 3:
            detail.insert(0, f"{len(figures) - len(missed)} of {len(figures)} do")
        self.lines.append(f"{'MISS' if missed else 'pass'}  {goal}: {', '.join(detail)}")

    def mean(self, goal: str, figures: Figures, least: float) -> None:
        known = [value for value in figures.values() if value is not None]
        if known:
            mean = geometric_mean(known)
            verdict = "pass" if mean >= least and len(known) == len(figures) else "MISS"
            self.lines.append(
                f"{verdict}  geometric mean at least {least:g}x {goal}: "
                f"{mean:.2f}x over {len(known)} workloads"
            )

    def growth(self, pairs: Mapping[str, str]) -> Figures:
        """Each key's time over that of its value."""
        measured = [name for name, base in pairs.items() if base in self.rows]
        return self.figures(measured, lambda row: ratio(row.ours, self.rows[pairs[row.name]].ours))


def _over(*peers: str, relaxed: bool = False) -> Callable[[Row], float | None]:
    return lambda row: row.speedup(peers or None, relaxed)


def _over_form(form: str) -> Callable[[Row], float | None]:
    return lambda row: ratio(row.forms.get("torch", {}).get(form), row.ours)


def _to_floor(row: Row) -> float | None:
    return ratio(row.ours, row.floor)


def _cuda_goals(judge: _Judge) -> None:
    core, figures = judge.group("core"), judge.figures
    to_target = figures(core, lambda row: ratio(row.ours, row.target))
    judge.each("each takes at most 1.05x its target", to_target, most=1.05)
    judge.mean("the fastest peer", figures(core, _over()), 1.3)
    judge.mean("PyTorch eager", figures(core, _over("torch")), 2)
    ordering = [name for name in core if name.startswith(("scatter_", "push_"))]
    judge.mean("PyTorch's deterministic mode", figures(ordering, _over("det")), 9)
    relaxed = figures(core, _over(relaxed=True))
    judge.each("relaxed, each at least 0.95x the fastest peer", relaxed, 0.95)
    hot = figures(["hot_row", "hot_bins"], _over("torch"))
    judge.each("hot keys at least 1x PyTorch's atomics", hot, 1)
    small = figures(["small_push_add"], lambda row: ratio(row.ours, row.peer("torch")))
    judge.each("a small sum takes at most 3x PyTorch's atomics", small, most=3)
    moves = figures(["concat", "split", "copy_transposed"], _to_floor)
    judge.each("concat, split and transpose take at most 1.25x the floor", moves, most=1.25)


def _cpu_goals(judge: _Judge) -> None:
    core, figures = judge.group("core"), judge.figures
    over_peers = _over(*CPU_PEERS)
    judge.mean("the fastest of eager, compiled and NumPy", figures(core, over_peers), 1.8)
    others = [name for name in core if name not in CHECKED_FIRST]
    judge.each("each at least 0.95x the fastest of those", figures(others, over_peers), 0.95)
    judge.each("element scatters at least 0.75x", figures(CHECKED_FIRST, over_peers), 0.75)
    by_default = figures(CHECKED_FIRST, over_peers)
    behind = [name for name, value in by_default.items() if value is None or value < 0.95]
    relaxed = figures(behind, _over(*CPU_PEERS, relaxed=True))
    judge.each("those under 0.95x reach it relaxed", relaxed, 0.95)
    dense = [n for n in core if n.startswith(("stack", "unstack", "compare")) and n != "stack_many"]
    judge.each(
        "stack, unstack and compare take at most 1.5x the floor",
        figures(dense, _to_floor),
        most=1.5,
    )


def _shared_goals(judge: _Judge) -> None:
    figures = judge.figures
    judge.each("a 4x4 gather at least 1x torch.gather", figures(["tiny_gather"], _over("torch")), 1)
    tenfold = {name: name.replace("_10x", "_1x") for name in judge.rows if name.endswith("_10x")}
    judge.each("ten times the indices take at most 12x", judge.growth(tenfold), most=12)
    tables = judge.growth({"update_huge_table": "update_small_table"})
    judge.each("100 rows cost the same (at most 1.2x) in a huge table", tables, most=1.2)
    bags = figures(["pool_bags"], _over_form("embedding_bag"))
    judge.each("pool_rows at least 1x embedding_bag", bags, 1)
    fused = figures(["pool_moe", "pool_graph"], _over_form("gather, index_add_"))
    judge.each("pool_rows at least 2x gather, multiply and index_add_", fused, 2)
    others = [name for name in judge.group("family") if not name.startswith("pool_")]
    judge.each("the wider family at least 0.95x the fastest peer", figures(others, _over()), 0.95)


def verdicts(results: Results) -> list[str]:
    """A line for each goal that the run has figures for."""
    judge = _Judge(results)
    (_cuda_goals if results.device == "cuda" else _cpu_goals)(judge)
    _shared_goals(judge)
    return judge.lines


def means(results: Results) -> Iterator[str]:
    """For each group, the geometric mean of our speed-up over each peer."""
    judge = _Judge(results)
    over = {"fastest peer": _over(), **{peer: _over(peer) for peer in results.peers}}
    for group in dict.fromkeys(row.group for row in results.rows if row.group != "limits"):
        parts = []
        for label, figure in over.items():
            if known := [v for v in judge.figures(judge.group(group), figure).values() if v]:
                parts.append(f"{label} {geometric_mean(known):.2f}x ({len(known)})")
        if parts:
            yield f"{group}, geometric mean of the speed-up over: {', '.join(parts)}"
