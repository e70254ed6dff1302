"""Each kind of mistake, and the exception that it raises."""

import pickle

import numpy as np
import pytest

import declops
from array_kinds import Producer, mutable_kinds

X = np.zeros((2, 3), np.float32)
INDEX = np.zeros((2, 3), np.int64)


def bad_index_from(call):
    with pytest.raises(declops.BadIndexError) as caught:
        call()
    return caught.value


def test_a_bad_index_names_itself(kind):
    x = kind.array([1, 2, 3])
    error = bad_index_from(lambda: declops.gather(x, kind.index([0, 3, -1])))
    assert isinstance(error, IndexError)
    assert (error.input, error.position, error.value, error.lowest, error.limit) == (1, 1, 3, 0, 3)
    assert str(error).startswith("gather")
    assert kind.list(declops.gather(x, kind.index([2]))) == [3]


def test_check_false_leaves_a_bad_index_to_synchronize_only_on_a_gpu(kind):
    def call():
        declops.pull_rows(kind.array([1, 2]), [0, -(2**40)], index_mode="signed", check=False)

    if kind.device == "cuda":
        call()
    error = bad_index_from(declops.synchronize if kind.device == "cuda" else call)
    assert (error.position, error.value, error.lowest) == (1, -(2**40), -2)
    declops.synchronize()


def test_a_block_raises_a_bad_index_on_any_device(kind):
    def block():
        with declops.deferred():
            declops.gather(kind.array([1, 2]), [0, 7])

    assert bad_index_from(block).value == 7
    with declops.deferred():
        assert kind.list(declops.gather(kind.array([1, 2]), [1])) == [2]


@mutable_kinds
def test_a_bad_index_leaves_the_destination_unchanged(kind):
    dest, src = kind.array([1, 2, 3]), kind.array([7, 8])
    bad_index_from(lambda: declops.scatter(dest, [0, 3], src, out=dest))
    assert kind.list(dest) == [1, 2, 3]


def test_a_bad_offset_names_its_input(kind):
    error = bad_index_from(lambda: declops.pool_rows(kind.array([1]), [0], [0, 2]))
    assert (error.input, error.position, error.value) == (2, 1, 2)


def test_a_bad_index_can_cross_processes():
    error = bad_index_from(lambda: declops.gather(X, [[0, 5]]))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


TYPE_ERRORS = {
    "index": lambda: declops.gather(X, X),
    "src": lambda: declops.scatter(X, INDEX, X.astype(np.float64)),
    "out": lambda: declops.copy(X, out=X.astype(np.float64)),
    "mean": lambda: declops.scatter(INDEX, INDEX, INDEX, reduce="mean"),
    "axsi.*axis": lambda: declops.gather(X, INDEX, axsi=1),
    "axis": lambda: declops.gather(X, INDEX, axis=1.0),
    "gather: axis cannot be of .*object": lambda: declops.gather(X, INDEX, axis=object()),
    "index_mode": lambda: declops.gather(X, INDEX, index_mode=1),
    "sizes cannot hold 2.0": lambda: declops.split(X, sizes=[2.0]),
    "sizes": lambda: declops.split(X),
    "value": lambda: declops.scatter_fill(X, INDEX),
    "at most 2 positional": lambda: declops.gather(X, INDEX, 1),
    "missing required argument 'index'": lambda: declops.gather(X),
    "missing required argument 'x'": lambda: declops.gather(None, INDEX),
    "multiple values for argument 'x'": lambda: declops.gather(X, INDEX, x=X),
    "x must be an array, not .*set": lambda: declops.gather({1.0}, [0]),
    "tensors must be an array, not .*str": lambda: declops.stack([X, "x"]),
    "b must be an array": lambda: declops.where(X > 0, X, "x"),
    "condition must be an array": lambda: declops.where(True, X, 0),
    "tensors must be a sequence": lambda: declops.stack(X),
    "out must be a sequence": lambda: declops.unstack(X, out=X),
    "out must be an array": lambda: declops.copy(X, out=[X]),
    "x has the dtype >f4": lambda: declops.copy(X.astype(">f4")),
    "x has the dtype object": lambda: declops.copy(X.astype(object)),
    "x has the dtype datetime": lambda: declops.copy(INDEX.astype("M8[s]")),
    "MaskedArray": lambda: declops.copy(np.ma.masked_equal(X, 0)),
}

VALUE_ERRORS = {
    "index": lambda: declops.gather(X, INDEX[0]),
    "out": lambda: declops.copy(X, out=X.T.copy()),
    "axis": lambda: declops.gather(X, INDEX, axis=2),
    "along": lambda: declops.pull_rows(X, [0], axis=0, along=(1,)),
    "reduce": lambda: declops.scatter(X, INDEX, X, reduce="plus"),
    "null character": lambda: declops.scatter(X, INDEX, X, reduce="add\0"),
    "value": lambda: declops.scatter_fill(INDEX, INDEX, 0.5),
    "value does not fit in 64 bits": lambda: declops.scatter_fill(INDEX, INDEX, 2**64),
    "where: b does not fit in 64 bits": lambda: declops.where(X > 0, X, 10**30),
    "sizes does not fit in 64 bits": lambda: declops.split(X, sizes=[2**64]),
    "tensors needs an array": lambda: declops.stack([]),
    "the most is 1048575": lambda: declops.stack([X] * 2**20),
    "output": lambda: declops.unstack(X, out=[X[0].copy()]),
    "outputs?": lambda: declops.unstack(X, out=[]),
    "out is read-only": lambda: declops.copy(X, out=np.broadcast_to(X.copy(), X.shape)),
    "gathr.*gather": lambda: declops.run("gathr", X, INDEX),
    "no_such_op": lambda: declops.describe("no_such_op"),
    "threads": lambda: declops.set_num_threads(-1),
}


@pytest.mark.parametrize("message", TYPE_ERRORS)
def test_type_errors(message):
    with pytest.raises(TypeError, match=message):
        TYPE_ERRORS[message]()


@pytest.mark.parametrize("message", VALUE_ERRORS)
def test_value_errors(message):
    with pytest.raises(ValueError, match=message):
        VALUE_ERRORS[message]()


@pytest.mark.parametrize("wrap", [np.asarray, Producer])
def test_the_highest_rank(wrap):
    assert declops.copy(wrap(np.ones((1,) * 32))).ndim == 32
    with pytest.raises(ValueError, match="rank"):
        declops.copy(wrap(np.ones((1,) * 33)))


@mutable_kinds
def test_overlap_is_refused_before_anything_is_written(kind):
    index = kind.index([1, 0])
    with pytest.raises(ValueError, match=r"overlap|share"):
        declops.gather(kind.index([5, 6]), index, out=index)
    assert kind.list(index) == [1, 0]


@pytest.mark.parametrize("wrap", [np.asarray, Producer])
def test_a_result_too_large_for_memory(wrap):
    with pytest.raises(MemoryError):
        declops.copy(wrap(np.broadcast_to(np.float32(0), (2**28, 2**28))))
