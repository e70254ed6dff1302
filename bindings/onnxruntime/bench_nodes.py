"""Times each node in declops and in ONNX Runtime's built-in CPU kernel, at three sizes."""

import argparse
import re
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import ModelProto, helper

import declops.onnxruntime

# The side of the square f32 input, and how many copies of the node one run holds.
SIZES = {"tiny": (4, 500), "medium": (128, 20), "large": (2048, 1)}
ROUNDS = 5

Array = NDArray[Any]


class Case(NamedTuple):
    name: str  # the operator, then what sets the case apart
    inputs: list[Array]
    attributes: dict[str, Any]
    outputs: int = 1


def cases(n: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, n, n), np.float32)
    rows, index = rng.integers(0, n, n), rng.integers(0, n, (n, n))
    pairs = rng.integers(0, n, (n * n // 4, 2))
    # The built-in ScatterND races on duplicates, so its results are checked without any.
    distinct_rows = rng.permutation(n)[:, None]
    distinct_pairs = np.stack(np.divmod(rng.permutation(n * n)[: n * n // 4], n), axis=1)
    edges = np.repeat(rows[:, None], n, axis=1)
    side = max(2, n // 16)
    heads = x.reshape(-1, side, 2 if n < 16 else 4, side)
    zero = np.zeros((), np.float32)

    yield Case("Gather rows", [x, rows], {})
    yield Case("Gather columns", [x, rows], {"axis": 1})
    yield Case("GatherElements axis 0", [x, index], {})
    yield Case("GatherElements axis 1", [x, index], {"axis": 1})
    yield Case("GatherND rows", [x, rows[:, None]], {})
    yield Case("GatherND elements", [x, pairs], {})
    yield Case("ScatterElements axis 1", [x, index, y], {"axis": 1})
    yield Case("ScatterElements add rows", [x, edges, y], {"reduction": "add"})
    yield Case("ScatterND rows", [x, distinct_rows, y], {})
    yield Case("ScatterND add rows", [x, distinct_rows, y], {"reduction": "add"})
    yield Case("ScatterND elements", [x, distinct_pairs, y.ravel()[: n * n // 4]], {})
    yield Case("Concat axis 0", [x, y], {"axis": 0})
    yield Case("Concat axis 1", [x, y], {"axis": 1})
    yield Case("Split axis 0", [x], {"num_outputs": 2}, outputs=2)
    yield Case("Split axis 1", [x], {"num_outputs": 4, "axis": 1}, outputs=4)
    yield Case("Transpose matrix", [x], {})
    yield Case("Transpose heads", [heads], {"perm": [0, 2, 1, 3]})
    yield Case("Transpose keys", [heads], {"perm": [0, 2, 3, 1]})
    yield Case("Where", [x > 0, x, y], {})
    yield Case("Where scalar", [x > 0, x, zero], {})
    yield Case("Equal i64", [index, np.array(1)], {})
    for comparison in ("Less", "Greater", "LessOrEqual", "GreaterOrEqual"):
        yield Case(comparison, [x, zero], {})


def build(case: Case, copies: int) -> ModelProto:
    """Only the last copy's outputs leave the graph. With no optimizer, the others still run."""
    inputs = [
        helper.make_tensor_value_info(f"x{i}", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for i, x in enumerate(case.inputs)
    ]
    nodes = [
        helper.make_node(
            case.name.split()[0],
            [value.name for value in inputs],
            [f"y{copy}_{i}" for i in range(case.outputs)],
            **case.attributes,
        )
        for copy in range(copies)
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
    graph = helper.make_graph(nodes, case.name, inputs, outputs)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def open_session(model: ModelProto, ours: bool, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not ours:
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return declops.onnxruntime.session(model, "cpu", options)


def median_seconds(call: Callable[[], object], budget: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_run(
    case: Case, copies: int, ours: bool, settings: argparse.Namespace
) -> tuple[float, list[Array]]:
    """One session at a time is alive, because an idle one's threads spin."""
    session = open_session(build(case, copies), ours, settings.threads)
    feeds = {f"x{i}": x for i, x in enumerate(case.inputs)}
    outputs: list[Array] = session.run(None, feeds)
    binding = session.io_binding()
    for name, x in feeds.items():
        binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(x))
    for value, y in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(value.name, onnxruntime.OrtValue.ortvalue_from_numpy(y))
    session.run_with_iobinding(binding)
    budget = settings.seconds / ROUNDS
    return median_seconds(lambda: session.run_with_iobinding(binding), budget), outputs


def compare(case: Case, copies: int, settings: argparse.Namespace) -> tuple[float, float]:
    """Seconds for one node, built in and in declops, each the best of rounds that alternate."""
    best: dict[tuple[bool, int], float] = {}
    for _ in range(ROUNDS):
        results = []
        for ours in (False, True):
            for count in {1, copies}:
                seconds, outputs = time_run(case, count, ours, settings)
                best[ours, count] = min(seconds, best.get((ours, count), seconds))
            results.append(outputs)
        if not all(np.array_equal(*pair) for pair in zip(*results, strict=True)):
            raise SystemExit(f"{case.name}: the outputs differ")
    if copies == 1:
        return best[False, 1], best[True, 1]
    # The difference leaves out the fixed cost of a run.
    built_in, in_declops = ((best[p, copies] - best[p, 1]) / (copies - 1) for p in (False, True))
    return built_in, in_declops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a pattern to find in nodes' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", type=int, default=0, help="0 leaves it to the host")
    parser.add_argument("--seconds", type=float, default=0.1, help="time each model this long")
    settings = parser.parse_args()

    print(f"ONNX Runtime {onnxruntime.__version__}: built-in µs / declops µs = speed-up\n")
    print("| node |", *(f"{size} |" for size in settings.sizes))
    print("| --- |" + " ---: |" * len(settings.sizes))
    for row in zip(*(cases(SIZES[size][0]) for size in settings.sizes), strict=True):
        if not re.search(settings.filter, row[0].name):
            continue
        print(f"| {row[0].name} |", end="")
        for size, case in zip(settings.sizes, row, strict=True):
            theirs, ours = (1e6 * seconds for seconds in compare(case, SIZES[size][1], settings))
            digits = 2 if ours < 10 else 0
            print(f" {theirs:.{digits}f} / {ours:.{digits}f} = **{theirs / ours:.2f}** |", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
