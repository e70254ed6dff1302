"""The forms that arguments may take: lists, numbers, keywords and `out`."""

import math

import ml_dtypes
import numpy as np
import pytest

import declops
from array_kinds import assert_same, mutable_kinds

TABLE = [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "index", [[1, 0, 1], (1,), range(2), [[1], [0]], [], 1, np.int16(1), [np.uint64(1)]], ids=repr
)
def test_lists_serve_as_indices(kind, index):
    found = declops.pull_rows(kind.array(TABLE), index)
    assert isinstance(found, kind.result_type)
    assert_same(kind.get(found), np.array(TABLE, np.float32)[np.array(index, int)])


def test_a_list_takes_the_dtype_of_the_index_beside_it(kind):
    table, index = kind.array(TABLE), kind.array([1, 0, 1], np.int32)
    assert kind.list(declops.pool_rows(table, index, [0, 1, 3])) == [[3, 4, 5], [3, 5, 7]]
    assert kind.list(declops.pool_rows(table, [0, 0], [0, 2])) == [[0, 2, 4]]
    with pytest.raises(ValueError, match=r"offsets .* int32"):
        declops.pool_rows(table, index, [0, 2**32])


def test_a_list_as_the_first_input_gives_numpy():
    order, offsets = declops.group_index([1, 0, 1], size=2)
    assert_same(order, np.array([1, 0, 2]))
    assert_same(offsets, np.array([0, 1, 3]))


@pytest.mark.parametrize(
    ("index", "error"),
    [
        ([0.0], TypeError),
        ([True], TypeError),
        (True, TypeError),
        (["0"], TypeError),
        ([None], TypeError),
        ([[0], [0, 1]], ValueError),
        ([2**63], ValueError),
        ([-1, 2**63], ValueError),
        ([-(2**70)], ValueError),
    ],
    ids=repr,
)
def test_other_lists_are_refused(index, error):
    with pytest.raises(error, match="pull_rows: index"):
        declops.pull_rows(np.zeros(3), index, index_mode="clamp")


@pytest.mark.parametrize(
    "parts",
    [
        (np.array([0, 1]), np.array([2, 0])),
        (np.int32([0, 1]), np.int32([2, 0])),
        (np.int32([[1], [0]]), np.array([2, 0, 1])),
        (np.int32([0, 1]), 2),
        ([1, 0], np.array([1, 2])),
        (np.array([1, 0]),),
        (np.array(1), np.array(2)),
        (np.int64([]), 0),
    ],
    ids=repr,
)
def test_a_tuple_of_arrays_has_numpys_meaning(kind, parts):
    table = np.array(TABLE, np.float32)
    updated = table.copy()
    updated[parts] = -table[parts]
    for put in (kind.put, np.asarray):
        index = tuple(put(part) if isinstance(part, np.ndarray) else part for part in parts)
        assert_same(kind.get(declops.gather_nd(kind.put(table), index)), table[parts])
        src = kind.put(np.asarray(-table[parts]))
        assert_same(kind.get(declops.scatter_nd(kind.put(table), index, src)), updated)


def test_a_tuple_of_arrays_must_broadcast_and_hold_ints(kind):
    table, index = kind.array(TABLE), kind.index([0, 1])
    with pytest.raises(ValueError, match=r"index .* do not broadcast"):
        declops.gather_nd(table, (index, kind.index([0, 1, 2])))
    for dtype in (bool, np.float32):
        with pytest.raises(TypeError, match="index must hold only ints"):
            declops.gather_nd(table, (index, kind.array([1, 0], dtype)))


def test_nested_lists_and_tuples_of_ints_hold_coordinates(kind):
    for index in ([(0, 1), (1, 2)], ((0, 1), (1, 2))):
        assert kind.list(declops.gather_nd(kind.array(TABLE), index)) == [1, 5]


@mutable_kinds
def test_out_along_places_the_rows_and_lets_out_have_another_shape(kind):
    table, out = kind.array(TABLE), kind.array(np.zeros((2, 1, 2)))
    assert kind.list(declops.pull_rows(table, [2, 0], along=0, out_along=0)) == [[2, 0], [5, 3]]
    declops.pull_rows(table, [2, 0], along=0, out_along=0, out=out)
    assert kind.list(out) == [[[2, 0]], [[5, 3]]]


def test_where_takes_a_number_on_either_side(kind):
    mask = kind.array([True, False], bool)
    for dtype in kind.dtypes:
        x = kind.array([0, 0], dtype)
        assert_same(kind.get(declops.where(mask, x, 1)), np.array([0, 1], dtype))
        assert_same(kind.get(declops.where(mask, np.float32(1), x)), np.array([1, 0], dtype))


def test_where_stores_a_number_exactly_or_not_at_all(kind):
    mask = kind.array([False], bool)
    assert kind.list(declops.where(mask, kind.array([0], np.uint64), 2**64 - 1)) == [2**64 - 1]
    assert kind.list(declops.where(mask, kind.array([0]), -math.inf)) == [-math.inf]
    for dtype, number in [(np.int32, 0.5), (np.uint8, -1), (np.float16, 1e6), (np.float32, 1j)]:
        with pytest.raises(ValueError, match=f"where: b is {number}"):
            declops.where(mask, kind.array([0], dtype), number)


def test_where_keeps_the_sign_of_zero_and_rounds_once(kind):
    mask, x = kind.array([False], bool), kind.array([1], np.float16)
    # Rounded through f32, the last would be a tie, and go down to 1.
    for number, bits in [(0.0, 0), (-0.0, 0x8000), (True, 0x3C00), (1 + 2**-11 + 2**-40, 0x3C01)]:
        assert kind.get(declops.where(mask, x, number)).view(np.uint16).tolist() == [bits]


def test_where_takes_a_number_beside_a_numpy_scalar():
    assert_same(declops.where(np.False_, np.ones(2, np.int8), 3), np.int8([3, 3]))
    assert_same(declops.where(np.array([True, False]), 3, np.int8(1)), np.int8([3, 1]))


def test_where_of_two_numbers_has_the_frameworks_dtype(kind):
    mask = kind.array([True, False], bool)
    assert_same(kind.get(declops.where(mask, 1, 2)), np.array([1, 2], np.int64))
    assert_same(kind.get(declops.where(mask, np.int8(1), 2)), np.array([1, 2], np.int8))
    found = declops.where(mask, 0.5, 2)
    is_torch = kind.result_type.__module__ == "torch"
    assert_same(kind.get(found), np.array([0.5, 2], np.float32 if is_torch else np.float64))


@mutable_kinds
def test_where_of_two_numbers_has_the_dtype_of_out(kind):
    out = kind.array([0, 0], np.float16)
    declops.where(kind.array([True, False], bool), 1, 2, out=out)
    assert kind.list(out) == [1, 2]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        (np.int64, 2**63 - 1),
        (np.int64, -(2**63)),
        (np.uint64, 2**64 - 1),
        (np.int64, np.int64(2**53 + 1)),
        (np.float32, np.float32(0.1)),
        (np.float32, np.array(0.1, np.float32)),
        (np.float32, np.longdouble(1.5)),
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16(0.1)),
        (np.complex64, np.complex64(1 + 2j)),
        (bool, np.True_),
    ],
    ids=repr,
)
def test_a_scalar_keeps_its_value(dtype, value):
    assert_same(declops.scatter_fill(np.zeros(1, dtype), [0], value), np.array([value], dtype))


def test_scalar_is_a_number_or_an_array(kind):
    x, limits = kind.array(TABLE), kind.array([0, 4])
    assert kind.list(declops.scalar_bool(x, 3.5, op="gt")) == [[0, 0, 0], [0, 1, 1]]
    assert kind.list(declops.scalar_bool(x, np.float64(3.5), op="gt")) == [[0, 0, 0], [0, 1, 1]]
    assert kind.list(declops.scalar_bool(x, kind.array(1), op="eq")) == [[0, 1, 0], [0, 0, 0]]
    by_row = [[0, 1, 1], [0, 0, 1]]
    assert kind.list(declops.scalar_bool(x, limits, op="gt", along=(1,))) == by_row
    assert kind.list(declops.scalar_bool(x=x, scalar=limits, op="gt", along=1)) == by_row


@pytest.mark.parametrize("sizes", [[1, 2], (1, 2), range(1, 3), np.array([1, 2]), [np.int8(1), 2]])
def test_any_sequence_of_ints_is_a_list_attribute(sizes):
    assert [part.tolist() for part in declops.split(np.arange(3), sizes=sizes)] == [[0], [1, 2]]


def test_a_long_list_attribute():
    parts = declops.split(np.arange(300), sizes=[1] * 300)
    assert [part.item() for part in parts] == list(range(300))


def test_none_leaves_an_attribute_unset_but_an_empty_tuple_does_not():
    x = np.array(TABLE)
    assert declops.pull_rows(x, [1], axis=1, along=None, out=None).tolist() == [[1], [4]]
    assert declops.pull_rows(x, [4], along=()).tolist() == [4]


def test_a_call_inherits_nothing_from_the_one_before():
    x = np.array(TABLE)
    declops.gather(x, [[7]], axis=1, index_mode="skip", fill=9)
    assert declops.gather(x, [[1]]).tolist() == [[3]]
    with pytest.raises(ValueError, match="index_mode"):
        declops.gather(x, [[1]], index_mode="wrap", axis=1)
    assert declops.gather(x, [[1]]).tolist() == [[3]]
    declops.stack([x, x, x])
    assert declops.stack([x]).shape == (1, 2, 3)


def test_keywords_made_at_run_time():
    assert declops.gather(np.array(TABLE), [[2]], **{"AXIS".lower(): 1}).tolist() == [[2]]


def test_several_inputs_come_from_any_iterable():
    assert declops.stack(np.full(1, i) for i in range(3)).tolist() == [[0], [1], [2]]
    assert declops.stack(list(np.arange(3))).tolist() == [0, 1, 2]


def test_thousands_of_operands(kind):
    count = 5000 if kind.device == "cpu" and kind.is_mutable else 600
    values = np.arange(count, dtype=np.int32).reshape(count, 1)
    parts = declops.unstack(kind.put(values))
    assert len(parts) == count
    assert_same(kind.get(declops.stack(parts[::-1])), values[::-1])
