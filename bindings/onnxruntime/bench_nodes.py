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
# Each round makes its sessions and buffers anew, as their addresses can matter.
ROUNDS = 5
CALLS_A_TURN = 3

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
    options.add_session_config_entry("ep.declopsexecutionprovider.threads", str(threads))
    options.use_per_session_threads = False
    options.log_severity_level = 3
    if not ours:
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return declops.onnxruntime.session(model, "cpu", options)


def bind(
    session: onnxruntime.InferenceSession, inputs: list[Array], outputs: list[Array]
) -> Callable[[], object]:
    binding = session.io_binding()
    for value, x in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_ortvalue_input(value.name, onnxruntime.OrtValue.ortvalue_from_numpy(x))
    for value, y in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(value.name, onnxruntime.OrtValue.ortvalue_from_numpy(y))
    return lambda: session.run_with_iobinding(binding)


def seconds_of(call: Callable[[], object]) -> float:
    """Of the last of some calls, by when the caches hold what this one leaves there."""
    for _ in range(CALLS_A_TURN - 1):
        call()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def take_turns(case: Case, copies: int, settings: argparse.Namespace) -> Iterator[list[float]]:
    """Pairs of seconds for one node, built in and in declops, on the same buffers and threads."""
    counts = sorted({1, copies})
    sessions = [
        [open_session(build(case, count), ours, settings.threads) for count in counts]
        for ours in (False, True)
    ]
    inputs = [x.copy() for x in case.inputs]
    feeds = {f"x{i}": x for i, x in enumerate(inputs)}
    expected, outputs = (side[-1].run(None, feeds) for side in sessions)
    if not all(np.array_equal(*pair) for pair in zip(expected, outputs, strict=True)):
        raise SystemExit(f"{case.name}: the outputs differ")
    sides = [[bind(session, inputs, outputs) for session in side] for side in sessions]
    end = time.perf_counter() + settings.seconds / ROUNDS
    while True:
        times = [[seconds_of(call) for call in side] for side in sides]
        # The difference leaves out the fixed cost of a run.
        yield [(t[1] - t[0]) / (copies - 1) if copies > 1 else t[0] for t in times]
        if time.perf_counter() > end:
            return


def compare(case: Case, copies: int, settings: argparse.Namespace) -> str:
    """The ratio is taken within each pair, so that a machine's changing pace cancels."""
    pairs = [pair for _ in range(ROUNDS) for pair in take_turns(case, copies, settings)]
    theirs, ours = (1e6 * statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(built_in / in_declops for built_in, in_declops in pairs)
    digits = 2 if ours < 10 else 0
    return f"{theirs:.{digits}f} / {ours:.{digits}f} = **{ratio:.2f}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a pattern to find in nodes' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", type=int, default=0, help="0 leaves it to the host")
    parser.add_argument("--seconds", type=float, default=0.75, help="time each cell this long")
    settings = parser.parse_args()
    # One pool for all sessions, or an idle one's threads would spin against the others.
    onnxruntime.set_global_thread_pool_sizes(settings.threads, 1)

    print(f"ONNX Runtime {onnxruntime.__version__}: built-in µs / declops µs = speed-up\n")
    print("| node |", *(f"{size} |" for size in settings.sizes))
    print("| --- |" + " ---: |" * len(settings.sizes))
    for row in zip(*(cases(SIZES[size][0]) for size in settings.sizes), strict=True):
        if not re.search(settings.filter, row[0].name):
            continue
        print(f"| {row[0].name} |", end="")
        for size, case in zip(settings.sizes, row, strict=True):
            print(f" {compare(case, SIZES[size][1], settings)} |", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
