"""Programs in plain PyTorch that index, for the tests of the switch and of the backend."""

import torch
from torch.nn import functional

WRITING = ("scatter", "index_add", "index_copy", "index_fill", "index_reduce", "_index_put", "put")


def inputs(device, dtype=torch.float64, rows=5):
    """x, src, ids with repeats, and distinct ids."""
    generator = torch.Generator().manual_seed(rows)
    x, src = (torch.rand(n, 4, 3, generator=generator) * 9 + 1 for n in (rows, 6))
    ids = torch.tensor([1, 3, 1, 0, 1, 3], device=device)
    floats = dtype.is_floating_point or dtype.is_complex
    x, src = (t.to(device, dtype).requires_grad_(floats) for t in (x, src))
    return x, src, ids, torch.tensor([2, 0, 3], device=device)


def spread(ids, like):
    return ids.view(-1, *[1] * (like.ndim - 1)).expand(-1, *like.shape[1:])


def assigned(x, where, values):
    x = x.clone()
    x[where] = values
    return x


def bags(x, s, i, d, **options):
    return functional.embedding_bag(i, x[:, 0], d.sort().values, **options)


TAKEN = {
    "reads": lambda x, s, i, d: (
        x.gather(0, spread(i, x)),
        x.gather(-2, i.view(2, 3, 1)),
        x.index_select(1, i.int()),
        x.index_select(-3, i[0]),
        x.take(i - 2),
        x.take(i[1]),
        functional.embedding(i.view(2, 3), x[:, 0]),
        functional.embedding(i, x[:, 1], padding_idx=-2),
        functional.embedding(i, x[:, 2], scale_grad_by_freq=True),
    ),
    "subscripts": lambda x, s, i, d: (
        x[i - 2],
        x[:, i.view(2, 3)],
        x[i, i - 1],
        x[:, i[:, None], d % 3],
        x[i[:, None], :, d % 3],
    ),
    "scatters": lambda x, s, i, d: (
        x.scatter(0, spread(d, x), s[:3]),
        x.scatter(0, spread(i, x), 2),
        x.scatter_add(0, spread(i, x), s),
        x.scatter(1, d.view(1, 3, 1), s.detach()),
        x.scatter_add(1, i.view(2, 3, 1), s.detach()),
        x[0, 0].scatter(0, i[0], s[0, 0].detach()),
        x[0, 0].scatter(0, i[0], 3.0),
        x.detach().scatter(0, spread(i, x), 3.0, reduce="multiply"),
    ),
    "reductions": lambda x, s, i, d: (
        x.scatter_reduce(0, spread(i, x), s, "sum", include_self=False),
        x.scatter_reduce(0, spread(i, x), s, "mean"),
        x.scatter_reduce(0, spread(i, x), s, "amax", include_self=False),
        x.scatter_reduce(0, spread(i, x), s, "amin"),
        x.detach().scatter_reduce(0, spread(i, x), s.detach(), "prod"),
        x.index_reduce(0, i, s, "mean", include_self=False),
    ),
    "rows": lambda x, s, i, d: (
        x.index_add(0, i, s),
        x.clone().index_add_(0, i, s, alpha=-2),
        x[:1].expand(5, -1, -1).index_add(0, i, s),
        x.index_copy(0, d, s[:3]),
        x.index_fill(1, i - 2, 7),
        x.index_fill(0, d, x.new_ones(())),
        x.put(i - 2, s[:, 0, 0], True),
        x.put(i[1], s[0, 0, 0]),
    ),
    "assignments": lambda x, s, i, d: (
        assigned(x, d - 4, s[:3]),
        assigned(x, d, 2.5),
        assigned(x, (slice(None), d), s[:1, :1]),
        assigned(x, (d, slice(None), d % 3), s[0, :, 0]),
        assigned(x, (slice(None), d, d % 3), s[0, 0]),
        x.index_put((i, i), s[:, 0], accumulate=True),
    ),
    "masks": lambda x, s, i, d: (
        assigned(x, x > 5, s[0, 0, 0].detach()),
        assigned(x, (slice(None), x[0] > 5), 1.0),
        x.index_put((x[:, 0, 0] > 0,), s[:5].detach(), accumulate=True),
    ),
    "bags": lambda x, s, i, d: (
        bags(x, s, i, d, mode="sum", per_sample_weights=s[:, 0, 0]),
        bags(x, s, i, d, mode="mean", padding_idx=1),
        bags(x, s, i, d, mode="max"),
    ),
    "segments": lambda x, s, i, d: (
        torch.segment_reduce(s, "mean", offsets=d.sort().values),
        torch.segment_reduce(s, "max", lengths=i[:3] + d.eq(0), initial=4),
    ),
}

# Each has one bad index, and names it.
BAD_INDICES = {
    "a negative index_select": lambda x, i: x.index_select(0, i),
    "a negative gather": lambda x, i: x.gather(0, spread(i, x)),
    "a negative embedding": lambda x, i: functional.embedding(i, x),
    "a negative bag": lambda x, i: functional.embedding_bag(i[None], x),
    "a negative index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "a negative index_copy": lambda x, i: x.index_copy(0, i, x[:2]),
    "a negative scatter": lambda x, i: x.scatter(0, spread(i, x), 1.0),
    "a fused source": lambda x, i: torch.zeros_like(x).index_add(0, i.abs(), x.index_select(0, i)),
    "a fused target": lambda x, i: torch.zeros_like(x).index_add(0, i, x[i]),
}
