"""Calls of every op, each of which `declops` and `declops.jax` can both make."""

from dataclasses import dataclass, field

import jax
import numpy as np
import pytest

import declops

WRITES = ("none", "add", "sub", "mul", "div", "min", "max", "mean")


def values(*shape):
    """Far from 0, and from each other, so that a finite difference meets no pole or tie."""

    def draw(random):
        count = int(np.prod(shape))
        sizes = 0.5 + (random.permutation(count) + random.uniform(0.2, 0.8)) / max(count, 1)
        return (sizes * random.choice([-1, 1], count)).reshape(shape)

    return draw


def labels(*shape):
    """Often equal, and so large that a finite difference does not part them."""
    return lambda random: random.choice([2.0**60, -(2.0**60)], shape)


def ids(low, high, *shape):
    return lambda random: random.integers(low, high, shape, np.int32)


def offsets(bags, entries):
    return lambda random: np.sort(random.integers(1, entries, bags + 1, np.int32))


def coins(*shape):
    return lambda random: random.random(shape) < 0.5


@dataclass(frozen=True)
class Case:
    op: str
    draws: tuple
    attributes: dict = field(default_factory=dict)

    @property
    def name(self):
        words = [f"{name}={value}" for name, value in self.attributes.items()]
        return "-".join([self.op, *words]).replace(" ", "")

    @property
    def may_fail(self):
        """Whether a large value is bad in each of its indices, and it has one."""
        is_lenient = self.attributes.get("index_mode") in ("skip", "clamp")
        return not is_lenient and any(each.dtype.kind == "i" for each in self.operands())

    @property
    def has_derivative(self):
        return self.op not in ("group_index", "nonzero") and (self.op, len(self.draws)) != (
            "pool_matches",
            4,
        )

    def operands(self, dtype=np.float32, seed=0):
        random = np.random.default_rng(seed)
        drawn = [np.asarray(draw(random)) for draw in self.draws]
        return [each.astype(dtype) if each.dtype.kind == "f" else each for each in drawn]

    def __call__(self, package, *operands):
        results = package.run(self.op, *operands, **self.attributes)
        return results if isinstance(results, tuple) else (results,)

    def plain(self, *operands):
        """Positions are of JAX's default integer."""
        results = self(declops, *map(np.asarray, operands))
        is_narrowed = self.op in ("nonzero", "segment_arg") and not jax.enable_x64.value
        return [x.astype(np.int32) if is_narrowed and x.dtype == np.int64 else x for x in results]


def case(op, /, *draws, **attributes):
    return Case(op, draws, attributes)


POOLED = (values(5, 2, 3), ids(0, 5, 9), offsets(3, 9))
CASES = [
    case("copy", values(2, 3)),
    case("concat", values(2, 3), values(2, 1), values(2, 0), axis=-1),
    case("concat", values(2, 3), values(1, 3)),
    case("stack", values(2, 3), values(2, 3), axis=1),
    case("split", values(2, 5), sizes=(2, 0, 3), axis=1),
    case("unstack", values(3, 2), axis=-1),
    case("where", coins(2, 1, 3), values(4, 1), values(3)),
    case("scalar_bool", values(2, 3), op="gt", scalar=0.75),
    case("scalar_bool", values(2, 3), values(), op="lt"),
    case("scalar_bool", values(2, 3, 4), values(2, 4), op="ge", along=(-2,)),
    case("group_index", ids(-1, 4, 7), size=4, index_mode="padded"),
    case("gather", values(4, 3), ids(0, 3, 2, 5), axis=1),
    case("gather", values(4, 3), ids(-2, 6, 5, 3), index_mode="skip", fill=2.5),
    case("gather_nd", values(3, 3, 2), ids(-3, 3, 4, 2), index_mode="signed"),
    case("gather_nd", values(2, 3, 2), ids(-1, 3, 2, 4, 1), batch_dims=1, index_mode="padded"),
    case("pull_rows", values(4, 3), ids(0, 4, 6)),
    case("pull_rows", values(4, 3), ids(0, 4)),
    case("pull_rows", values(2, 4, 3), ids(-2, 6, 2, 3), axis=-2, index_mode="clamp"),
    case("pull_rows", values(2, 3, 2), ids(-1, 5, 2, 3), along=(1,), index_mode="skip", fill=-1),
    case("pull_rows", values(2, 4, 3), ids(0, 4, 5), axis=1, out_along=(0, 2)),
    case("pull_rows", values(4, 2, 3), ids(0, 4, 2, 5), out_along=(0,)),
    *(case("push_rows", values(4, 2), ids(0, 3, 6), values(6, 2), reduce=each) for each in WRITES),
    *(
        case(
            "push_rows",
            *(values(2, 4, 2), ids(-1, 3, 2, 3), values(2, 2, 3, 2)),
            axis=1,
            reduce=each,
            include_self=False,
            index_mode="padded",
        )
        for each in ("add", "mul", "max", "mean")
    ),
    case("push_rows", values(2, 3, 2), ids(0, 4, 5), values(5, 3), along=(-2,)),
    case("scatter", values(3, 4), ids(0, 3, 2, 6), values(2, 6), axis=1),
    case(
        "scatter", values(4, 2), ids(-4, 4, 5, 2), values(5, 2), reduce="min", index_mode="signed"
    ),
    case("scatter_add", values(3, 4), ids(0, 4, 3, 6), values(3, 6), axis=-1),
    case("scatter_fill", values(3, 4), ids(0, 4, 3, 2), value=7, axis=1),
    case("scatter_nd", values(2, 2, 3), ids(0, 2, 5, 2), values(5, 3)),
    case("scatter_nd", values(2, 3), ids(-1, 4, 7, 2), values(7), reduce="mean", index_mode="skip"),
    *(case("pool_rows", *POOLED, reduce=each) for each in ("add", "mean", "max")),
    case("pool_rows", values(5, 2), ids(-5, 5, 9), offsets(3, 9), values(9), index_mode="signed"),
    case(
        "pool_rows", values(5, 2, 3), ids(-1, 7, 9), offsets(3, 9), values(9, 2), index_mode="skip"
    ),
    case("pool_rows", values(5), ids(-3, 8, 9), offsets(3, 9), reduce="min", index_mode="clamp"),
    case("pool_matches", labels(5, 2), ids(0, 5, 9), offsets(3, 9), labels(3, 2)),
    case(
        "pool_matches",
        labels(5, 2),
        ids(-5, 5, 9),
        offsets(3, 9),
        labels(3, 2),
        values(5, 2),
        index_mode="signed",
    ),
    case("segment_reduce", values(9, 2), offsets(3, 9), reduce="mean"),
    case(
        "segment_reduce",
        values(5, 2),
        lambda _: np.int32([1, 4, 9]),
        ids(0, 5, 9),
        reduce="logsumexp",
    ),
    case("segment_arg", values(5, 2), offsets(3, 9), ids(0, 5, 9), reduce="min"),
    case("nonzero", coins(2, 4), size=5),
    case("segment_softmax", values(7, 2), ids(-1, 3, 7), size=3, index_mode="padded"),
    case("segment_softmax", values(7), ids(0, 3, 7), size=3, log=True),
    case(
        "dot_rows", values(3, 2, 4), ids(-1, 3, 6), values(4, 2, 4), ids(0, 5, 6), index_mode="skip"
    ),
]


def on_cases(cases):
    return pytest.mark.parametrize("case", cases, ids=[each.name for each in cases])
