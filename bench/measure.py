"""Runs one workload: builds it, then checks and times declops and each peer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import declops

from . import timing
from .case import Case, Form
from .inputs import Inputs
from .peers import Peer
from .results import TARGET_COPY_RATE, Results, Row
from .workloads import Workload


@contextmanager
def _noting_failure(row: Row, who: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whatever one library does, the others still get their turn.
        first_line = str(error).strip().partition("\n")[0]
        row.failures[who] = f"{type(error).__name__}: {first_line[:200]}"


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
        with _noting_failure(row, "inputs"):
            case = workload.recipe.build(inputs)
            row.floor = case.least_bytes / results.copy_rate / 1e3
            self._time_declops(case, row)
            for name, peer in self.peers.items():
                if workload.peers is None or name in workload.peers:
                    for label, form in peer.forms(case).items():
                        with _noting_failure(row, f"{name} ({label})"):
                            time = self._time(peer, case, form, ordered=False)
                            row.forms.setdefault(name, {})[label] = time
        return row

    def _time_declops(self, case: Case, row: Row) -> None:
        # declops takes the torch tensors as they are, and works on torch's stream.
        caller = Peer(self.results.device)

        def time(who: str, form: Form) -> float | None:
            with _noting_failure(row, who):
                try:
                    median = self._time(caller, case, form, ordered=who == "declops")
                finally:
                    declops.synchronize()
                if self.profile:
                    with _noting_failure(row, "profiler"), caller.bind(case, form) as call:
                        row.kernels[who] = timing.kernel_times(call)
                return median
            return None

        row.ours = time("declops", case.ours)
        if case.relaxed:
            row.relaxed = time("relaxed", case.relaxed)

    def _time(self, peer: Peer, case: Case, form: Form, *, ordered: bool) -> float:
        case.reset()
        with peer.bind(case, form) as call:
            result = call()
            peer.wait(result)
            case.check(result, ordered)
            del result
            return timing.median_us(call, peer.wait, self.seconds)
