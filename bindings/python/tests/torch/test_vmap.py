"""The operators under vmap: each example's own result or error, from one call."""

import itertools
import math
from functools import partial

import pytest
import torch
from torch.func import vmap
from torch.utils._python_dispatch import TorchDispatchMode

import declops
import declops.torch as ours
from torch_samples import CPU, INDICES, Make, indexed, samples
from torch_support import on_each_device

# PyTorch warns where it falls back on a loop.
pytestmark = pytest.mark.filterwarnings(
    "error:There is a performance drop", "error:torch.searchsorted"
)

BATCH = 3
# These take their examples end to end if an index has a batch, and first check one of them.
JOINING = ("dot_rows", "group_index", "pool", "segment")


def varied(tensor, step, is_offsets):
    if is_offsets:
        return (tensor + [0, -1, 1][step % 3]).clamp(max=6)
    return tensor * (1 - step) if tensor.is_floating_point() else tensor.roll(step, 0)


class Sample:
    """A call as a function of its tensors, which gives a tuple."""

    def __init__(self, op, operands, attributes, **more):
        self.op, self.attributes = op, {**attributes, **more}
        self.is_variadic = isinstance(operands[0], list)
        flat = operands[0] if self.is_variadic else operands
        self.tensors = [each.detach() for each in flat if isinstance(each, torch.Tensor)]
        self.numbers = flat[len(self.tensors) :]

    def __call__(self, *tensors):
        given = [tensors] if self.is_variadic else [*tensors, *self.numbers]
        out = getattr(ours, self.op)(*given, **self.attributes)
        return out if isinstance(out, tuple) else (out,)

    def has_grouping(self):
        return self.op == "segment_softmax" and len(self.tensors) == 4

    def example(self, i, mapping):
        """The operands that have a batch differ from one example to the next."""
        names = [each.name for each in declops.describe(self.op).inputs]
        if self.has_grouping():
            i_of = [i * mapping[0], *[i * all(mapping[1:])] * 3]
        else:
            i_of = [i * is_mapped for is_mapped in mapping]
        tensors = [
            varied(each, k, name == "offsets")
            for each, k, name in zip(self.tensors, i_of, names + [""] * 2, strict=False)
        ]
        if self.has_grouping():
            grouping = {"size": 4, "index_mode": self.attributes.get("index_mode", "strict")}
            tensors[3], tensors[2] = ours.group_index(tensors[1], **grouping)
        return tensors

    def mappings(self):
        return [each for each in itertools.product([0, 1], repeat=len(self.tensors)) if any(each)]

    def batch(self, mapping, dim, count=BATCH):
        """The operands, and the dims of their batches."""
        columns = zip(*(self.example(i, mapping) for i in range(count)), strict=True)
        dims = [
            dim % (each.ndim + 1) if m else None
            for each, m in zip(self.tensors, mapping, strict=True)
        ]
        stacked = [
            each[0] if at is None else torch.stack(each, at)
            for each, at in zip(columns, dims, strict=True)
        ]
        return stacked, tuple(dims)


def assert_like_a_loop(sample, dims):
    for mapping, dim in itertools.product(sample.mappings(), dims):
        operands, in_dims = sample.batch(mapping, dim)
        looped = zip(*(sample(*sample.example(i, mapping)) for i in range(BATCH)), strict=True)
        got = vmap(sample, in_dims)(*operands)
        torch.testing.assert_close(got, tuple(map(torch.stack, looped)), rtol=0, atol=0)
        assert all(each.is_contiguous() for each in got)


@on_each_device
@pytest.mark.parametrize("name", samples(CPU))
def test_each_example_has_the_bits_of_its_own_call(device, name):
    assert_like_a_loop(Sample(*samples(Make(device))[name]), (0, 1, -1))


@on_each_device
@pytest.mark.parametrize("mode", list(INDICES)[1:])
def test_each_index_mode_keeps_its_meaning(device, mode):
    m = Make(device)
    for sample in [*indexed(m, mode).values(), ("group_index", (m.ids(mode),), {"size": 4})]:
        assert_like_a_loop(Sample(*sample, index_mode=mode), (-1,))


class Calls(TorchDispatchMode):
    """Notes the declops operators that run, and their first operands."""

    def __init__(self):
        super().__init__()
        self.first_operands = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "declops":
            self.first_operands.append(args[0])
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", samples(CPU))
def test_a_batch_is_one_call(name):
    sample = Sample(*samples(CPU)[name])
    for mapping in sample.mappings():
        operands, dims = sample.batch(mapping, 0, count=5)
        with Calls() as calls:
            vmap(sample, dims)(*operands)
        mapped = itertools.compress(operands, mapping)
        is_joined = sample.op.startswith(JOINING) and not all(map(torch.is_floating_point, mapped))
        *checks, _ = calls.first_operands
        assert len(checks) == is_joined * (1 + sample.has_grouping())
        assert not is_joined or checks[-1].numel() <= len(sample.tensors[0])


@pytest.mark.parametrize(
    "read", [ours.gather, ours.pull_rows, partial(ours.pool_rows, offsets=[0])]
)
def test_a_shared_table_is_not_repeated(read):
    table = torch.zeros(1000)
    with Calls() as calls:
        vmap(read, (None, 0))(table, torch.zeros(7, 2, dtype=torch.int64))
    assert calls.first_operands[-1].shape == table.shape


@on_each_device
@pytest.mark.parametrize("name", indexed(CPU))
def test_a_value_that_is_bad_in_its_own_example_is_named(device, name):
    """Most of these would be good in the examples' tables laid end to end."""
    sample = Sample(*indexed(Make(device))[name])
    for place, index in enumerate(sample.tensors):
        for mode, value in [("strict", 7), ("strict", -1), ("signed", -7), ("padded", 7)]:
            for mapping in sample.mappings():
                if index.is_floating_point() or not mapping[place]:
                    continue
                operands, dims = sample.batch(mapping, 0)
                operands[place][1].view(-1)[2] = value
                sample.attributes["index_mode"] = mode
                with pytest.raises(declops.BadIndexError) as own:
                    sample(
                        *(each[1] if m else each for each, m in zip(operands, mapping, strict=True))
                    )
                with pytest.raises(declops.BadIndexError) as caught:
                    vmap(sample, dims)(*operands)
                assert caught.value.value == own.value.value
                assert sample.has_grouping() or caught.value.value == value


@on_each_device
def test_what_is_in_no_bag_is_not_looked_at(device):
    x = torch.tensor([[math.nan, 1, 2], [3, 4, math.nan]], device=device, requires_grad=True)
    index, offsets = Make(device).index([[[99, 1], [0, -9]], [[1, 2], [0, 1]]])
    assert vmap(ours.pool_rows)(x, index, offsets).tolist() == [[1], [3]]
    vmap(partial(ours.segment_reduce, reduce="logsumexp"))(x, offsets).sum().backward()
    assert x.grad.tolist() == [[0, 1, 0], [1, 0, 0]]


@on_each_device
@pytest.mark.parametrize("name", samples(CPU))
def test_batches_nest_and_may_be_empty(device, name):
    sample = Sample(*samples(Make(device))[name])
    operands, _ = sample.batch(sample.mappings()[-1], 0)
    once = vmap(sample)(*operands)
    twice = vmap(vmap(sample), 1)(*(torch.stack([each, each.flip(0)], 1) for each in operands))
    expected = tuple(torch.stack([each, each.flip(0)]) for each in once)
    torch.testing.assert_close(twice, expected, rtol=0, atol=0)
    empty = vmap(sample)(*(each[:0] for each in operands))
    torch.testing.assert_close(empty, tuple(each[:0] for each in once))


@on_each_device
def test_examples_may_be_empty(device):
    x, ids = torch.zeros(2, 0, device=device), torch.zeros(2, 0, dtype=torch.int32, device=device)
    offsets = ids.new_zeros(2, 2)
    assert vmap(ours.pool_rows)(x, offsets, offsets).tolist() == [[0], [0]]
    assert vmap(ours.segment_arg)(x, offsets)[1].tolist() == [[-1], [-1]]
    assert vmap(partial(ours.group_index, size=0))(ids)[1].tolist() == [[0], [0]]
    assert vmap(partial(ours.nonzero, size=1))(x)[0].tolist() == [[-1], [-1]]
    with pytest.raises(declops.BadIndexError, match="value 5 "):
        vmap(partial(ours.group_index, size=0, index_mode="clamp"))(offsets + 5)


@on_each_device
def test_an_operator_takes_one_value_for_every_update(device):
    push = vmap(partial(torch.ops.declops.push_rows, reduce="sum"), (None, 0, 0))
    dest, ids, values = map(Make(device).index, ([0, 0], [[0, 0], [1, 0]], [3, 5]))
    assert push(dest, ids, values).tolist() == [[6, 0], [5, 5]]


def test_a_mistake_cannot_name_the_batch():
    x, ids = torch.zeros(2, 3), torch.zeros(2, 3, dtype=torch.int64)
    with pytest.raises(ValueError, match="axis"):
        vmap(partial(ours.unstack, axis=-2))(x)
    with pytest.raises(ValueError, match="rank"):
        vmap(lambda x: ours.dot_rows(x, [0], x, [0]))(x)
    with pytest.raises(TypeError):
        vmap(ours.pool_rows)(x, x, ids)
    with pytest.raises(TypeError, match="offsets"):
        vmap(lambda x: ours.segment_softmax(x, ids[0], None, ids[0], size=1))(x)


@on_each_device
def test_autocast_promotes_under_vmap(device):
    x = torch.ones(2, 3, device=device)
    with torch.autocast(device, torch.bfloat16):
        assert vmap(ours.concat)([x, x.bfloat16()]).dtype == torch.float32
