"""Trains an embedding table whose rows are spread over the ranks of torch.distributed.

The table ends with the same bits however many ranks hold it. Run this file alone to compare
several numbers of ranks on one machine, or under torchrun to use many machines.
"""

import argparse
import hashlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

import declops
import declops.torch

LEARNING_RATE = 0.125
IDS_PER_SAMPLE = 4


class Route(NamedTuple):
    """How one lookup's ids travelled, which is also how their gradients will."""

    order: Tensor  # this rank's ids, grouped by owner
    sent: list[int]  # how many went to each rank
    received: list[int]  # how many came from each rank
    rows: Tensor  # the rows of this rank's shard that those name


def exchange(rows: Tensor, sent: list[int], received: list[int]) -> Tensor:
    """Sends consecutive rows to each rank, and returns what came, in the order of the ranks."""
    outgoing = rows if dist.get_backend() == "nccl" else rows.cpu()
    incoming = outgoing.new_empty(sum(received), *rows.shape[1:])
    dist.all_to_all_single(incoming, outgoing, received, sent)
    return incoming.to(rows.device)


class ShardedTable:
    """Row i lives on rank i % ranks. Every rank must make each call, if only with no ids."""

    def __init__(self, shard: Tensor) -> None:
        self.shard = shard

    def lookup(self, ids: Tensor) -> tuple[Tensor, Route]:
        ranks = dist.get_world_size()
        order, offsets = declops.group_index(ids % ranks, size=ranks)
        counts = offsets.diff()
        sent, received = counts.tolist(), exchange(counts, [1] * ranks, [1] * ranks).tolist()
        rows = exchange(declops.pull_rows(ids, order), sent, received) // ranks
        grouped = exchange(declops.pull_rows(self.shard, rows), received, sent)
        vectors = torch.empty_like(grouped)
        declops.push_rows(vectors, order, grouped, out=vectors)
        return vectors, Route(order, sent, received, rows)

    def subtract(self, route: Route, steps: Tensor) -> None:
        # The grouping is stable and the ranks hold consecutive parts of the batch, so each row's
        # steps arrive in the batch's order. push_rows applies them in that order.
        arrived = exchange(declops.pull_rows(steps, route.order), route.sent, route.received)
        declops.push_rows(self.shard, route.rows, arrived, reduce="sub", out=self.shard)


def initial_rows(ids: Tensor, width: int) -> Tensor:
    """Small values that depend on the row's id alone, not on who holds it."""
    cells = ids[:, None] * width + torch.arange(width)
    return (cells * 40503 % 65536 - 32768).float() / 2**20


def batch(step: int, options: argparse.Namespace) -> tuple[Tensor, Tensor]:
    """A step's samples, across all ranks: skewed ids, and the mean that their rows should have."""
    generator = torch.Generator().manual_seed(step)
    draws = torch.rand(options.batch, IDS_PER_SAMPLE, dtype=torch.float64, generator=generator)
    ids = (draws * draws * options.rows).long()
    return ids, (ids[:, :1] + torch.arange(options.width)).remainder(7).float()


def checksum(table: ShardedTable, rows: int) -> str:
    """On rank 0, a hash of the whole table, fetched a piece at a time."""
    digest = hashlib.sha256()
    for ids in torch.split(torch.arange(rows, device=table.shard.device), 65536):
        vectors, _ = table.lookup(ids if dist.get_rank() == 0 else ids[:0])
        digest.update(vectors.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def train(options: argparse.Namespace, device: torch.device) -> str:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    owned = torch.arange(options.rows)[rank::ranks]
    table = ShardedTable(initial_rows(owned, options.width).to(device))
    for step in range(options.steps):
        ids, targets = (
            whole.tensor_split(ranks)[rank].to(device) for whole in batch(step, options)
        )
        vectors, route = table.lookup(ids.flatten())
        vectors.requires_grad_()
        positions = torch.arange(len(vectors), device=device)
        offsets = torch.arange(len(ids) + 1, device=device) * IDS_PER_SAMPLE
        means = declops.torch.pool_rows(vectors, positions, offsets, reduce="mean")
        (gradient,) = torch.autograd.grad((means - targets).square().sum(), vectors)
        table.subtract(route, gradient * LEARNING_RATE)
    return checksum(table, options.rows)


def run_rank(options: argparse.Namespace, meeting_place: str = "env://") -> str:
    """Joins the group that torchrun's variables describe, trains, and leaves."""
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    device, backend = torch.device("cpu"), "gloo"
    if options.device == "cuda":
        gpus = torch.cuda.device_count()
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", rank)) % gpus)
        torch.cuda.set_device(device)
        # NCCL needs a GPU for each rank. Ranks that share one talk through the host.
        if gpus >= int(os.environ.get("LOCAL_WORLD_SIZE", ranks)):
            backend = "nccl"
    dist.init_process_group(backend, meeting_place, rank=rank, world_size=ranks)
    try:
        digest = train(options, device)
        if rank == 0:
            print(f"ranks: {ranks}, {device.type} over {backend}, checksum {digest}", flush=True)
        return digest
    finally:
        dist.destroy_process_group()


def run_local_rank(rank: int, ranks: int, folder: Path, options: argparse.Namespace) -> None:
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks))
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    torch.set_num_threads(max(multiprocessing.cpu_count() // ranks, 1))
    digest = run_rank(options, (folder / "store").as_uri())
    if rank == 0:
        (folder / "checksum").write_text(digest)


def run_locally(ranks: int, options: argparse.Namespace) -> str:
    multiprocessing.set_forkserver_preload(["torch"])  # so that it is imported only once
    with tempfile.TemporaryDirectory() as name:
        torch.multiprocessing.start_processes(  # type: ignore[attr-defined, no-untyped-call]
            run_local_rank, (ranks, Path(name), options), ranks, start_method="forkserver"
        )
        return Path(name, "checksum").read_text()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 3], help="without torchrun")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--batch", type=int, default=1000, help="samples a step, over all ranks")
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    if min(*options.ranks, options.rows, options.width, options.batch, options.steps) < 1:
        parser.error("every number is at least 1")
    if options.device == "cuda" and not torch.cuda.device_count():
        parser.error("PyTorch finds no CUDA device")
    if dist.is_torchelastic_launched():
        run_rank(options)
        return 0
    agree = len({run_locally(ranks, options) for ranks in options.ranks}) == 1
    print("the same bits" if agree else "DIFFERENT bits")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
