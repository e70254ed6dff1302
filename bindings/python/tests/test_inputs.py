"""Input as people hold it: PyTorch's names, numbers, lists, columns and masks."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import declops
from array_kinds import INTEGERS, assert_same
from input_cases import INDEXED_CALLS, NUMBER_WRITES, REDUCING_CALLS, SYNONYMS, WIDER_SUMS


@pytest.mark.parametrize("op", REDUCING_CALLS)
def test_pytorchs_names_for_the_reductions(op):
    x = np.array([3.0, 1.0, 2.0])
    for theirs, ours in SYNONYMS[op].items():
        found, expected = (REDUCING_CALLS[op](declops, x, name) for name in (theirs, ours))
        assert_same(found, expected)


@pytest.mark.parametrize(("op", "index", "keywords", "shape"), NUMBER_WRITES)
def test_a_number_as_src_is_every_update(kind, op, index, keywords, shape):
    for dtype in (np.float16, np.uint8):
        dest = np.arange(12, dtype=dtype).reshape(3, 4)
        expected = declops.run(op, dest, index, np.full(shape, 2, dtype), **keywords)
        for src in (2, 2.0, np.int64(2), kind.array(2, dtype)):
            for its_index in (index, kind.index(index)):
                found = declops.run(op, kind.put(dest), its_index, src, **keywords)
                assert_same(kind.get(found), expected)


def test_counting_in_place():
    counts = np.zeros(3, np.int64)
    declops.push_rows(counts, np.array([2, 0, 2]), 1, reduce="add", out=counts)
    assert counts.tolist() == [1, 0, 2]


def test_a_number_as_src_must_fit_dest(kind):
    for dtype, number in [(np.int32, 0.5), (np.uint8, -1), (np.float16, 1e6)]:
        with pytest.raises(ValueError, match=f"push_rows: src is {number}"):
            declops.push_rows(kind.array([0], dtype), kind.index([0]), number)


def test_a_list_of_numbers_is_what_numpy_makes_of_it(kind):
    dest = kind.array([0, 0], np.float64)
    found = declops.push_rows(dest, [1, 1], [0.1, 0.2], reduce="sum")
    assert_same(kind.get(found), np.array([0, 0.1 + 0.2]))
    assert kind.list(declops.scalar_bool(dest, [0.0], op="eq", along=0)) == [True, True]
    with pytest.raises(TypeError, match="src has dtype f64, and must have f32"):
        declops.push_rows(kind.array([0]), [0], [0.1])


def test_lists_alone_give_numpy():
    assert_same(declops.pull_rows([[0.5], [1.5]], [1]), np.array([[1.5]]))
    assert_same(declops.where([True, False], (1.5, 2.5), 0), np.array([1.5, 0]))
    assert_same(declops.push_rows([0, 0], [1, 1], 1, reduce="add"), np.array([0, 2]))
    assert_same(declops.stack([range(2), [5, 6]]), np.array([[0, 1], [5, 6]]))
    with pytest.raises(ValueError, match="copy: x is a ragged list"):
        declops.copy([[1.0], []])


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values)


COLUMNS = {
    "series": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "index": pd.Index,
    "nullable": lambda values: pd.Series(pd.array(values)),
    "arrow-backed": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "chunked": lambda values: pa.chunked_array([values[:1], values[1:]]),
    "other": OnlyArray,
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_column_is_what_numpy_makes_of_it(column):
    ids, price = column([1, 0, 1]), column([0.5, 2.0, 4.0])
    assert_same(declops.push_rows(np.zeros(2), ids, price, reduce="sum"), np.array([2, 4.5]))
    assert_same(declops.pull_rows(price, ids), np.array([2, 0.5, 2]))
    assert_same(declops.where(column([True, False, True]), price, 0), np.array([0.5, 0, 4]))
    assert_same(declops.gather_nd(np.eye(2), (ids, ids)), np.ones(3))
    assert_same(declops.concat([price, price]), np.array([0.5, 2, 4] * 2))
    above = declops.scalar_bool(np.ones((3, 1)), price, op="gt", along=1)
    assert above.tolist() == [[True], [False], [False]]


def test_a_nan_in_a_plain_column_or_frame_is_a_value():
    frame = pd.DataFrame({"a": [1, np.nan], "b": [3.0, 4.0]})
    assert_same(declops.pull_rows(frame, [1]), np.array([[np.nan, 4]]))
    assert_same(declops.pull_rows(frame["a"], [1]), np.array([np.nan]))


@pytest.mark.parametrize("name", ["nullable", "arrow-backed", "categorical", "chunked"])
def test_missing_values_are_named(name):
    for values in ([1, None, None], [0.5, None, None], [True, None, None]):
        with pytest.raises(ValueError, match=r"copy: x has missing values \(2, .* position 1\)"):
            declops.copy(COLUMNS[name](values))


@pytest.mark.parametrize("name", ["series", "nullable", "arrow-backed", "categorical"])
def test_a_missing_index_is_named(name):
    with pytest.raises(ValueError, match=r'index has missing values .* index_mode="padded"'):
        declops.pull_rows(np.zeros(2), COLUMNS[name]([1, None]))


def test_a_column_of_words_is_told_how_to_become_an_index():
    for dtype in ("category", "string", object):
        with pytest.raises(TypeError, match=r"group_index: index .* \.cat\.codes"):
            declops.group_index(pd.Series(["a", "b"], dtype=dtype), size=2)


def test_a_column_is_no_out():
    with pytest.raises(TypeError, match="out must be an array"):
        declops.copy(np.zeros(2), out=pd.Series([1.0, 2.0]))


def test_a_mask_as_an_index_names_nonzero(kind):
    x, mask = kind.array([1, 2]), kind.array([True, False], bool)
    for index in (mask, [True, False]):
        with pytest.raises(TypeError, match=r"pull_rows: index .* nonzero"):
            declops.pull_rows(x, index)
    with pytest.raises(TypeError, match=r"gather_nd: index .* nonzero"):
        declops.gather_nd(x, (mask,))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_an_index_of_any_integer_dtype(kind, dtype):
    x = np.arange(600, dtype=np.float32).reshape(300, 2) / 300
    for call in INDEXED_CALLS.values():
        expected = call(declops, x, np.array)
        found = call(declops, kind.put(x), lambda values: kind.array(values, dtype))
        assert_same(kind.get(found), expected)


def test_group_index_takes_any_rank_and_gives_i64_unless_it_has_i32(kind):
    for dtype in INTEGERS:
        order, offsets = declops.group_index(kind.put(np.array([[1, 1], [0, 1]], dtype).T), size=2)
        counting = np.int32 if dtype == np.int32 else np.int64
        assert_same(kind.get(order), np.array([1, 0, 2, 3], counting))
        assert_same(kind.get(offsets), np.array([0, 1, 4], counting))


def test_a_large_u64_is_too_large_and_named(kind):
    x, index = kind.array([1, 2, 3]), kind.array([0, 2**64 - 1], np.uint64)
    assert kind.list(declops.pull_rows(x, index, index_mode="clamp")) == [1, 3]
    assert kind.list(declops.pull_rows(x, index, index_mode="skip")) == [1, 0]
    for mode in ("strict", "signed", "padded"):
        with pytest.raises(IndexError, match=f"value {2**64 - 1} at position 1") as caught:
            declops.pull_rows(x, index, index_mode=mode)
        assert caught.value.value == 2**64 - 1


def test_category_codes_give_what_a_group_by_gives():
    random = np.random.default_rng(0)
    keys = pd.Categorical(random.choice(["a", "b", "c", None], 1000))
    frame = pd.DataFrame({"key": keys, "value": random.integers(0, 100, 1000).astype(np.float32)})
    groups, codes = frame.groupby("key", observed=False)["value"], frame["key"].cat.codes
    sums = declops.push_rows(np.zeros(3), codes, frame["value"], reduce="sum", index_mode="padded")
    assert sums.tolist() == groups.sum().tolist()
    order, offsets = declops.group_index(codes, size=3, index_mode="padded")
    _, rows = declops.segment_arg(frame["value"], offsets, order)
    assert rows.tolist() == groups.idxmax().tolist()


@pytest.mark.parametrize(("narrow", "wide"), WIDER_SUMS)
@pytest.mark.parametrize(("op", "index", "keywords", "shape"), NUMBER_WRITES)
def test_a_sum_into_a_wider_dest_is_that_of_a_cast_src(
    kind, op, index, keywords, shape, narrow, wide
):
    if np.dtype(narrow) not in kind.dtypes:
        pytest.skip("this kind of array lacks the dtype")
    random = np.random.default_rng(0)
    dest, src = random.normal(size=(3, 4)).astype(wide), random.normal(size=shape).astype(narrow)
    keywords = keywords if op == "scatter_add" else keywords | {"reduce": "add"}
    found = declops.run(op, kind.put(dest), index, kind.put(src), **keywords)
    assert_same(kind.get(found), declops.run(op, dest, index, src.astype(wide), **keywords))
