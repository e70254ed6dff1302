"""The models, as their libraries make them. Nothing here knows of declops."""

import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..peers import import_pyg

WIDTH, CLASSES = 128, 16
LEARNING_RATE = 0.01


class Task(NamedTuple):
    model: nn.Module
    # Is given the model, perhaps compiled. After each step it yields what the run has come to.
    steps: Callable[[Any], Iterator[Sequence[Tensor]]]
    # It has an op that varies and is not an indexing op, so only PyTorch can make it repeat.
    needs_deterministic_mode: bool = False


def _training(
    model: nn.Module,
    batches: Sequence[tuple[tuple[Any, ...], Tensor]],
    loss: Callable[[Any, Tensor], Tensor] = functional.cross_entropy,
) -> Task:
    """Each batch is the model's arguments, and the labels."""

    def steps(forward: Any) -> Iterator[Sequence[Tensor]]:
        weights = list(model.parameters())
        optimizer = torch.optim.SGD(weights, lr=LEARNING_RATE)
        for arguments, labels in itertools.cycle(batches):
            torch.autograd.backward(loss(forward(*arguments), labels))
            optimizer.step()
            optimizer.zero_grad()
            yield weights

    return Task(model, steps)


def _large_graph(name: str, device: str, shrink: int, **options: Any) -> Task:
    nodes, edges = 200_000 // shrink, 2_000_000 // shrink
    targets = (torch.rand(edges) ** 3 * nodes).long().clamp(max=nodes - 1)
    pairs = torch.stack([torch.randint(nodes, (edges,)), torch.randperm(nodes)[targets]])
    model = getattr(import_pyg("torch_geometric.nn"), name)(WIDTH, WIDTH, 2, CLASSES, **options)
    x, labels = torch.randn(nodes, WIDTH), torch.randint(CLASSES, (nodes,))
    return _training(model.to(device), [((x.to(device), pairs.to(device)), labels.to(device))])


class _MoleculeClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        geometric = import_pyg("torch_geometric.nn")
        self.layers = geometric.GIN(WIDTH, WIDTH, 5)
        self.pool = geometric.global_add_pool
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: Tensor, pairs: Tensor, molecule: Tensor, count: int) -> Any:
        return self.head(self.pool(self.layers(x, pairs), molecule, count) / WIDTH)


def _molecules(device: str, shrink: int) -> Task:
    """Small enough for a CPU as it is."""
    count, batches = 128, []
    for _ in range(4):
        atoms = torch.randint(10, 45, (count,))
        molecule = torch.repeat_interleave(atoms)
        first = (atoms.cumsum(0) - atoms)[molecule]
        # Each atom is bonded to one of its own molecule, both ways.
        partner = first + (torch.rand(len(molecule)) * atoms[molecule]).long()
        bonds = torch.stack([torch.arange(len(molecule)), partner])
        tensors = torch.randn(len(molecule), WIDTH), torch.cat([bonds, bonds.flip(0)], 1), molecule
        labels = torch.randint(CLASSES, (count,))
        batches.append(((*(each.to(device) for each in tensors), count), labels.to(device)))
    return _training(_MoleculeClassifier().to(device), batches)


def _next_token_loss(out: Any, tokens: Tensor) -> Tensor:
    return functional.cross_entropy(out.logits[:, :-1].flatten(0, 1), tokens[:, 1:].flatten())


def _mixtral(device: str, shrink: int) -> Task:
    library = importlib.import_module("transformers")
    config = library.MixtralConfig(
        hidden_size=512,
        intermediate_size=1024,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_local_experts=8,
        vocab_size=max(32_000 // shrink, 8),
        use_cache=False,
    )
    model = library.MixtralForCausalLM(config).to(device, torch.bfloat16)
    tokens = torch.randint(config.vocab_size, (8, max(512 // shrink, 2))).to(device)
    task = _training(model, [((tokens,), tokens)], _next_token_loss)
    return task._replace(needs_deterministic_mode=True)


class _Dlrm(nn.Module):
    def __init__(self, tables: int, rows: int, width: int) -> None:
        super().__init__()
        bag = partial(nn.EmbeddingBag, rows, width, mode="sum", sparse=True)
        self.bags = nn.ModuleList(bag() for _ in range(tables))
        self.bottom = nn.Sequential(nn.Linear(13, 256), nn.ReLU(), nn.Linear(256, width))
        self.top = nn.Sequential(nn.Linear((tables + 1) ** 2, 256), nn.ReLU(), nn.Linear(256, 2))

    def forward(self, dense: Tensor, ids: Tensor, offsets: Tensor) -> Any:
        pooled = [bag(each, offsets) for bag, each in zip(self.bags, ids, strict=True)]
        features = torch.stack([self.bottom(dense), *pooled], 1)
        return self.top((features @ features.mT).flatten(1) / features[0].numel())


def _dlrm(device: str, shrink: int) -> Task:
    tables, rows, bags, length = 26, 100_000 // shrink, 4096 // shrink, 10
    ids, offsets = torch.randint(rows, (tables, bags * length)), torch.arange(bags) * length
    arguments = tuple(each.to(device) for each in (torch.randn(bags, 13), ids, offsets))
    labels = torch.randint(2, (bags,)).to(device)
    return _training(_Dlrm(tables, rows, 64).to(device), [(arguments, labels)])


def _gpt2_decoding(device: str, shrink: int) -> Task:
    """One token a step, with a static cache. Its weights are random, so the tokens are drawn."""
    library, length = importlib.import_module("transformers"), 1024
    model = library.GPT2LMHeadModel(library.GPT2Config()).to(device).eval()
    cache = library.StaticCache(config=model.config, max_cache_len=length)
    places = torch.arange(length, device=device)
    noise = -torch.empty(61, model.config.vocab_size).exponential_().log().to(device)

    @torch.no_grad()
    def steps(forward: Any) -> Iterator[Sequence[Tensor]]:
        while True:
            tokens = [places[None, :1].clone()]
            for n in range(length):
                at = places[n : n + 1].clone()
                # The first call allocates the cache.
                out = (forward if n else model)(
                    tokens[-1], past_key_values=cache, cache_position=at, position_ids=at[None]
                )
                tokens.append((out.logits + noise[n % len(noise)]).argmax(-1))
                yield tokens
            cache.reset()

    return Task(model, steps)


# Each takes the device, and a divisor for its sizes.
TASKS: dict[str, Callable[[str, int], Task]] = {
    "gcn": partial(_large_graph, "GCN"),
    "gat": partial(_large_graph, "GAT", heads=4),
    "sage": partial(_large_graph, "GraphSAGE", aggr="max"),
    "gin": _molecules,
    "mixtral": _mixtral,
    "dlrm": _dlrm,
    "gpt2_decode": _gpt2_decoding,
}
