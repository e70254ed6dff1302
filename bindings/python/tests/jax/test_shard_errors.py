"""A bad index on several devices raises on them all, and leaves none waiting at a collective."""

import faulthandler
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

import declops.jax as dj

pytestmark = pytest.mark.filterwarnings("error:declops")

XLA_ERRORS = (jax.errors.JaxRuntimeError, ValueError)
TABLE = np.arange(1, 9, dtype=np.float32)
IDS = np.array([3, 1, 4, 2], np.int32)


@pytest.fixture(autouse=True)
def _end_a_hang():
    faulthandler.dump_traceback_later(300, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


def mesh_of(kind=AxisType.Auto, **sizes):
    kinds = (kind,) * len(sizes)
    return jax.make_mesh(tuple(sizes.values()), tuple(sizes), kinds, devices=jax.devices("cpu"))


def assert_raises_and_goes_on(function, expected, place=2):
    for _ in range(2):
        with pytest.raises(XLA_ERRORS, match="value 4321 "):
            jax.block_until_ready(function(TABLE, np.where(np.arange(4) == place, 4321, IDS)))
        np.testing.assert_allclose(function(TABLE, IDS), expected, rtol=1e-6)


def in_some_shards(read, table, ids):
    return lax.cond(ids[0] > 2, lambda: jax.jit(read)(table, ids), lambda: -ids.astype(table.dtype))


def search(read, table, ids):
    """The shards take different numbers of steps, and one would never find its end."""
    return lax.while_loop(lambda i: read(table, i)[0] != 6, lambda i: i + 1, ids) * table[0]


def in_step(read, table, ids):
    def step(state):
        return state[0] + 1, state[1] + lax.psum(read(table, ids), "s")

    return lax.while_loop(lambda state: state[0] < 2, step, (0, table[:1]))[1] * ids


def scanned(read, table, ids):
    step = jax.checkpoint(lambda total, k: (total + read(table, ids + k), total))
    total, totals = lax.scan(step, ids * table[0], 2 - jnp.arange(3), reverse=True)
    return total + totals[0]


def gradient(read, table, ids):
    return jax.grad(lambda table: read(table, ids).sum())(table * ids)[2:3]


BODIES = {
    "plain": lambda read, table, ids: read(table, ids),
    "branch": in_some_shards,
    "search": search,
    "loop in step": in_step,
    "scan": scanned,
    "scan in a branch": lambda read, *rest: in_some_shards(partial(scanned, read), *rest),
    "gradient": gradient,
    "empty": lambda read, table, ids: read(table[:, None][:, :0], ids).sum(1) + ids,
}


def indexed(table, ids):
    return table[ids]


@pytest.mark.parametrize("check_vma", [True, False])
@pytest.mark.parametrize("name", BODIES)
def test_one_shard_fails_before_a_collective(name, check_vma):
    def program(read):
        def body(table, ids):
            return lax.psum(BODIES[name](read, table, ids), "s")

        specs = {"in_specs": (P(), P("s")), "out_specs": P(), "check_vma": check_vma}
        return jax.jit(jax.shard_map(body, mesh=mesh_of(s=4), **specs))

    assert_raises_and_goes_on(program(dj.pull_rows), program(indexed)(TABLE, IDS))


def test_a_loop_may_keep_in_step_on_one_axis_only():
    def body(table, ids):
        def step(state):
            return state[0] + 1, state[1] + lax.psum(dj.pull_rows(table, ids), "b")

        start = lax.axis_index("a"), ids * table[0]
        return lax.psum(lax.while_loop(lambda state: state[0] < 2, step, start)[1], ("a", "b"))

    specs = {"in_specs": (P(), P(("a", "b"))), "out_specs": P()}
    program = jax.jit(jax.shard_map(body, mesh=mesh_of(a=2, b=2), **specs))
    assert_raises_and_goes_on(program, IDS.sum() + 2 * (2 * 6 + 8))


@pytest.mark.parametrize("sizes", [{"a": 2, "b": 2}, {"a": 1, "b": 4}])
@pytest.mark.parametrize("is_nested", [False, True])
def test_some_axes_may_be_left_to_xla_or_to_an_inner_map(sizes, is_nested):
    def over(axis, read):
        def body(table, ids):
            return lax.psum(read(table, ids).sum(), axis)

        return jax.shard_map(body, in_specs=(P(), P(axis)), out_specs=P(), axis_names={axis})

    with jax.set_mesh(mesh_of(**sizes)):
        program = over("a", over("b", dj.pull_rows) if is_nested else dj.pull_rows)
        assert_raises_and_goes_on(jax.jit(program), TABLE[IDS].sum())


def test_without_jit_and_under_pmap():
    def body(table, ids):
        return lax.psum(dj.pull_rows(table, ids), "s")

    eager = jax.shard_map(body, mesh=mesh_of(s=4), in_specs=(P(), P("s")), out_specs=P())
    mapped = jax.pmap(body, "s", in_axes=(None, 0), devices=jax.devices("cpu"))
    for program in (eager, mapped):
        assert_raises_and_goes_on(program, TABLE[IDS].sum())


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit, "shard_map"])
def test_no_device_is_left_in_a_collective_that_does_not_need_the_call(kind):
    """On a CPU, each device orders such a program in its own way."""
    mesh = mesh_of(AxisType.Auto if kind == "shard_map" else kind, s=4)
    square = np.ones((128, 128), np.float32)

    def body(total, table, ids, rows):
        tables = [jnp.sin(table * k) @ table for k in range(2, 14)]
        found = dj.pull_rows(tables[3], ids)
        for each in tables[::2]:
            rows = jnp.sin(rows @ each) / total(rows)
        return rows, found, tables

    program = partial(body, lambda rows: rows.sum(0))
    if kind == "shard_map":
        specs = {"in_specs": (P(), P(), P("s")), "out_specs": (P("s"), P(), P())}
        program = partial(body, lambda rows: lax.psum(rows.sum(0), "s"))
        program = jax.shard_map(program, mesh=mesh, **specs)
    program, rows = jax.jit(program), jax.device_put(square, NamedSharding(mesh, P("s")))
    for _ in range(30):
        with pytest.raises(XLA_ERRORS, match="value 4321 "):
            jax.block_until_ready(program(square, IDS + 4318, rows))
    assert program(square, IDS, rows)[1].shape == (4, 128)


def test_an_empty_result_is_checked_in_a_partitioned_program():
    sharding = NamedSharding(mesh_of(s=4), P("s"))

    def program(table, ids):
        return dj.pull_rows(table[:, None][:, :0], ids).sum() + table.sum()

    assert_raises_and_goes_on(jax.jit(program, in_shardings=sharding), TABLE.sum())


@pytest.mark.parametrize("index_mode", ["strict", "skip"])
def test_agreeing_copies_no_table_and_only_a_call_that_can_fail_does_it(index_mode):
    push = partial(dj.push_rows, reduce="add", index_mode=index_mode)
    program = jax.shard_map(push, mesh=mesh_of(s=4), in_specs=P("s"), out_specs=P("s"))
    table = jax.device_put(np.zeros(4000, np.float32), NamedSharding(mesh_of(s=4), P("s")))
    text = jax.jit(program, donate_argnums=0).lower(table, IDS, TABLE[:4]).compile().as_text()
    assert ("all-reduce" in text) == (index_mode == "strict")
    assert "f32[1000]{0} copy(" not in text


@pytest.mark.parametrize("reader", ["_manual_axes_at", "_Carrier"])
def test_a_valid_program_runs_on_a_jax_that_cannot_be_read(reader, monkeypatch):
    monkeypatch.setattr(f"declops.jax._shard_maps.{reader}", lambda _: {}["renamed"])
    specs = {"in_specs": (P(), P("s")), "out_specs": P("s")}
    program = jax.shard_map(partial(dj.pull_rows), mesh=mesh_of(s=4), **specs)
    with pytest.warns(RuntimeWarning, match="cannot read a shard_map"):
        assert jax.jit(program)(TABLE, IDS).tolist() == TABLE[IDS].tolist()
