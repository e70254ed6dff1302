"""What a run measured, and its JSON form. Times are microseconds a call."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Row:
    name: str
    group: str
    input: str
    floor: float | None = None
    writes: bool = False
    # A point of the sweep.
    ids: str = ""
    width: int = 0
    entries: int = 0
    # Keyed by "declops", "waiting", "relaxed", "max" or "baseline".
    ours: dict[str, float] = field(default_factory=dict)
    # GPU time in a replayed CUDA graph, keyed by "declops", "baseline" or "torch".
    graph: dict[str, float] = field(default_factory=dict)
    # peer: {form: time}
    forms: dict[str, dict[str, float]] = field(default_factory=dict)
    # Keyed by one of ours, "inputs", "profiler" or "peer (form)".
    failures: dict[str, str] = field(default_factory=dict)
    kernels: dict[str, list[tuple[str, float, float]]] = field(default_factory=dict)

    def peer(self, name: str) -> float | None:
        return min(self.forms.get(name, {}).values(), default=None)

    def fastest(self) -> tuple[float, str] | None:
        times = ((time, peer) for peer, forms in self.forms.items() for time in forms.values())
        return min(times, default=None)

    def speedup(self, mode: str = "declops") -> float | None:
        """The fastest peer's time over ours."""
        fastest = self.fastest()
        return ratio(fastest[0] if fastest else None, self.ours.get(mode))

    def gain(self) -> float | None:
        """The baseline's time over ours."""
        return ratio(self.ours.get("baseline"), self.ours.get("declops"))

    def device_time(self, who: str) -> float | None:
        """In a graph where one was timed, so without the cost of a launch."""
        return self.graph.get(who) if self.graph else self.ours.get(who) or self.peer(who)

    @property
    def failed(self) -> bool:
        """Whether declops, rather than a peer, went unmeasured."""
        return bool(self.failures.keys() - {"profiler", *self.failed_peers})

    @property
    def failed_peers(self) -> list[str]:
        """Each "peer (form)" that went unmeasured."""
        return [who for who in self.failures if who.endswith(")")]


@dataclass
class Results:
    device: str
    hardware: str
    command: str
    versions: dict[str, str]
    shrink: int
    copy_rate: float
    peers: list[str]
    has_baseline: bool = False
    rows: list[Row] = field(default_factory=list)

    def series(self) -> dict[tuple[str, int], list[Row]]:
        """The sweep's rows by their ids and width, in the order of their entries."""
        series: dict[tuple[str, int], list[Row]] = {}
        for row in sorted(self.rows, key=lambda row: row.entries):
            if row.entries:
                series.setdefault((row.ids, row.width), []).append(row)
        return series

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(**{**fields, "rows": [Row(**row) for row in fields["rows"]]})


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None
