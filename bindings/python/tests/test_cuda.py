"""Streams, graph capture and deferred errors. All of it needs a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import declops
from array_kinds import KINDS, Producer, only_kinds, run_python

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(
    "cuda:0" not in declops.devices() or not torch.cuda.is_available(), reason="no GPU"
)

COUNT = 1000


def hold(stream):
    """Keeps the stream busy for tens of milliseconds, so that misordered work overtakes it."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)


def side_stream(kind):
    if hasattr(kind, "cupy"):
        return torch.cuda.ExternalStream(kind.cupy.cuda.get_current_stream().ptr)
    return torch.cuda.current_stream()


def write_late(kind, array, value):
    """Queues a write behind a long wait, with the framework's own kernel."""
    target = array.inner if isinstance(array, Producer) else array
    target += 0  # loading a kernel may wait for the device
    hold(side_stream(kind))
    target += value


def warmed(call):
    """The first call on a stream may wait for the device, which would hide a fault of order."""
    call()
    declops.synchronize()
    torch.cuda.synchronize()
    return call


@only_kinds("stream")
def test_work_follows_the_current_stream(kind):
    x = kind.array([0] * COUNT)
    call = warmed(lambda: declops.pull_rows(x, [0, COUNT - 1]))
    write_late(kind, x, 7)
    assert kind.list(call()) == [7, 7]


@only_kinds("torch-cuda-stream", "cupy-cuda-stream")
def test_a_call_does_not_wait_but_synchronize_does(kind):
    x, index, stream = kind.array([1, 2]), kind.index([1]), side_stream(kind)
    call = warmed(lambda: declops.where(declops.scalar_bool(x, 1, op="gt"), x, 0))
    second = warmed(lambda: declops.gather(x, index))
    hold(stream)
    call(), second()
    assert not stream.query()
    declops.synchronize()
    assert stream.query()


@only_kinds("stream")
def test_lists_and_numbers_last_until_their_work_has_run(kind):
    x, mask = kind.array(range(20)), kind.array([False], bool)
    hold(side_stream(kind))
    results = [declops.where(mask, declops.pull_rows(x, [0]), i) for i in range(20)]
    rows = [declops.pull_rows(x, [i]) for i in range(20)]
    assert [kind.list(each) for each in results + rows] == [[i] for i in range(20)] * 2


@pytest.mark.parametrize("first", ["torch-cuda-stream", "cupy-cuda-stream", "jax-cuda"])
@pytest.mark.parametrize("second", ["torch-cuda-stream", "cupy-cuda-stream", "dlpack-cuda-stream"])
def test_frameworks_on_different_streams_are_ordered(first, second):
    with KINDS[first]() as lead, KINDS[second]() as other:
        x, index, out = lead.array([5, 6]), other.index([0] * COUNT), other.array([0] * COUNT)
        call = warmed(lambda: declops.gather(x, index, out=out))
        write_late(other, index, 1)
        if lead.side_stream:
            hold(side_stream(lead))
            hold(side_stream(lead))
        call()
        assert other.list(out) == [6] * COUNT


@only_kinds("cuda")
def test_operands_on_two_devices(kind):
    with pytest.raises(ValueError, match="index is on cpu, but the first input is on cuda:0"):
        declops.gather(kind.array([1]), np.array([0]))
    with pytest.raises(ValueError, match="index is on cuda:0, but the first input is on cpu"):
        declops.gather(np.array([1]), kind.index([0]))


def test_pinned_memory_is_the_cpu():
    x = torch.arange(3).pin_memory()
    assert declops.pull_rows(x, [2]).tolist() == declops.pull_rows(Producer(x), [2]).tolist() == [2]


@only_kinds("cuda")
def test_no_call_raises_another_calls_bad_index(kind):
    x = kind.array([1, 2, 3])
    declops.gather(x, [0, 7])
    declops.gather(x, [8])
    assert kind.list(declops.gather(x, [2], check=True)) == [3]
    with pytest.raises(IndexError) as checked:
        declops.gather(x, [9], check=True)
    with pytest.raises(IndexError) as collected:
        declops.synchronize()
    assert (checked.value.value, collected.value.value, collected.value.position) == (9, 7, 1)
    declops.synchronize()


def test_synchronize_reports_every_stream():
    for value in (71, 72):
        with torch.cuda.stream(torch.cuda.Stream()):
            declops.gather(torch.zeros(3, device="cuda"), [value])
    with pytest.raises(IndexError) as caught:
        declops.synchronize()
    (note,) = caught.value.__notes__
    assert str(71 + 72 - caught.value.value) in note
    declops.synchronize()


def test_a_bad_index_outlives_its_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        declops.gather(cupy.zeros(3), [5])
    del stream
    with pytest.raises(IndexError):
        declops.synchronize()


def test_threads_get_their_own_bad_indices():
    x = torch.zeros(3, device="cuda")

    def bad_value(value):
        with pytest.raises(IndexError) as caught:
            declops.gather(x, [0, value], check=True)
        return caught.value.value

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bad_value, range(3, 200))) == list(range(3, 200))


def test_an_uncollected_bad_index_is_a_warning_at_exit():
    script = "import declops, torch; declops.gather(torch.zeros(3, device='cuda'), [41])"
    warning = run_python(script).stderr
    assert "never collected" in warning
    assert "41" in warning


def test_a_graph_replays_on_new_data_and_reports_a_bad_index():
    x, index = torch.zeros(64, 8, device="cuda"), torch.zeros(500, dtype=torch.int64, device="cuda")
    parts = [torch.zeros(4, device="cuda") for _ in range(600)]

    def step():
        rows = declops.pull_rows(x, index)
        rows = declops.where(declops.scalar_bool(rows, 0, op="gt"), rows, -0.5)
        return declops.push_rows(x, index, rows, reduce="add"), declops.stack(parts)

    warmed(step)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for seed in range(3):
        torch.manual_seed(seed)
        x.normal_(), index.random_(64), parts[599].normal_()
        graph.replay()
        assert all(map(torch.equal, captured, step()))
    declops.synchronize()
    index[3] = 64
    graph.replay()
    with pytest.raises(IndexError) as caught:
        declops.synchronize()
    assert (caught.value.position, caught.value.value) == (3, 64)


def test_a_list_is_refused_under_capture():
    x = torch.zeros(3, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        declops.copy(x)
        with pytest.raises(RuntimeError, match="index cannot be a list"):
            declops.gather(x, [0])


def test_empty_cache_keeps_a_bad_index():
    declops.gather(torch.zeros(3, device="cuda"), [5])
    declops.empty_cache()
    with pytest.raises(IndexError):
        declops.synchronize()
