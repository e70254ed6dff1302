"""Trains a plain PyTorch graph attention network: eagerly, deterministically, and with declops.

The model knows nothing of declops. Each way trains it twice from one seed, and reports the time of
a step and whether the two runs ended with the same weights.
"""

import argparse
import hashlib
import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

import declops.torch

CLASSES = 8
HEADS = 4
WARM_UP_STEPS = 3


class Graph(NamedTuple):
    words: Tensor  # what each node is seen to be: a noisy hint of its label
    source: Tensor
    target: Tensor
    labels: Tensor


def make_graph(nodes: int, edges: int, device: str) -> Graph:
    """A few nodes have very many edges, and most edges join nodes with one label."""
    torch.manual_seed(0)
    labels = torch.arange(nodes) % CLASSES
    target = (torch.rand(edges, dtype=torch.float64) ** 3 * nodes).long()
    alike = (torch.randint(nodes, (edges,)) // CLASSES * CLASSES + labels[target]) % nodes
    source = torch.where(torch.rand(edges) < 0.8, alike, torch.randint(nodes, (edges,)))
    words = torch.where(torch.rand(nodes) < 0.3, labels, torch.randint(CLASSES, (nodes,)))
    return Graph(*(tensor.to(device) for tensor in (words, source, target, labels)))


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, width)
        self.score = nn.Linear(width, 2 * HEADS)

    def forward(self, x: Tensor, source: Tensor, target: Tensor) -> Tensor:
        sending, receiving = self.score(x).chunk(2, dim=1)
        scores = nn.functional.leaky_relu(sending[source] + receiving[target])

        # A softmax over the edges into each node.
        slots = target[:, None].expand_as(scores)
        zeros = scores.new_zeros(len(x), HEADS)
        peaks = zeros.scatter_reduce(0, slots, scores.detach(), "amax", include_self=False)
        shares = (scores - peaks.gather(0, slots)).exp()
        shares = shares / zeros.scatter_add(0, slots, shares).gather(0, slots)

        messages = self.message(x).index_select(0, source).unflatten(1, (HEADS, -1))
        return x.index_add(0, target, (messages * shares[:, :, None]).flatten(1)).relu()


class Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(CLASSES, width)
        self.layers = nn.ModuleList([Attention(width), Attention(width)])
        self.classify = nn.Linear(width, CLASSES)

    def forward(self, graph: Graph) -> Tensor:
        x = self.embed(graph.words)
        for layer in self.layers:
            x = layer(x, graph.source, graph.target)
        log_odds: Tensor = self.classify(x).log_softmax(1)
        return -log_odds.gather(1, graph.labels[:, None]).mean()


class Run(NamedTuple):
    milliseconds: float
    loss: float
    checksum: str


def train(way: str, graph: Graph, width: int, steps: int) -> Run:
    torch.use_deterministic_algorithms(way == "deterministic")
    if way == "declops":
        declops.torch.enable()
    torch.manual_seed(1)
    network = Network(width).to(graph.words.device)
    loss_of = torch.compile(network) if way == "declops" else network
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    times = []
    for _ in range(WARM_UP_STEPS + steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = loss_of(graph)
        loss.backward()
        optimizer.step()
        last_loss = loss.item()  # which waits for the GPU
        times.append(time.perf_counter() - start)
    weights = nn.utils.parameters_to_vector(network.parameters()).detach().cpu().numpy()
    checksum = hashlib.sha256(weights.tobytes()).hexdigest()[:16]
    return Run(statistics.median(times[WARM_UP_STEPS:]) * 1e3, last_loss, checksum)


def indexing_calls(loss_of: Callable[[Graph], Tensor], graph: Graph) -> str:
    """Which library's indexing ops one forward and backward pass calls, and how often."""

    def step() -> None:
        torch.autograd.backward(loss_of(graph))

    step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step()
    prefixes = ("declops::", "aten::gather", "aten::scatter", "aten::index", "aten::embedding")
    calls = Counter(
        event.name
        for event in profile.events() or []
        if event.name.startswith(prefixes)
        and not (event.cpu_parent and event.cpu_parent.name == event.name)
    )
    return ", ".join(f"{name} x{count}" for name, count in sorted(calls.items()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--nodes", type=int, help="default: 8,192 on cpu and 262,144 on cuda")
    parser.add_argument("--degree", type=int, default=8, help="edges for each node (default: 8)")
    parser.add_argument("--width", type=int, default=128, help=f"a multiple of {HEADS}")
    parser.add_argument("--steps", type=int, default=10, help="timed steps in each run")
    options = parser.parse_args()
    nodes = options.nodes or (262144 if options.device == "cuda" else 8192)
    if min(nodes, options.degree, options.width, options.steps) < 1 or options.width % HEADS:
        parser.error(f"sizes are positive, and --width is a multiple of {HEADS}")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    # Deterministic mode asks this of cuBLAS.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    graph = make_graph(nodes, nodes * options.degree, options.device)
    print(f"{nodes:,} nodes, {len(graph.source):,} edges, width {options.width}, {options.device}")
    repeats = {}
    for way in ("eager", "deterministic", "declops"):
        first, second = (train(way, graph, options.width, options.steps) for _ in range(2))
        repeats[way] = first.checksum == second.checksum
        print(
            f"{way:<13} {min(first.milliseconds, second.milliseconds):8.2f} ms a step, "
            f"loss {first.loss:.4f}, weights {first.checksum} and {second.checksum}: "
            f"{'identical' if repeats[way] else 'different'}"
        )
    compiled = torch.compile(Network(options.width).to(options.device))
    print("indexing calls in a compiled step:", indexing_calls(compiled, graph))
    declops.torch.disable()
    return 0 if repeats["declops"] else 1


if __name__ == "__main__":
    sys.exit(main())
