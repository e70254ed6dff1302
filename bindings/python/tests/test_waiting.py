"""Where a GPU's bad index is raised, and what a call waits for. All of it needs a GPU."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import declops
from array_kinds import only_kinds, run_python

torch = pytest.importorskip("torch")
import declops.torch as ours  # noqa: E402
from torch_support import NEEDS_GPU, hold, side_stream, warmed  # noqa: E402

pytestmark = NEEDS_GPU
with_streams = only_kinds("torch-cuda-stream", "cupy-cuda-stream")


@pytest.fixture(autouse=True)
def no_error_is_left():
    torch.compiler.reset()
    yield
    declops.synchronize()


@contextmanager
def raises_for(value):
    with pytest.raises(declops.BadIndexError) as caught:
        yield caught
    assert caught.value.value == value


def on_gpu(values, **options):
    return torch.tensor(values, device="cuda", **options)


@only_kinds("cuda")
def test_by_default_the_call_raises(kind):
    x, bad, pair = kind.array([1, 2, 3]), kind.index([0, 9]), kind.array([1, 1])
    for call in (
        lambda: declops.gather(x, bad),
        lambda: declops.pull_rows(x, [0, 9]),
        lambda: declops.gather_nd(x, (bad,)),
        lambda: declops.scatter(x, bad, pair),
        lambda: declops.scatter_add(x, bad, pair, relaxed=True),
        lambda: declops.scatter_fill(x, bad, 0),
        lambda: declops.push_rows(x, bad, pair, index_mode="padded"),
        lambda: declops.scatter_nd(x, [[0], [9]], pair),
        lambda: declops.group_index(bad, size=3),
        lambda: declops.pool_rows(x, bad, [0, 2]),
        lambda: declops.pool_rows(x, [0], bad, index_mode="skip"),
        lambda: declops.gather(kind.array([]), [9], index_mode="clamp"),
    ):
        with raises_for(9):
            call()
    assert kind.list(declops.gather(x, [2])) == [3]


def test_the_operators_have_the_same_default():
    x, bad = on_gpu([1.0, 2], requires_grad=True), on_gpu([9])
    for gather in (ours.gather, torch.ops.declops.gather):
        with raises_for(9):
            gather(x, bad)
        gather(x, bad, check=False).sum().backward()
        with raises_for(9):
            declops.synchronize()


@with_streams
def test_only_a_call_that_can_fail_waits(kind):
    x, index, stream = kind.array([1, 2]), kind.index([1, 0]), side_stream(kind)

    @warmed
    def safe_calls():
        declops.stack([x, x]), declops.where(declops.scalar_bool(x, 1, op="gt"), x, 0)
        for mode in ("skip", "clamp"):
            declops.gather(x, index, index_mode=mode)
            declops.push_rows(x, index, x, reduce="add", index_mode=mode)
            declops.group_index(index, size=2, index_mode=mode)

    hold(stream)
    safe_calls()
    assert not stream.query()
    declops.gather(x, index)
    assert stream.query()


@only_kinds("cuda")
def test_no_call_raises_another_calls_bad_index(kind):
    x = kind.array([1, 2, 3])
    declops.gather(x, [0, 7], check=False)
    declops.gather(x, [8], check=False)
    assert kind.list(declops.gather(x, [2])) == [3]
    with raises_for(9):
        declops.gather(x, [9])
    with declops.deferred():
        declops.gather(x, [2])
    with raises_for(7):
        declops.synchronize()


def test_synchronize_and_a_block_report_every_stream():
    def fail_on_two_streams(**options):
        for value in (71, 72):
            with torch.cuda.stream(torch.cuda.Stream()):
                declops.gather(torch.zeros(3, device="cuda"), [value], **options)

    fail_on_two_streams(check=False)
    for collect in (declops.synchronize, declops.deferred()(fail_on_two_streams)):
        with pytest.raises(IndexError) as caught:
            collect()
        (note,) = caught.value.__notes__
        assert str(71 + 72 - caught.value.value) in note


def test_a_bad_index_outlives_its_stream():
    cupy = pytest.importorskip("cupy")

    def fail(**options):
        with cupy.cuda.Stream(non_blocking=True):
            declops.gather(cupy.zeros(3), [5], **options)

    fail(check=False)
    for collect in (declops.synchronize, declops.deferred()(fail)):
        with raises_for(5):
            collect()


def test_an_uncollected_bad_index_is_a_warning_at_exit():
    call = "declops.gather(torch.zeros(3, device='cuda'), [41], check=False)"
    warning = run_python(f"import declops, torch; {call}").stderr
    assert "never collected" in warning
    assert "41" in warning


@with_streams
def test_a_block_queues_its_calls_and_waits_only_for_them(kind):
    x, index, stream = kind.array([1, 2]), kind.index([1, 0]), side_stream(kind)
    call = warmed(declops.deferred()(lambda: declops.gather(x, index)))
    hold(stream)
    first_hold = stream.record_event()
    with declops.deferred():
        call.__wrapped__()
        assert not first_hold.query()
        hold(stream)
    assert first_hold.query()
    assert not stream.query()


@only_kinds("cuda")
def test_a_block_raises_its_first_bad_index_as_it_ends(kind):
    x, seen = kind.array([1, 2, 3]), []

    @declops.deferred()
    def block():
        seen.append(kind.list(declops.pull_rows(x, [0, 9])))
        declops.gather(x, [8])
        declops.synchronize()
        with raises_for(7):
            declops.gather(x, [7], check=True)
        seen.append("the end")

    with raises_for(9):
        block()
    assert str(seen) == "[[1.0, nan], 'the end']"


def test_a_block_raises_however_it_ends():
    @declops.deferred()
    def interrupted(index):
        declops.gather(on_gpu([1.0]), index)
        raise KeyboardInterrupt

    with raises_for(9) as caught:
        interrupted([9])
    assert isinstance(caught.value.__context__, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        interrupted([0])
    with raises_for(8):
        declops.gather(on_gpu([1.0]), [8])


def test_blocks_nest():
    x, seen = on_gpu([1.0]), []

    @declops.deferred()
    def outer():
        with raises_for(8), declops.deferred():
            declops.gather(x, [8])
        declops.gather(x, [9])
        with declops.deferred():
            declops.gather(x, [0])
        seen.append("the end")

    with raises_for(9):
        outer()
    assert seen


def fail_in_backward(function, value):
    """Gives a loss whose index goes bad once the forward pass has run."""
    index = on_gpu([0, 1])
    loss = function(on_gpu([1.0, 2], requires_grad=True), index).sum()
    declops.synchronize()
    index.data[1] = value
    return loss


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("backward", [False, True])
def test_threads_get_their_own_bad_indices(blocks, backward):
    x = on_gpu([1.0, 2])

    def call(value):
        if backward:
            fail_in_backward(ours.gather, value).backward()
        else:
            declops.gather(x, [0, value])

    def bad_value(value):
        try:
            (declops.deferred()(call) if blocks else call)(value)
        except IndexError as error:
            return error.value
        return 1

    values = [1 if value % 3 else value for value in range(3, 200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bad_value, values)) == values


def test_a_block_is_not_another_threads_or_tasks_nor_lasts_in_a_copied_context():
    def raises_at_once():
        with raises_for(9):
            declops.gather(on_gpu([1.0]), [9])

    async def in_a_block():
        with declops.deferred():
            await asyncio.sleep(0)

    async def beside_it():
        raises_at_once()

    async def both():
        await asyncio.gather(in_a_block(), beside_it())

    asyncio.run(both())
    with declops.deferred(), ThreadPoolExecutor(1) as pool:
        pool.submit(raises_at_once).result()
        context = contextvars.copy_context()
    context.run(raises_at_once)


def test_a_block_covers_a_backward_pass_on_autograds_thread():
    threads = []

    @declops.deferred()
    def block(loss):
        loss.register_hook(lambda _: threads.append(threading.current_thread()))
        loss.backward()
        threads.append(threading.current_thread())

    loss = fail_in_backward(ours.gather, 9)
    with raises_for(9):
        block(loss)
    assert len(set(threads)) == 2
    loss = fail_in_backward(ours.gather, 8)
    with raises_for(8):
        loss.backward()


def in_pytorch(x, index):
    return (x * 2).index_select(0, index).index_select(0, index).sin()


def in_declops(x, index):
    return ours.pull_rows(ours.pull_rows(x * 2, index), index).sin()


COMPILED = {
    "declops": lambda: torch.compile(in_pytorch, backend="declops"),
    "declops, reduce-overhead": lambda: torch.compile(
        in_pytorch, backend="declops", mode="reduce-overhead"
    ),
    "inductor": lambda: torch.compile(in_declops),
    "inductor, reduce-overhead": lambda: torch.compile(in_declops, mode="reduce-overhead"),
    "cudagraphs": lambda: torch.compile(in_declops, backend="cudagraphs"),
}


@pytest.mark.parametrize("compiler", COMPILED)
def test_a_compiled_function_and_its_backward_raise_before_they_return(compiler):
    compiled = COMPILED[compiler]()
    x, good = on_gpu([1.0, 2], requires_grad=True), on_gpu([1, 0])
    expected = torch.autograd.grad(in_pytorch(x, good).sum(), x)

    def step(index):
        torch.compiler.cudagraph_mark_step_begin()
        return torch.autograd.grad(compiled(x, index).sum(), x)

    for _ in range(4):  # a CUDA graph is warmed up, recorded and then replayed
        torch.testing.assert_close(step(good), expected)
    for value in (9, 8):
        torch.compiler.cudagraph_mark_step_begin()
        with raises_for(value):
            compiled(x, on_gpu([0, value]))
        torch.testing.assert_close(step(good), expected)

    @declops.deferred()
    def block(seen):
        step(on_gpu([0, 7]))
        seen.append("the end")

    seen = []
    with raises_for(7):
        block(seen)
    assert seen

    # A graph's own copy of the index is out of reach, but what it saved is not.
    def spoilt(saved):
        if saved.dtype == torch.int64:
            saved.data[1] = 6
        return saved

    torch.compiler.cudagraph_mark_step_begin()
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, spoilt):
        loss = compiled(x, good.clone()).sum()
    with raises_for(6):
        loss.backward()


@pytest.mark.parametrize("backend", ["declops", "inductor"])
def test_a_compiled_function_waits_once_and_only_for_its_last_checked_op(backend):
    marks = []

    @torch.library.custom_op(f"test_waiting::hold_in_{backend}", mutates_args=())
    def held(x: torch.Tensor) -> torch.Tensor:
        done = [mark.query() for mark in marks]
        hold(torch.cuda.current_stream())
        marks.append(torch.cuda.current_stream().record_event())
        seen.append(done)
        return x.clone()

    held.register_fake(torch.empty_like)
    compiled = torch.compile(
        lambda x, i: held(ours.gather(ours.gather(held(x), i), i)), backend=backend, fullgraph=True
    )
    x, index = on_gpu([1.0, 2]), on_gpu([1, 0])
    for _ in range(3):
        torch.cuda.synchronize()
        marks.clear()
        seen = []
        compiled(x, index)
    assert [mark.query() for mark in marks] == [True, False]
    assert seen == [[], [False]]


def test_the_backends_option_leaves_a_bad_index_to_synchronize():
    compiled = torch.compile(in_pytorch, backend="declops", options={"check": False})
    assert compiled(on_gpu([1.0, 2]), on_gpu([0, 9]))[1].isnan()
    with raises_for(9):
        declops.synchronize()


@pytest.mark.parametrize("wrap", ["nothing", "a block", "declops", "inductor"])
def test_the_users_own_graph_reports_to_synchronize(wrap):
    function = {
        "nothing": lambda: in_declops,
        "a block": lambda: declops.deferred()(in_declops),
        **COMPILED,
    }[wrap]()
    x, index = on_gpu([1.0, 2]), on_gpu([1, 0])
    warmed(lambda: function(x, index))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = function(x, index)
    index[1] = 9
    graph.replay()
    function(x, on_gpu([1, 0]))
    with raises_for(9):
        declops.synchronize()
    assert out[1].isnan()
