"""Streams, graph capture and memory. All of it needs a GPU."""

import numpy as np
import pytest

import declops
from array_kinds import KINDS, Producer, only_kinds

torch = pytest.importorskip("torch")
from torch_support import NEEDS_GPU, hold, side_stream, warmed  # noqa: E402

pytestmark = NEEDS_GPU

COUNT = 1000


def write_late(kind, array, value):
    """Queues a write behind a long wait, with the framework's own kernel."""
    target = array.inner if isinstance(array, Producer) else array
    target += 0  # loading a kernel may wait for the device
    hold(side_stream(kind))
    target += value


@only_kinds("stream")
def test_work_follows_the_current_stream(kind):
    x = kind.array([0] * COUNT)
    call = warmed(lambda: declops.pull_rows(x, [0, COUNT - 1], check=False))
    write_late(kind, x, 7)
    assert kind.list(call()) == [7, 7]


@only_kinds("torch-cuda-stream", "cupy-cuda-stream")
def test_an_unchecked_call_does_not_wait_but_synchronize_does(kind):
    x, index, stream = kind.array([1, 2]), kind.index([1]), side_stream(kind)
    call = warmed(lambda: declops.where(declops.scalar_bool(x, 1, op="gt"), x, 0))
    second = warmed(lambda: declops.gather(x, index, check=False))
    hold(stream)
    call(), second()
    assert not stream.query()
    declops.synchronize()
    assert stream.query()


@only_kinds("stream")
def test_lists_and_numbers_last_until_their_work_has_run(kind):
    x, mask = kind.array(range(20)), kind.array([False], bool)
    hold(side_stream(kind))
    results = [declops.where(mask, declops.pull_rows(x, [0], check=False), i) for i in range(20)]
    rows = [declops.pull_rows(x, [i], check=False) for i in range(20)]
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


def test_a_list_and_a_wait_are_refused_under_capture():
    x = torch.zeros(3, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        declops.copy(x)
        with pytest.raises(RuntimeError, match="index cannot be a list"):
            declops.gather(x, [0])
        with pytest.raises(RuntimeError, match="check=True cannot wait"):
            declops.copy(x, check=True)


def test_empty_cache_keeps_a_bad_index():
    declops.gather(torch.zeros(3, device="cuda"), [5], check=False)
    declops.empty_cache()
    with pytest.raises(IndexError):
        declops.synchronize()


def test_idle_scratch_is_bounded_over_all_streams():
    index = torch.randint(1 << 24, (1 << 25,), device="cuda")
    outs = declops.group_index(index, size=1 << 24)

    def kept_after(streams):
        declops.empty_cache()
        torch.cuda.synchronize()
        before = torch.cuda.mem_get_info()[0]
        for stream in streams:
            with torch.cuda.stream(stream):
                declops.group_index(index, size=1 << 24, out=outs)
        torch.cuda.synchronize()
        return before - torch.cuda.mem_get_info()[0]

    limit = torch.cuda.mem_get_info()[1] // 16
    streams = [torch.cuda.Stream() for _ in range(32)]
    assert kept_after(streams[:1]) * len(streams) > 2 * limit
    assert kept_after(streams) < 1.25 * limit


def test_a_buffer_is_copied_on_its_device_or_to_the_host():
    buffer = declops.copy(Producer(torch.arange(3, device="cuda")))
    torch.from_dlpack(buffer.__dlpack__(copy=True)).zero_()
    assert np.from_dlpack(buffer, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="copied"):
        buffer.__dlpack__(dl_device=(1, 0), copy=False)
