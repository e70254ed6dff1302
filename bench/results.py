"""What a run measured, and its JSON form. Times are microseconds a call."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

# The copy rate, in GB/s, of the H100 for which the workloads' targets were set.
TARGET_COPY_RATE = 3018


@dataclass
class Row:
    name: str
    group: str
    input: str
    floor: float | None = None
    target: float | None = None
    ours: float | None = None
    relaxed: float | None = None
    # peer: {form: time}
    forms: dict[str, dict[str, float]] = field(default_factory=dict)
    # Keyed by "declops", "relaxed", "inputs", "profiler" or "peer (form)".
    failures: dict[str, str] = field(default_factory=dict)
    kernels: dict[str, list[tuple[str, float, float]]] = field(default_factory=dict)

    def peer(self, name: str) -> float | None:
        return min(self.forms.get(name, {}).values(), default=None)

    def fastest(self, among: Collection[str] | None = None) -> tuple[float, str] | None:
        return min(
            (
                (time, peer)
                for peer, forms in self.forms.items()
                for time in forms.values()
                if among is None or peer in among
            ),
            default=None,
        )

    def speedup(self, among: Collection[str] | None = None, relaxed: bool = False) -> float | None:
        """The fastest peer's time over ours. An op with no relaxed mode counts its only one."""
        fastest = self.fastest(among)
        ours = self.ours
        if relaxed and (self.relaxed or "relaxed" in self.failures):
            ours = self.relaxed
        return ratio(fastest[0] if fastest else None, ours)

    @property
    def failed(self) -> bool:
        """Whether declops, rather than a peer, went unmeasured."""
        return bool(self.failures.keys() & {"declops", "relaxed", "inputs"})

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
    rows: list[Row] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(**{**fields, "rows": [Row(**row) for row in fields["rows"]]})


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None
