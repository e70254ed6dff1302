"""The benchmark's checks and verdicts. No test here depends on a time."""

import json
import mmap
from unittest import mock

import pytest
import torch

import declops
from script_support import load, run_main
from torch_support import on_each_device

bench, checks, goals, inputs, results, timing = (
    load(f"bench.{name}", ".")
    for name in ("__main__", "checks", "goals", "inputs", "results", "timing")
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
    peers = "torch,numpy" if device == "cpu" else "torch"
    status, _ = run_main(bench, device, "^(?!update_huge)", "--peers", peers, *quickly)
    rows = json.loads((tmp_path / f"{device}.json").read_text())["rows"]
    assert status == 0
    assert [row["failures"] for row in rows if row["failures"]] == []
    assert sum(row["group"] == "core" for row in rows) == 34

    run_main(bench, "--report", tmp_path / f"{device}.json", "--out", tmp_path / "again")
    for name in (f"{device}.md", f"{device}.svg"):
        assert (tmp_path / "again" / name).read_text() == (tmp_path / name).read_text()


def test_a_wrong_result_is_reported_and_the_run_goes_on(quickly):
    with mock.patch.object(declops, "copy", lambda x, out: out):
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
    assert list(row["forms"]["numpy"].values()) == pytest.approx([row["ours"]])


def test_verdicts():
    rows = [
        results.Row(
            "near", "core", "", target=100, ours=104, forms={"torch": {"a": 416, "b": 999}}
        ),
        results.Row("far", "core", "", target=100, ours=200, forms={"torch": {"a": 100}}),
    ]
    assert goals.verdicts(results.Results("cuda", "", "", {}, 1, 3000, ["torch"], rows)) == [
        "MISS  each takes at most 1.05x its target: far 2.00x",
        "pass  geometric mean at least 1.3x the fastest peer: 1.41x over 2 workloads",
        "MISS  geometric mean at least 2x PyTorch eager: 1.41x over 2 workloads",
        "MISS  relaxed, each at least 0.95x the fastest peer: far 0.50x",
    ]
