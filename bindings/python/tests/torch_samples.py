"""Calls of every op in declops.torch, each as (op, operands, attributes)."""

import torch

import declops.torch as ours

REDUCTIONS = ["none", "add", "sub", "mul", "div", "min", "max", "mean"]
SEGMENT_REDUCTIONS = ["add", "mean", "min", "max", "logsumexp"]
# Indices into an extent of 4, with repeats, that leave position 2 alone.
INDICES = {
    "strict": [1, 3, 1, 0, 1, 3],
    "signed": [1, -1, -3, 0, 1, 3],
    "padded": [1, -1, 1, 0, -100, 3],
    "clamp": [1, 9, 1, -5, 0, 3],
    "skip": [1, 4, 1, -1, 0, 1],
}


class Make:
    def __init__(self, device, dtype=torch.float64):
        self.device, self.dtype = device, dtype
        self.generator = torch.Generator().manual_seed(0)

    def values(self, *shape):
        x = torch.rand(shape, dtype=self.dtype, generator=self.generator) + 0.5
        return x.to(self.device).requires_grad_()

    def labels(self, *shape):
        """Floats that are often equal. They need no gradient, as any change would part them."""
        return (self.values(*shape).detach().real > 0.8).to(self.dtype)

    def index(self, items, dtype=torch.int64):
        return torch.tensor(items, dtype=dtype, device=self.device)

    def ids(self, mode="strict"):
        return self.index(INDICES[mode])

    def pairs(self, mode="strict"):
        return torch.stack([self.ids(mode), self.index([0, 1, 0, 1, 0, 0])], 1)


def writes(m, mode="strict"):
    """name: (op, operands, attributes) for each way of writing by index."""
    ids = m.ids(mode)
    return {
        "scatter": ("scatter", (m.values(3, 4), ids.view(2, 3), m.values(2, 3)), {"axis": -1}),
        "push_rows": (
            "push_rows",
            (m.values(2, 4), ids.view(3, 2), m.values(2, 3, 2)),
            {"axis": 1},
        ),
        "push_tads": ("push_rows", (m.values(2, 2, 2), ids, m.values(6, 2)), {"along": [1]}),
        "scatter_nd": ("scatter_nd", (m.values(4, 2, 2), m.pairs(mode), m.values(6, 2)), {}),
    }


def indexed(m, mode="strict"):
    ids = m.ids(mode)
    bags = m.index([1, 4, 4, 5])
    return {
        **writes(m, mode),
        "gather": ("gather", (m.values(3, 4), ids.view(2, 3)), {"axis": 1, "fill": 2.5}),
        "pull_rows": ("pull_rows", (m.values(4, 2), ids.view(2, 3).int()), {}),
        "pull_tads": ("pull_rows", (m.values(2, 4, 3), ids), {"along": [-1, 0]}),
        "pull_columns": ("pull_rows", (m.values(2, 4), ids), {"along": [0], "out_along": [0]}),
        "pull_merged": (
            "pull_rows",
            (m.values(2, 4, 3), ids.view(2, 3)),
            {"axis": 1, "out_along": [1]},
        ),
        "pull_padded": ("pull_rows", (m.values(4, 2), ids), {"out_along": [1, 3]}),
        "gather_nd": ("gather_nd", (m.values(4, 2, 2), m.pairs(mode)), {}),
        "gather_nd_batched": (
            "gather_nd",
            (m.values(2, 3, 4, 2), ids.view(2, 3, 1)),
            {"batch_dims": 2},
        ),
        "scatter_add": ("scatter_add", (m.values(4), ids, m.values(6)), {"include_self": False}),
        "scatter_fill": ("scatter_fill", (m.values(4), ids, -1.5), {}),
        "pool_add": ("pool_rows", (m.values(4, 2), ids, bags), {}),
        "pool_weighted": ("pool_rows", (m.values(4, 2), ids, bags, m.values(6)), {}),
        "pool_heads": (
            "pool_rows",
            (m.values(4, 2, 2), ids.int(), bags.int(), m.values(6, 2)),
            {},
        ),
        "pool_matches": (
            "pool_matches",
            (m.labels(4, 2), ids, bags, m.labels(3, 2), m.values(4, 2)),
            {},
        ),
        "pool_counts": ("pool_matches", (m.values(4, 2), ids, bags, m.values(3, 2)), {}),
        **{
            f"pool_{reduce}": ("pool_rows", (m.values(4, 2), ids, bags), {"reduce": reduce})
            for reduce in ("mean", "min", "max")
        },
        **{
            f"ordered_{reduce}": ("segment_reduce", (m.values(4, 2), bags, ids), {"reduce": reduce})
            for reduce in SEGMENT_REDUCTIONS
        },
        "segment_arg": ("segment_arg", (m.values(4, 2), bags, ids), {"reduce": "min"}),
        "softmax": ("segment_softmax", (m.values(6, 2), ids), {"size": 4}),
        "log_softmax": (
            "segment_softmax",
            (m.values(6), ids, *reversed(ours.group_index(ids, size=4, index_mode=mode))),
            {"size": 4, "log": True},
        ),
        "dot_rows": (
            "dot_rows",
            (m.values(4, 2, 3), ids, m.values(4, 2, 3), ids.flip(0).int()),
            {},
        ),
    }


def differentiable(m):
    condition = m.index([[True], [False], [True]], torch.bool)
    offsets = m.index([1, 4, 4, 5], torch.int32)
    return {
        **indexed(m),
        **{
            f"segment_{reduce}": ("segment_reduce", (m.values(6, 2), offsets), {"reduce": reduce})
            for reduce in SEGMENT_REDUCTIONS
        },
        "cast": ("cast", (m.values(2, 3).T,), {"dtype": "f64", "saturate": True}),
        "stack": ("stack", ([m.values(2, 3), m.values(3, 2).T],), {"axis": -1}),
        "unstack": ("unstack", (m.values(2, 3),), {"axis": 1}),
        "concat": ("concat", ([m.values(2, 3), m.values(2, 0), m.values(2, 1)],), {"axis": -1}),
        "split": ("split", (m.values(2, 4),), {"sizes": [1, 0, 3], "axis": 1}),
        "copy": ("copy", (m.values(2, 3).T,), {}),
        "where": ("where", (condition, m.values(2), m.values(2, 3, 1)), {}),
    }


def samples(m):
    return {
        **differentiable(m),
        "scatter_mul": ("scatter", (m.values(4), m.ids(), m.values(6)), {"reduce": "mul"}),
        "compare_tads": ("scalar_bool", (m.values(2, 3), m.values(2)), {"op": "gt", "along": [1]}),
        "is_nan": ("scalar_bool", (m.values(2, 3).T,), {"op": "is_nan"}),
        "group_index": ("group_index", (m.ids(),), {"size": 5}),
        "narrowed": ("cast", (m.values(3),), {"dtype": "bf16"}),
        "truncated": ("cast", (m.values(3),), {"dtype": "i8"}),
        "nonzero": ("nonzero", (m.ids(),), {}),
        "first_nonzero": ("nonzero", (m.values(2, 3),), {"size": 4}),
    }


CPU = Make("cpu")
