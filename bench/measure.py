"""Runs one workload: builds it, then checks and times declops and each peer."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType

import declops

from . import timing
from .case import Case, Form
from .inputs import Inputs
from .peers import Call, Peer
from .results import Results, Row
from .workloads import Workload

# Calls this small take longer to launch than to run, so a GPU also times them in a CUDA graph.
GROUPS_IN_GRAPHS = ("everyday", "sweep")
RIVALS_IN_GRAPHS = ("declops", "baseline", "torch")
CALLS_IN_A_GRAPH = 10


@contextmanager
def _noting_failure(row: Row, who: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whatever one library does, the others still get their turn.
        first_line = str(error).strip().partition("\n")[0]
        row.failures[who] = f"{type(error).__name__}: {first_line[:200]}"


class _Declops(Peer):
    """It takes the torch tensors as they are, and works on torch's stream."""

    def __init__(self, device: str, package: ModuleType) -> None:
        super().__init__(device)
        self._package = package

    @contextmanager
    def mode(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._package.synchronize()


@dataclass(frozen=True)
class _Rival:
    name: str
    label: str  # of a peer's form; empty for ours
    peer: Peer
    form: Form
    case: Case
    in_graph: bool = False

    @property
    def title(self) -> str:
        name = self.name + " in a graph" * self.in_graph
        return f"{name} ({self.label})" if self.label else name

    def check(self, call: Call) -> None:
        self.case.reset()
        with self.peer.mode():
            result = call()
            self.peer.wait(result)
        self.case.check(result, not self.label and self.name != "relaxed")

    def record(self, row: Row, us: float) -> None:
        if self.in_graph:
            us /= CALLS_IN_A_GRAPH
            row.graph[self.name] = min(us, row.graph.get(self.name, us))
        elif self.label:
            row.forms.setdefault(self.name, {})[self.label] = us
        else:
            row.ours[self.name] = us


def _swap_builds(watches: list[tuple[_Rival, timing.Stopwatch]]) -> None:
    """The later of two builds finds the threads awake and the caches warm, so they swap."""
    places = {rival.title: place for place, (rival, _) in enumerate(watches)}
    if "declops" in places and "baseline" in places:
        ours, other = places["declops"], places["baseline"]
        watches[ours], watches[other] = watches[other], watches[ours]


@dataclass(frozen=True)
class Meter:
    results: Results
    peers: Mapping[str, Peer]
    baseline: ModuleType | None
    seconds: float
    profile: bool

    def measure(self, group: str, workload: Workload) -> Row:
        results = self.results
        inputs = Inputs(results.device, results.shrink)
        row = Row(workload.name, group, workload.recipe.describe(inputs))
        if workload.point:
            row.ids, row.width, row.entries = workload.point
        with _noting_failure(row, "inputs"), ExitStack() as bindings:
            case = workload.recipe.build(inputs)
            row.floor = case.least_bytes / results.copy_rate / 1e3
            row.writes = case.initial is not None
            calls = []
            for rival in self._rivals(workload, case):
                with _noting_failure(row, rival.title):
                    call = bindings.enter_context(rival.peer.bind(rival.case, rival.form))
                    rival.check(call)
                    calls.append((rival, call))
            graphs = []
            if results.device == "cuda" and group in GROUPS_IN_GRAPHS:
                graphs = list(self._captured(calls, row))
            self._time_in_turns(calls + graphs, row)
            for rival, call in calls:
                if self.profile and not rival.label and rival.name != "waiting":
                    with _noting_failure(row, "profiler"):
                        row.kernels[rival.name] = timing.kernel_times(call)
        return row

    def _rivals(self, workload: Workload, case: Case) -> Iterator[_Rival]:
        def ours(name: str, form: Form, package: ModuleType, check: bool | None) -> _Rival:
            peer = _Declops(self.results.device, package)
            return _Rival(name, "", peer, partial(form, package, check), case)

        yield ours("declops", case.ours, declops, False)
        if self.results.device == "cuda":
            yield ours("waiting", case.ours, declops, None)
        if self.baseline:
            yield ours("baseline", case.ours, self.baseline, False)
        elif case.relaxed and not workload.point:
            yield ours("relaxed", case.relaxed, declops, False)
        if alone := case.max_alone:
            yield replace(ours("max", alone.ours, declops, False), case=alone)
        for name, peer in self.peers.items():
            if workload.peers is None or name in workload.peers:
                for label, form in peer.forms(case).items():
                    yield _Rival(name, label, peer, form, case)

    def _captured(
        self, calls: list[tuple[_Rival, Call]], row: Row
    ) -> Iterator[tuple[_Rival, Call]]:
        for rival, call in calls:
            if rival.name not in RIVALS_IN_GRAPHS:
                continue
            replayed, replay = replace(rival, in_graph=True), None
            with _noting_failure(row, replayed.title):
                if not rival.label:
                    replayed.check(timing.capture(call, 1))
                replay = timing.capture(call, CALLS_IN_A_GRAPH)
            if replay is not None:
                yield replayed, replay

    def _time_in_turns(self, calls: list[tuple[_Rival, Call]], row: Row) -> None:
        watches = [(rival, timing.Stopwatch(call, rival.peer.wait)) for rival, call in calls]
        for _ in range(timing.TURNS):
            for rival, watch in watches:
                with _noting_failure(row, rival.title), rival.peer.mode():
                    watch.take_turn(self.seconds / timing.TURNS)
            watches = [each for each in watches if each[0].title not in row.failures]
            _swap_builds(watches)
        for rival, watch in watches:
            rival.record(row, watch.median_us())
