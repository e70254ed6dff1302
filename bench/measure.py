"""Runs one workload: builds it, then checks and times declops and each peer."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import declops

from . import timing
from .case import Case, Form
from .inputs import Inputs
from .peers import Call, Peer
from .results import TARGET_COPY_RATE, Results, Row
from .workloads import Workload


@contextmanager
def _noting_failure(row: Row, who: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whatever one library does, the others still get their turn.
        first_line = str(error).strip().partition("\n")[0]
        row.failures[who] = f"{type(error).__name__}: {first_line[:200]}"


class _Declops(Peer):
    """It takes the torch tensors as they are, and works on torch's stream."""

    @contextmanager
    def mode(self) -> Iterator[None]:
        try:
            yield
        finally:
            declops.synchronize()


@dataclass(frozen=True)
class _Rival:
    name: str
    label: str  # of a peer's form; empty for ours
    peer: Peer
    form: Form

    @property
    def title(self) -> str:
        return f"{self.name} ({self.label})" if self.label else self.name

    def bind_and_check(self, case: Case, bindings: ExitStack) -> Call:
        case.reset()
        call = bindings.enter_context(self.peer.bind(case, self.form))
        with self.peer.mode():
            result = call()
            self.peer.wait(result)
        case.check(result, self.name == "declops")
        return call


@dataclass(frozen=True)
class Meter:
    results: Results
    peers: Mapping[str, Peer]
    seconds: float
    profile: bool

    def measure(self, group: str, workload: Workload) -> Row:
        results = self.results
        inputs = Inputs(results.device, results.shrink)
        row = Row(workload.name, group, workload.recipe.describe(inputs))
        if workload.target and results.device == "cuda" and results.shrink == 1:
            row.target = workload.target * TARGET_COPY_RATE / results.copy_rate
        with _noting_failure(row, "inputs"), ExitStack() as bindings:
            case = workload.recipe.build(inputs)
            row.floor = case.least_bytes / results.copy_rate / 1e3
            calls = []
            for rival in self._rivals(workload, case):
                with _noting_failure(row, rival.title):
                    calls.append((rival, rival.bind_and_check(case, bindings)))
            self._time_in_turns(calls, row)
            for rival, call in calls:
                if self.profile and not rival.label:
                    with _noting_failure(row, "profiler"):
                        row.kernels[rival.name] = timing.kernel_times(call)
        return row

    def _rivals(self, workload: Workload, case: Case) -> Iterator[_Rival]:
        ours = _Declops(self.results.device)
        yield _Rival("declops", "", ours, case.ours)
        if case.relaxed:
            yield _Rival("relaxed", "", ours, case.relaxed)
        for name, peer in self.peers.items():
            if workload.peers is None or name in workload.peers:
                for label, form in peer.forms(case).items():
                    yield _Rival(name, label, peer, form)

    def _time_in_turns(self, calls: list[tuple[_Rival, Call]], row: Row) -> None:
        watches = [(rival, timing.Stopwatch(call, rival.peer.wait)) for rival, call in calls]
        for _ in range(timing.TURNS):
            for rival, watch in watches:
                with _noting_failure(row, rival.title), rival.peer.mode():
                    watch.take_turn(self.seconds / timing.TURNS)
            watches = [each for each in watches if each[0].title not in row.failures]
        for rival, watch in watches:
            if rival.label:
                row.forms.setdefault(rival.name, {})[rival.label] = watch.median_us()
            elif rival.name == "relaxed":
                row.relaxed = watch.median_us()
            else:
                row.ours = watch.median_us()
