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
