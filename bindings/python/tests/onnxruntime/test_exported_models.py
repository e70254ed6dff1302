"""Unmodified models from PyTorch's exporter give the stock provider's outputs."""

import numpy as np
import pytest
import torch
from torch import nn

from onnx_support import HOST, provider_of, run_profiled, stock_session


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x, hidden):
        parts = self.qkv(self.norm(x)).split(x.shape[-1], dim=-1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        scores = (q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5).masked_fill(hidden, -1e9)
        x = x + (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        return x + self.mlp(x)


class Transformer(nn.Module):
    """Scores each token of a padded batch, after a learned first token."""

    def __init__(self, words=50, width=32):
        super().__init__()
        self.embed = nn.Embedding(words, width)
        self.first = nn.Parameter(torch.randn(1, 1, width))
        self.blocks = nn.ModuleList(Block(width, heads=4) for _ in range(2))
        self.head = nn.Linear(width, words)

    def forward(self, tokens):
        x = torch.cat([self.first.expand(tokens.shape[0], 1, -1), self.embed(tokens)], dim=1)
        hidden = (nn.functional.pad(tokens, (1, 0), value=1) == 0)[:, None, None]
        for block in self.blocks:
            x = block(x, hidden)
        return self.head(x[:, 1:]).log_softmax(-1).gather(-1, tokens[..., None])


class GraphNetwork(nn.Module):
    """Each round joins a node's features with the sum and the maximum of its neighbours'."""

    def __init__(self, width=16):
        super().__init__()
        self.rounds = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(2))

    def forward(self, x, edges):
        source, target = edges[0], edges[1]
        for linear in self.rounds:
            messages = x[source]
            index = target[:, None].expand_as(messages)
            total = torch.zeros_like(x).scatter_add(0, index, messages)
            largest = x.scatter_reduce(0, index, messages, "amax")
            x = linear(torch.cat([x, total, largest], dim=1))
            x = torch.where(x > 0, x, 0.1 * x)
        return x


def transformer_inputs(size):
    return {"tokens": torch.randint(0, 50, (size // 4, size))}


def graph_inputs(size):
    return {"x": torch.randn(10 * size, 16), "edges": torch.randint(0, 10 * size, (2, 70 * size))}


# The module, its inputs, their axes that vary, and operators that the export must hold.
MODELS = {
    "transformer": (
        Transformer,
        transformer_inputs,
        {"tokens": [0, 1]},
        {"Gather", "GatherElements", "Concat", "Split", "Transpose", "Where", "Equal"},
    ),
    "graph": (
        GraphNetwork,
        graph_inputs,
        {"x": [0], "edges": [1]},
        {"Gather", "GatherND", "ScatterElements", "Concat", "Where", "Greater"},
    ),
}


@pytest.fixture(scope="session", params=MODELS)
def exported(request):
    make_module, make_inputs, varying, operators = MODELS[request.param]
    torch.manual_seed(0)
    module = make_module().eval()
    shapes = {name: dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for name, axes in varying.items()}
    inputs = tuple(make_inputs(12).values())
    program = torch.onnx.export(module, inputs, dynamic_shapes=shapes, dynamo=True, verbose=False)
    return module, program.model_proto, make_inputs, operators


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_outputs_and_placement(exported, device):
    module, model, make_inputs, operators = exported
    stock = stock_session(model)
    for size in (12, 33):
        inputs = make_inputs(size)
        feeds = {name: tensor.numpy() for name, tensor in inputs.items()}
        (output,), nodes = run_profiled(model, feeds, device)
        # The host fuses other neighbours when it has every node, so the last bits may differ.
        np.testing.assert_allclose(output, stock.run(None, feeds)[0], rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(output, module(**inputs).detach(), rtol=1e-4, atol=1e-4)

        assert operators <= {op for op, provider in nodes if provider == provider_of(device)}
        on_shapes = set() if device == "cpu" else {"Concat", "Gather"}
        assert {op for op, provider in nodes if provider == HOST} & operators <= on_shapes
