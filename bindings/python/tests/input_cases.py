"""Calls that the plain functions, declops.torch and declops.jax are all tried on."""

_EXTREMES = {"amin": "min", "amax": "max"}
_FOLDS = {"sum": "add", **_EXTREMES}
SYNONYMS = {
    **dict.fromkeys(("scatter", "push_rows", "scatter_nd"), _FOLDS | {"prod": "mul"}),
    **dict.fromkeys(("pool_rows", "segment_reduce"), _FOLDS),
    "segment_arg": _EXTREMES,
}

# Each takes a binding, three floats and a name for `reduce`.
REDUCING_CALLS = {
    "scatter": lambda ops, x, name: ops.scatter(x + 1, [1, 1, 0], x, reduce=name),
    "push_rows": lambda ops, x, name: ops.push_rows(x + 1, [1, 1, 0], x, reduce=name),
    "scatter_nd": lambda ops, x, name: ops.scatter_nd(x + 1, [[1], [1], [0]], x, reduce=name),
    "pool_rows": lambda ops, x, name: ops.pool_rows(x, [2, 0, 1], [0, 2, 3], reduce=name),
    "segment_reduce": lambda ops, x, name: ops.segment_reduce(x, [0, 2, 3], reduce=name),
    "segment_arg": lambda ops, x, name: ops.segment_arg(x, [0, 2, 3], reduce=name)[0],
}

# Into a dest of shape (3, 4): the op, its index and keywords, and the shape of its updates.
NUMBER_WRITES = [
    ("scatter", [[2, 0, 2]], {"axis": 1, "reduce": "mul"}, (1, 3)),
    ("scatter_add", [[2, 0], [2, 1]], {}, (2, 2)),
    ("push_rows", [[2, 2]], {"axis": -1, "reduce": "add"}, (3, 1, 2)),
    ("push_rows", [3, 1], {"along": [0]}, (2, 3)),
    ("scatter_nd", [[2], [2]], {"reduce": "max"}, (2, 4)),
]

WIDER_SUMS = [("float16", "float32"), ("bfloat16", "float32"), ("float32", "float64")]

# More of them than an i8 or a u8 can count.
_IDS = [127 * i % 128 for i in range(299)] + [127]
_OFFSETS = [0, 100, 100, 127]


def _softmax(ops, x, index):
    order, offsets = ops.group_index(index(_IDS), size=128)
    return ops.segment_softmax(x, index(_IDS), offsets, order, size=128)


# Each takes a binding, floats of shape (300, 2), and what makes an index of a list.
INDEXED_CALLS = {
    "gather": lambda ops, x, index: ops.gather(x, index([[127, 0], [127, 5]])),
    "gather_nd": lambda ops, x, index: ops.gather_nd(x, index([[1]] * 300), batch_dims=1),
    "pull_rows": lambda ops, x, index: ops.pull_rows(x, index(_IDS)),
    "push_rows": lambda ops, x, index: ops.push_rows(x, index(_IDS), x, reduce="mean"),
    "scatter_fill": lambda ops, x, index: ops.scatter_fill(x, index([[127, 0]]), 2),
    "scatter_nd": lambda ops, x, index: ops.scatter_nd(x, index([[i] for i in _IDS]), x),
    "pool_rows": lambda ops, x, index: ops.pool_rows(
        x, index(_IDS), index(_OFFSETS), x, index_mode="signed"
    ),
    "pool_rows by a list": lambda ops, x, index: ops.pool_rows(x, index(_IDS), [0, 200, 300]),
    "pool_matches": lambda ops, x, index: ops.pool_matches(
        x, index(_IDS), index(_OFFSETS), ops.pull_rows(x, [0, 1, 2]), x
    ),
    "segment_reduce": lambda ops, x, index: ops.segment_reduce(x, index(_OFFSETS), reduce="mean"),
    "segment_reduce in order": lambda ops, x, index: ops.segment_reduce(
        x, index(_OFFSETS), index(_IDS), reduce="logsumexp"
    ),
    "segment_softmax": _softmax,
    "dot_rows": lambda ops, x, index: ops.dot_rows(x, index(_IDS), x, _IDS[::-1]),
}
