"""References, memory, threads and fork."""

import contextlib
import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import declops
from array_kinds import assert_same, only_kinds, run_python


def calls_of_every_form(kind):
    """Calls that succeed, and calls that fail at each stage; and the objects that they use."""
    x, out, index = kind.array([1, 2]), kind.array([0, 0]), kind.index([1, 0])
    mask, bad, short = kind.array([1, 0], bool), kind.index([0, 5]), kind.array([0])
    number, sizes, parts, mode = float("1.5"), [1, 1], [x, x], "SKIP".lower()
    calls = [
        lambda: declops.gather(x, index, index_mode=mode, fill=number),
        lambda: declops.gather(x, sizes, out=out),
        lambda: declops.where(mask, x, number),
        lambda: declops.where(mask, number, index),
        lambda: declops.run("concat", x, x),
        lambda: declops.stack(parts),
        lambda: declops.gather_nd(x, (index,)),
        declops.deferred()(lambda: declops.gather(x, bad)),
        lambda: declops.split(x, sizes=sizes),
        lambda: declops.split(short, sizes=np.array([1]), out=[kind.array([0])]),
        lambda: declops.gather(x, bad),
        lambda: declops.gather(x, index, out=short),
        lambda: declops.gather(x, index, axis=number),
        lambda: declops.gather(x, index, axis=x),
        lambda: declops.gather(x, index, no_such=x),
        lambda: declops.gather(x, x),
        lambda: declops.stack([x, mode]),
        lambda: declops.unstack(x, out=parts),
    ]
    arrays = [getattr(each, "inner", each) for each in (x, out, index, mask, bad, short)]
    return calls, [x, *arrays, number, sizes, parts, mode]


def repeat(calls, times):
    for call in calls * times:
        with contextlib.suppress(IndexError, TypeError, ValueError):
            call()
    gc.collect()
    # The interpreter keeps thousands of the names that C code has looked up.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()


def test_calls_leak_no_references_or_objects(kind):
    calls, objects = calls_of_every_form(kind)
    tracemalloc.start()
    try:
        repeat(calls, 60)
        references, (memory, _) = (
            [sys.getrefcount(o) for o in objects],
            tracemalloc.get_traced_memory(),
        )
        repeat(calls, 300)
        assert [sys.getrefcount(o) for o in objects] == references
        # One object leaked by any one of the calls would take at least 28 bytes each time.
        assert tracemalloc.get_traced_memory()[0] - memory < 300 * 24
    finally:
        tracemalloc.stop()


def test_nothing_but_the_caller_holds_a_result(kind):
    result, (part,) = declops.copy(kind.array([1])), declops.unstack(kind.array([1]))
    alone = object()
    assert sys.getrefcount(result) == sys.getrefcount(part) == sys.getrefcount(alone)


def test_buffers_are_freed_exported_or_not():
    run_python("""
import resource, numpy, declops
x = declops.Buffer((2**22,), declops._tensors.DTYPES["uint8"], (1, 0))
def peak_after(times):
    for _ in range(times):
        result = declops.copy(x)
        result.__dlpack__(), result.__dlpack__(max_version=(1, 0)), numpy.from_dlpack(result)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert -peak_after(5) + peak_after(200) < 100_000, "800 MB were leaked"
""")


@only_kinds("numpy", "torch", "cupy", "dlpack")
def test_threads_share_an_op(kind):
    def work(seed):
        generator = np.random.default_rng(seed)
        for count in (10, 40_000, 100, 20_000):
            index = generator.integers(0, 50 + seed, count)
            src = generator.standard_normal(count, np.float32)
            expected = np.zeros(50 + seed, np.float32)
            found = declops.scatter_add(kind.put(expected), kind.put(index), kind.put(src))
            np.add.at(expected, index, src)
            assert_same(kind.get(found), expected)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))


def test_long_work_releases_the_gil():
    x, ticks, stop = np.zeros(2**22), [0], threading.Event()
    out = np.empty_like(x)

    def tick():
        while not stop.wait(1e-4):
            ticks[0] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that the other thread runs only if this one lets it
    other = threading.Thread(target=tick)
    try:
        other.start()
        before = ticks[0]
        assert any(declops.copy(x, out=out) is out and ticks[0] > before for _ in range(200))
    finally:
        stop.set()
        other.join()
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_thread_count_changes_no_bit(threads):
    generator = np.random.default_rng(0)
    index, src = generator.integers(0, 99, 30_000), generator.random((30_000, 16), np.float32)
    expected = np.zeros((99, 16), np.float32)
    default = declops.get_num_threads()
    declops.set_num_threads(threads)
    try:
        assert declops.get_num_threads() == threads
        found = declops.push_rows(expected, index, src, reduce="add")
    finally:
        declops.set_num_threads(0)
    np.add.at(expected, index, src)
    assert_same(found, expected)
    assert declops.get_num_threads() == default


def test_ops_run_after_empty_cache(kind):
    x = kind.array([1, 2])
    for _ in range(2):
        assert kind.list(declops.scatter_add(x, [1, 1], x)) == [1, 5]
        declops.empty_cache()


# Scripts that measure what malloc has handed out, which is not blurred by what it keeps for later.
MEASURING = """
import ctypes, resource, threading, numpy, declops
class Totals(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Totals
def megabytes():
    fields = mallinfo().fields
    return (fields[4] + fields[7]) / 1e6  # mapped on their own, and in the heaps
def leave_room_for(megabytes):
    mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + megabytes * 10**6, resource.RLIM_INFINITY))
declops.set_num_threads(1)
"""


def test_the_scratch_of_threads_that_have_ended_is_bounded():
    run_python(
        MEASURING
        + """
index = numpy.random.default_rng(0).integers(0, 5_000_000, 5_000_000)
before, start = megabytes(), threading.Barrier(8)
declops.group_index(index, size=len(index))
assert 8 * (megabytes() - before) > 300, "the threads would not reach the limit"
def work():
    start.wait()
    declops.group_index(index, size=len(index))
threads = [threading.Thread(target=work) for _ in range(8)]
for step in (threading.Thread.start, threading.Thread.join):
    list(map(step, threads))
assert megabytes() - before < 257
declops.empty_cache()
assert megabytes() - before < 1
"""
    )


def test_a_call_runs_in_the_memory_that_its_route_needs():
    run_python(
        MEASURING
        + """
index = numpy.random.default_rng(0).integers(0, 1000, 10_000_000)
ones, expected = numpy.ones(len(index), numpy.float32), numpy.bincount(index)
leave_room_for(200)
assert (declops.scatter_add(numpy.zeros(1000, numpy.float32), index, ones) == expected).all()
"""
    )


def test_contexts_and_plans_do_not_keep_the_room_for_many_operands():
    run_python(
        MEASURING
        + """
x = numpy.arange(400_000).reshape(-1, 2)
before = megabytes()
assert (declops.stack(declops.unstack(x)) == x).all()
for rows in range(1, 2000):
    declops.copy(x[:rows])
declops.empty_cache()
assert megabytes() - before < 0.5
"""
    )


def test_a_child_forked_before_the_import_runs_serially():
    run_python("""
import os, signal, numpy
if os.fork() == 0:
    signal.alarm(20)
    import declops
    declops.set_num_threads(4)
    os._exit(0 if declops.get_num_threads() == 1 else 1)
assert os.wait()[1] == 0
""")


def test_a_child_forked_while_threads_work_can_run_ops():
    run_python("""
import os, signal, threading, numpy, declops
declops.set_num_threads(4)
x = numpy.arange(2**20).reshape(1024, 1024)
def is_right():
    return (declops.copy(x.T) == x.T).all()
stop = threading.Event()
def work():
    while not stop.is_set():
        is_right()
assert is_right()
worker = threading.Thread(target=work, daemon=True)
worker.start()
for _ in range(5):
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        declops.synchronize()
        os._exit(0 if is_right() and declops.get_num_threads() == 1 else 1)
    assert os.waitpid(child, 0)[1] == 0
stop.set()
worker.join()
""")


def test_a_repeated_index_with_empty_rows_is_checked_once():
    run_python("""
import signal, numpy, declops
signal.alarm(60)
x = numpy.zeros((3, 0))
def repeated(value):
    return numpy.broadcast_to(numpy.array(value), (2**40,))
rows = declops.pull_rows(x, repeated(1))
assert rows.shape == (2**40, 0)
assert declops.push_rows(x, repeated(1), rows).shape == (3, 0)
try:
    declops.pull_rows(x, repeated(3))
except IndexError as error:
    assert (error.position, error.value) == (0, 3)
else:
    raise AssertionError("the bad index went unnoticed")
""")
