"""The declops:: operators: their results, registrations and arguments."""

import inspect
import math

import numpy as np
import pytest
import torch

import declops
import declops.torch as ours
from array_kinds import BUILT_IN
from torch_samples import CPU, Make, samples
from torch_support import on_each_device

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


def test_every_op_has_a_sample_and_the_arguments_of_its_namesake():
    names = {op for op, _, _ in samples(CPU).values()}
    assert names == set(ours.__all__) - {"backend", "enable", "disable", "enabled"} == set(BUILT_IN)
    for name in names:
        theirs = set(inspect.signature(getattr(declops, name)).parameters) - {"out", "check"}
        assert set(inspect.signature(getattr(ours, name)).parameters) - {"check"} == theirs


@on_each_device
@pytest.mark.parametrize("name", samples(CPU))
def test_result_and_registration(device, name):
    op, operands, attributes = samples(Make(device))[name]
    got = getattr(ours, op)(*operands, **attributes)
    with torch.no_grad():
        expected = getattr(declops, op)(*operands, **attributes)
    torch.testing.assert_close(got, expected, rtol=0, atol=0)
    leaves = torch.utils._pytree.tree_map_only(
        torch.Tensor, lambda t: t.detach().requires_grad_(t.requires_grad), operands
    )
    torch.library.opcheck(getattr(torch.ops.declops, op).default, leaves, attributes)


@on_each_device
def test_numbers_as_operands(device):
    x = torch.tensor([1.0, 2.0], device=device, requires_grad=True)
    large = ours.scalar_bool(x, 1.5, op="gt")
    out = ours.where(large, x, -math.inf)
    out.backward(torch.ones_like(out))
    assert (out.tolist(), x.grad.tolist()) == ([-math.inf, 2], [0, 1])
    torch.testing.assert_close(ours.where(large, 1, 0.5), declops.where(large, 1, 0.5))
    with pytest.raises(ValueError, match=r"0\.5"):
        ours.where(large, x.long(), 0.5)
    huge = torch.tensor([2**53 + 1], device=device)
    assert ours.scalar_bool(huge, 2**53, op="gt").item()


@on_each_device
def test_arguments_take_the_forms_of_their_namesakes(device):
    x = torch.tensor([[1.0, 2], [3, 4]], device=device)
    half = np.float32(0.5)
    assert ours.pull_rows(x, np.int16(1), along=0).tolist() == [2, 4]
    assert ours.push_rows(x, 0, x[1], along=0).tolist() == [[3, 2], [4, 4]]
    assert ours.scalar_bool(x, x[0], op="eq", along=0).tolist() == [[1, 1], [0, 0]]
    assert ours.scalar_bool(x[0], np.int64(1), op="gt").tolist() == [False, True]
    assert ours.scatter_fill(x[0], [1], half).tolist() == [1, 0.5]
    assert ours.where(x[0] > 1, x[0], half).tolist() == [0.5, 2]
    for read, index in [(ours.gather, [9]), (ours.pull_rows, [9]), (ours.gather_nd, [[9]])]:
        assert read(x[0], index, index_mode="skip", fill=half).tolist() == [0.5]


@on_each_device
def test_a_list_beside_an_i32_tensor_does_not_wrap(device):
    x, narrow = Make(device).values(3), Make(device).index([0, 1], torch.int32)
    assert ours.pool_rows(x, [2], narrow) == x[2]
    assert ours.pool_rows(x, narrow, [1, 2]) == x[1]
    for index, offsets in [([2**32 + 1], narrow), (narrow, [0, 2**32 + 1])]:
        with pytest.raises(IndexError) as caught:
            ours.pool_rows(x, index, offsets)
        assert caught.value.value == 2**32 + 1


@on_each_device
def test_bad_input(device):
    x = Make(device).values(3)
    with pytest.raises(IndexError) as caught:
        ours.gather(x, [0, 3])
    assert (caught.value.position, caught.value.value) == (1, 3)
    with pytest.raises(TypeError):
        ours.gather(x, [0.5])
    with pytest.raises(ValueError, match="axis"):
        ours.gather(x, [0], axis=1)
    with pytest.raises(ValueError, match="not both"):
        torch.ops.declops.scalar_bool(x, x[0], op="gt", scalar=1)


@on_each_device
def test_a_tuple_of_arrays_has_numpys_meaning(device):
    x = torch.arange(12.0, device=device).view(3, 4)
    rows, columns = torch.tensor([0, 1], device=device), torch.tensor([2, 0]).int()
    for index in [(rows, columns), (np.array([0, 1]), np.array([2, 0])), (rows, [2, 0])]:
        assert ours.gather_nd(x, index).tolist() == [2, 4]
        assert ours.scatter_nd(x, index, x[0, :2] - 9)[rows, columns].tolist() == [-9, -8]
    assert torch.equal(ours.gather_nd(x, (rows[:, None], columns)), x[rows[:, None], columns])
    with pytest.raises(TypeError, match="only ints"):
        ours.gather_nd(x, (rows, rows > 0))


@on_each_device
@pytest.mark.parametrize("compiled", [False, True])
def test_autocast_gives_mixed_floats_the_widest_dtype(device, compiled):
    def function(x):
        low = x @ x
        return (
            ours.concat([low, x]),
            ours.stack([x, low]),
            ours.where(x > 0, low, x),
            ours.push_rows(x, [1, 1], low, reduce="add"),
            ours.concat([low, low]),
        )

    x = torch.eye(2, device=device, requires_grad=True)
    call = torch.compile(function, backend="aot_eager", fullgraph=True) if compiled else function
    with torch.autocast(device, torch.bfloat16):
        results = call(x)
        assert (x @ x).dtype == torch.bfloat16
    assert [each.dtype for each in results] == [torch.float32] * 4 + [torch.bfloat16]
    assert results[3].tolist() == [[1, 0], [1, 2]]
    results[0].sum().backward()
    assert x.grad.tolist() == [[3, 3], [3, 3]]


def test_lazy_conjugates_and_negations_are_resolved():
    x = torch.tensor([1 + 2j, 3 + 4j])
    assert ours.gather(x.conj(), [1]).tolist() == [3 - 4j]
    assert ours.gather(x.conj().imag, [1]).tolist() == [-4]
