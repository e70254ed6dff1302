"""On the four host devices that ../conftest.py asks for."""

from functools import partial

import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import declops
import declops.jax as dj
from array_kinds import assert_same
from jax_cases import CASES, on_cases

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(size=(64, 8)).astype(np.float32)
IDS = (RANDOM.random((5, 400)) ** 3 * len(TABLE)).astype(np.int32)
TARGETS = RANDOM.normal(size=(5, 400, 8)).astype(np.float32)


def mesh_of(count, kind=AxisType.Auto):
    return jax.make_mesh((count,), ("shards",), (kind,), devices=jax.devices("cpu")[:count])


def trained(count):
    """Each device holds a range of the rows, and skips the ids of the others."""

    def train(shard, ids, targets):
        def loss(shard, ids, targets):
            own = ids - jax.lax.axis_index("shards") * len(shard)
            rows = jax.lax.psum(dj.pull_rows(shard, own, index_mode="skip"), "shards")
            return ((rows - targets) ** 2).sum()

        def step(shard, batch):
            return shard - jax.grad(loss)(shard, *batch) / 256, None

        return jax.lax.scan(step, shard, (ids, targets))[0]

    specs = {"in_specs": (P("shards"), P(), P()), "out_specs": P("shards")}
    return jax.jit(jax.shard_map(train, mesh=mesh_of(count), **specs))(TABLE, IDS, TARGETS)


def test_a_sharded_table_ends_with_the_same_bits_on_any_number_of_devices():
    expected = TABLE
    for ids, targets in zip(IDS, TARGETS, strict=True):
        errors = 2 * (expected[ids] - targets)
        expected = (
            expected - declops.push_rows(np.zeros_like(TABLE), ids, errors, reduce="add") / 256
        )
    for count in (1, 2, 4):
        table = trained(count)
        assert len(table.devices()) == count
        assert_same(np.asarray(table), expected)


@on_cases(list({each.op: each for each in CASES}.values()))
def test_each_op_runs_on_shards_beside_operands_that_are_whole(case):
    first, *others = case.operands()
    firsts = np.stack([first, case.operands(seed=1)[0]])

    def on_shard(first, *others):
        return [each[None] for each in case(dj, first[0], *others)]

    specs = {"in_specs": (P("shards"), *[P()] * len(others)), "out_specs": P("shards")}
    found = jax.jit(jax.shard_map(on_shard, mesh=mesh_of(2), **specs))(firsts, *others)
    for shard, first in enumerate(firsts):
        for result, expected in zip(found, case.plain(first, *others), strict=True):
            assert_same(np.asarray(result)[shard], expected)


@pytest.mark.parametrize("check_vma", [True, False])
def test_a_whole_table_gets_the_gradients_of_all_shards(check_vma):
    def loss(read, largest, table, ids):
        def on_shard(table, ids):
            return largest(read(table, ids), ids % 3, 3)

        specs = {"in_specs": (P(), P("shards")), "out_specs": P("shards"), "check_vma": check_vma}
        return (jax.shard_map(on_shard, mesh=mesh_of(4), **specs)(table, ids) ** 2).sum()

    ours, theirs = (
        jax.jit(jax.grad(partial(loss, *functions)))(TABLE, IDS[0])
        for functions in ((dj.pull_rows, dj.segment_max), (lambda x, i: x[i], jax.ops.segment_max))
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_outside_shard_map_the_operands_are_gathered(kind):
    mesh = mesh_of(4, kind)
    data, ids = jax.device_put((TARGETS[0], IDS[0]), NamedSharding(mesh, P("shards")))
    expected = declops.push_rows(np.zeros_like(TABLE), IDS[0], TARGETS[0], reduce="add")

    def loss(data):
        sums = dj.segment_sum(data, ids, len(TABLE))
        return (sums**2).sum() / 2, sums

    with jax.set_mesh(mesh):
        gradient, sums = jax.jit(jax.grad(loss, has_aux=True))(data)
    assert_same(np.asarray(sums), expected)
    assert_same(np.asarray(gradient), expected[IDS[0]])
    assert_same(np.asarray(dj.segment_sum(data, ids, len(TABLE))), expected)


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_the_batch_of_a_vmap_may_be_sharded(kind):
    def loss(x, ids):
        return (dj.segment_softmax(x, ids, size=len(TABLE)) * x).sum()

    mesh, batch, gradients = mesh_of(4, kind), (TARGETS[:4], IDS[:4]), jax.vmap(jax.grad(loss))
    expected = jax.jit(gradients)(*batch)
    with jax.set_mesh(mesh):
        found = jax.jit(gradients)(*jax.device_put(batch, NamedSharding(mesh, P("shards"))))
    np.testing.assert_allclose(found, expected, atol=1e-6)
