"""What the package takes from PyTorch's private names, as far as a CPU can show it."""

import contextvars
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import declops
import declops.torch as ours
from declops import _torch_private, _waiting
from declops._torch_private.eager import shortcuts
from declops.torch._graphs import WaitOnce

pytestmark = pytest.mark.skipif(not _torch_private.IS_TESTED, reason="an untested PyTorch")


def scope_in_backward():
    """The block that a thread of autograd's would find, which starts with an empty context."""
    found, x = [], torch.ones((), requires_grad=True)
    x.register_hook(lambda _: found.append(contextvars.Context().run(_waiting.current_scope)))
    (x * 2).backward()
    return found[0]


def test_a_backward_pass_finds_the_block_of_its_own_thread():
    def work(_):
        with declops.deferred():
            outer = _waiting.current_scope()
            with declops.deferred():
                assert scope_in_backward() is _waiting.current_scope() is not outer
            assert scope_in_backward() is outer
            assert contextvars.Context().run(_waiting.current_scope) is None
        assert scope_in_backward() is None
        return weakref.ref(outer.block)

    with ThreadPoolExecutor(4) as pool:
        blocks = list(pool.map(work, range(200)))
    gc.collect()
    assert not any(block() for block in blocks)


@pytest.mark.parametrize("backend", ["declops", "inductor"])
def test_each_compiled_graph_runs_as_one_block(backend, monkeypatch):
    blocks = []
    monkeypatch.setattr(
        WaitOnce, "__call__", lambda block, graph, inputs: blocks.append(block) or graph(inputs)
    )
    torch.compiler.reset()
    compiled = torch.compile(lambda x, i: ours.gather(ours.gather(x, i), i), backend=backend)
    x, index = torch.ones(2, requires_grad=True), torch.tensor([1, 1])
    for _ in range(2):
        compiled(x, index).backward(torch.ones(2))
    assert x.grad.tolist() == [0, 4]
    assert (len(blocks), len(set(blocks))) == (4, 2)


def test_a_write_counts_as_a_version_wherever_there_is_a_counter():
    x, out = torch.ones(2), torch.zeros(2, 2)
    declops.unstack(torch.ones(2, 2), out=list(out))
    assert out._version == 2
    with torch.inference_mode():
        uncounted = torch.zeros(2)
        declops.copy(x, out=out[0])
    assert out._version == 3
    assert declops.copy(x, out=uncounted).tolist() == [1, 1]
    uncounted.data = torch.zeros(2)  # no longer an inference tensor, and still without a counter
    assert declops.copy(x, out=uncounted).tolist() == [1, 1]


def test_the_shortcuts_are_found():
    assert shortcuts().readers
