"""Trains a small graph network in JAX to tell an edge list's edges from random pairs of nodes.

Every read and sum by index is in declops, forward and backward, so each run on one machine prints
the same checksum of the weights. With --sums xla they are XLA's own, which on a GPU vary.
"""

import argparse
import hashlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import declops.jax
from edge_list import EdgeListError, read_edge_list

LAYERS = 2
LEARNING_RATE = 0.01
# Left to itself, XLA times several GPU kernels for a product or a sum, and may choose another in
# the next run.
SAME_KERNELS = {"xla_gpu_autotune_level": 0}


class Indexing(NamedTuple):
    read: Callable[[Array, Array], Array]
    segment_sum: Callable[[Array, Array, int], Array]


INDEXINGS = {
    "declops": Indexing(declops.jax.pull_rows, declops.jax.segment_sum),
    "xla": Indexing(lambda x, index: x[index], jax.ops.segment_sum),
}


class Weights(NamedTuple):
    embeddings: Array
    layers: Array


def initial_weights(nodes: int, width: int) -> Weights:
    random = np.random.default_rng(0)
    shapes = (nodes, width), (LAYERS, 2 * width, width)
    return Weights(*(jnp.array(random.normal(0, width**-0.5, s), jnp.float32) for s in shapes))


def encode(indexing: Indexing, weights: Weights, edges: Array) -> Array:
    """Each layer mixes a node with the mean of its neighbours, in either direction."""
    x = weights.embeddings
    source, target = edges.ravel(), edges[::-1].ravel()
    degrees = indexing.segment_sum(jnp.ones((len(target), 1), x.dtype), target, len(x))
    for layer in weights.layers:
        neighbours = indexing.segment_sum(indexing.read(x, source), target, len(x)) / degrees
        x = jnp.tanh(jnp.concatenate([x, neighbours], 1) @ layer)
    return x


def loss(indexing: Indexing, weights: Weights, edges: Array, key: Array) -> Array:
    x = encode(indexing, weights, edges)
    pairs = jnp.stack([edges, jax.random.randint(key, edges.shape, 0, len(x), edges.dtype)], 1)
    real, random = (indexing.read(x, pairs[0]) * indexing.read(x, pairs[1])).sum(-1)
    return (jax.nn.softplus(-real) + jax.nn.softplus(random)).mean() / 2


def train(indexing: Indexing, weights: Weights, edges: Array, keys: Array) -> tuple[Weights, Array]:
    """A step of one length for each key. Also gives the loss before each."""

    def step(weights: Weights, key: Array) -> tuple[Weights, Array]:
        value, grads = jax.value_and_grad(partial(loss, indexing))(weights, edges, key)
        return jax.tree.map(descended, weights, grads), value

    def descended(weight: Array, grad: Array) -> Array:
        return weight - LEARNING_RATE * grad / (jnp.sqrt((grad**2).mean()) + 1e-12)

    return jax.lax.scan(step, weights, keys)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a text file with two whole-number ids a line")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--width", type=int, default=32, help="features for each node")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="lines of header")
    parser.add_argument("--sums", choices=INDEXINGS, default="declops")
    options = parser.parse_args()
    if min(options.steps, options.width) < 1 or options.skip < 0:
        parser.error("--steps and --width are at least 1, and --skip is at least 0")
    try:
        graph = read_edge_list(options.path, options.skip)
    except (OSError, EdgeListError) as error:
        sys.exit(f"{options.path}: {getattr(error, 'strerror', None) or error}")

    edges = jnp.array([graph.first, graph.second], jnp.int32)
    print(f"{graph.nodes} nodes, {len(graph.first)} edges, on {edges.device}")
    keys = jax.random.split(jax.random.key(0), options.steps)
    compiled = jax.jit(partial(train, INDEXINGS[options.sums]), compiler_options=SAME_KERNELS)
    weights, losses = compiled(initial_weights(graph.nodes, options.width), edges, keys)
    checksum = hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in weights))
    print(f"loss {losses[0]:.4f} at first, and {losses[-1]:.4f} after {options.steps} steps")
    print(f"weights {checksum.hexdigest()[:16]}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
