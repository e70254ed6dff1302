"""The benchmark's checks and summaries. No test here depends on a time."""

import ctypes
import json
import mmap
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
import torch

import declops
from script_support import load, run_main
from torch_support import on_each_device

bench, checks, inputs, results, summary, timing = (
    load(f"bench.{name}", ".")
    for name in ("__main__", "checks", "inputs", "results", "summary", "timing")
)


@pytest.fixture
def quickly(tmp_path):
    with (
        mock.patch.object(timing, "keep_freed_memory"),
        mock.patch.object(timing.Stopwatch, "take_turn"),
        mock.patch.object(timing.Stopwatch, "median_us", return_value=10.0),
        mock.patch.object(timing, "copy_rate", return_value=20.0),
    ):
        yield ["--shrink", 2048, "--out", tmp_path]


@on_each_device
def test_declops_and_the_peers_pass_the_checks(device, quickly, tmp_path):
    peers = "torch,csr,numpy" if device == "cpu" else "torch,csr"
    options = ["--peers", peers, "--groups", "core,limits,family,sparse,segments,sweep", *quickly]
    status, _ = run_main(bench, device, "^(?!update_huge)", *options)
    rows = json.loads((tmp_path / f"{device}.json").read_text())["rows"]
    assert status == 0
    assert [row["failures"] for row in rows if row["failures"]] == []
    assert sum(row["group"] == "core" for row in rows) == 34
    assert all("csr" in row["forms"] for row in rows if row["group"] == "sparse")

    run_main(bench, "--report", tmp_path / f"{device}.json", "--out", tmp_path / "again")
    for name in (f"{device}.md", f"{device}.svg", f"{device}-sweep.svg"):
        assert (tmp_path / "again" / name).read_text() == (tmp_path / name).read_text()


@on_each_device
def test_the_everyday_workloads_pass_the_checks(device, quickly, tmp_path):
    status, printed = run_main(bench, device, "--groups", "everyday", "--peers", "torch", *quickly)
    assert status == 0, printed
    assert "everyday, over torch: 1.00x on 24" in printed
    assert ("over torch, in GPU time: 1.00x on 24" in printed) == (device == "cuda")


def test_a_baseline_runs_on_its_own_library(quickly):
    site = Path(declops.__file__).parents[1]
    status, printed = run_main(bench, "^(where|concat)$", "--baseline", site, *quickly)
    assert status == 0
    assert "family, over the baseline: 1.00x on 2" in printed
    functions = [
        ctypes.CDLL(package._core.__file__).dop_context_run
        for package in (declops, sys.modules["declops_baseline"])
    ]
    assert len({ctypes.cast(function, ctypes.c_void_p).value for function in functions}) == 2


def test_a_wrong_result_is_reported_and_the_run_goes_on(quickly):
    with mock.patch.object(declops, "copy", lambda x, out, check: out):
        status, printed = run_main(bench, "^(copy_transposed|where)$", "--peers", "none", *quickly)
    assert status == 1
    assert "declops failed: WrongResultError" in printed
    assert "FAILED: copy_transposed\n" in printed
    assert "\nwhere " in printed


def test_jax_is_not_timed_on_fewer_cores_than_its_rivals(quickly, tmp_path):
    pytest.importorskip("jax")
    with (
        mock.patch("os.sched_getaffinity", return_value={0}),
        mock.patch.object(torch, "get_num_threads", return_value=4),
    ):
        _, printed = run_main(bench, "^where$", "--peers", "torch,jax", *quickly)
    assert "jax is left out: it would get 1 of 4 cores" in printed
    assert json.loads((tmp_path / "cpu.json").read_text())["peers"] == ["torch"]


@pytest.mark.skipif(
    not all(map(find_spec, ("torch_geometric", "numpy_groupies", "numba"))),
    reason="needs the dependency group bench",
)
@on_each_device
def test_the_specialists_of_segments_pass_the_checks(device, quickly, tmp_path):
    names = "^(softmax_sorted|segment_arg_1|segment_arg_16)$"
    status, printed = run_main(bench, device, names, "--peers", "pyg,groupies", *quickly)
    *args, softmax = json.loads((tmp_path / f"{device}.json").read_text())["rows"]
    assert status == 0
    assert "failed" not in printed
    assert list(softmax["forms"]["pyg"]) == ["softmax", "softmax by ptr"]
    assert [("groupies" in row["forms"], "max" in row["ours"]) for row in args] == 2 * [
        (device == "cpu", True)
    ]


def test_an_absent_peer_is_left_out_with_the_reason(quickly, tmp_path):
    with mock.patch.dict(sys.modules, {"torch_geometric.utils": None}):
        status, printed = run_main(bench, "^softmax_4$", "--peers", "torch,pyg", *quickly)
    assert status == 0
    assert "pyg is left out: import of torch_geometric.utils" in printed
    assert json.loads((tmp_path / "cpu.json").read_text())["peers"] == ["torch"]


def test_a_cpu_takes_a_medium_extent_whole():
    extents = [inputs.Inputs("cpu", shrink).medium(800) for shrink in (1, inputs.CPU_SHRINK, 80)]
    assert extents == [800, 800, 80]


@pytest.mark.parametrize("reduce", ["add", "none"])
def test_another_order_passes_only_as_unordered(reduce):
    make = inputs.Inputs("cpu", 1)
    dest, keys, src = (
        make.values(torch.float32, 9, 8),
        make.uniform(9, 99),
        make.values(torch.float32, 99, 8),
    )
    check = checks.equals_loop(dest, keys, src, reduce)
    check(declops.push_rows(dest, keys, src, reduce=reduce), True)
    backwards = declops.push_rows(dest, keys.flip(0), src.flip(0), reduce=reduce)
    check(backwards, False)
    with pytest.raises(checks.WrongResultError):
        check(backwards, True)


def test_calls_that_fault_in_pages_are_not_timed():
    clock, calls = [0.0], []

    def call():
        fresh = len(calls) < 8
        calls.append(fresh)
        clock[0] += 0.4 if fresh else 0.01
        if fresh:
            with mmap.mmap(-1, 1 << 22) as pages:
                pages.madvise(mmap.MADV_NOHUGEPAGE)
                pages.write(bytes(1 << 22))

    with mock.patch.object(timing, "time", mock.Mock(perf_counter=lambda: clock[0])):
        watch = timing.Stopwatch(call, lambda _: None)
        watch.take_turn(0.01)
        assert watch.median_us() == pytest.approx(10_000)


def test_a_slow_spell_of_the_machine_falls_on_all_rivals_alike(tmp_path):
    """Every call costs the same, but for the run's first 40%, when all are three times slower."""
    clock = [0.0]

    def tick():
        clock[0] += 0.003 if clock[0] < 0.8 else 0.001
        return clock[0]

    with (
        mock.patch.object(timing, "keep_freed_memory"),
        mock.patch.object(timing, "copy_rate", return_value=20.0),
        mock.patch.object(timing, "BATCH_SECONDS", 0.0001),
        mock.patch.object(timing, "time", mock.Mock(perf_counter=tick)),
    ):
        options = ["--peers", "numpy", "--seconds", 0.5, "--shrink", 2048, "--out", tmp_path]
        run_main(bench, "^where$", *options)
    (row,) = json.loads((tmp_path / "cpu.json").read_text())["rows"]
    assert list(row["forms"]["numpy"].values()) == pytest.approx([row["ours"]["declops"]])


def test_a_mean_covers_a_whole_set_or_is_not_given():
    def row(name, ours, writes=False, **peers):
        forms = {peer: {"best": us, "other": 9999} for peer, us in peers.items()}
        return results.Row(name, "core", "", writes=writes, ours={"declops": ours}, forms=forms)

    rows = [row("read", 100, torch=800, jax=400), row("write", 200, True, torch=100, det=600)]
    run = results.Results("cpu", "", "", {}, 1, 20, ["torch", "det", "jax"], rows=rows)
    assert list(summary.lines(run)) == [
        "core, over the fastest peer: 1.41x on 2; 1 under 0.95x: write 0.50",
        "core, over torch: 2.00x on 2; 1 under 0.95x: write 0.50",
        "core, over det: 3.00x on 1",
        "core, over jax: no mean, as only 1 of 2 were timed",
    ]
