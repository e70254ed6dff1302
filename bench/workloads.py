"""The workloads, in groups."""

from dataclasses import dataclass

import torch

from . import recipes as r
from .inputs import K, M
from .recipes import Big, Medium, Recipe

f16, bf16, f32, f64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
u8, i8, i32, i64 = torch.uint8, torch.int8, torch.int32, torch.int64

MOST_SWEPT_ELEMENTS = 400 * M


@dataclass(frozen=True)
class Workload:
    name: str
    recipe: Recipe
    # The only peers worth timing; None for all of them.
    peers: tuple[str, ...] | None = None
    # For the sweep: the kind of ids, the width of a row, and the number of entries.
    point: tuple[str, int, int] | None = None

    def fits(self, shrink: int) -> bool:
        return not self.point or self.point[1] * self.point[2] * shrink <= MOST_SWEPT_ELEMENTS


W = Workload
GRAPH = (Big(2 * M), 128)

CORE = [
    W("pull_embedding", r.pull(bf16, (Big(128256), 4096), Big(64 * K), r.zipf(1))),
    W("pull_graph", r.pull(f32, (Big(M), 128), Big(2 * M))),
    W("pull_narrow", r.pull(f32, (Big(16 * M), 16), Big(8 * M))),
    W("pull_odd", r.pull(f16, (Big(M), 101), Big(2 * M))),
    W("pull_columns", r.pull(f32, (Big(16 * K), 8192), 4096, axis=1)),
    W("gather_last", r.gather(f32, (Big(16 * K), 4096), 1, None)),
    W("gather_first", r.gather(f32, (Big(8 * K), 8192), 0, Big(8 * K))),
    W("gather_expanded", r.gather_expanded(bf16, (Big(128), 4096, 512), 2048)),
    W("gather_flat", r.gather(f32, (Big(64 * M),), 0, Big(32 * M))),
    W("scatter_last", r.scatter(f32, (Big(16 * K), 4096), 1, None, "none")),
    W("scatter_flat", r.scatter(f32, (Big(8 * M),), 0, Big(32 * M), "none")),
    W("scatter_add_last", r.scatter(f32, (Big(16 * K), 1024), 1, 4096, "add")),
    W("scatter_add_flat", r.scatter(f32, (Big(M),), 0, Big(32 * M), "add")),
    W("scatter_add_graph", r.push(f32, GRAPH, Big(256 * K), "add", r.zipf(0.6), expanded=True)),
    W("scatter_max_graph", r.push(f32, GRAPH, Big(256 * K), "max", r.zipf(0.6), expanded=True)),
    W("fill_topk", r.fill(f32, (Big(4 * K), 32000), 2048)),
    W("push_add_embedding", r.push(bf16, (Big(64 * K), 4096), Big(128256), "add", r.zipf(1))),
    W("push_add_graph", r.push(f32, GRAPH, Big(256 * K), "add")),
    W("push_add_hot", r.push(f32, (Big(2 * M), 64), Big(M), "add", r.zipf(1))),
    W("push_add_moe", r.push(bf16, (Big(128 * K), 2048), Big(16 * K), "add", r.EVEN)),
    W("push_kv_cache", r.push(bf16, (Big(128 * K), 1024), Big(M), "none", r.DISTINCT)),
    W("stack_first", r.stack(64, f32, (Big(K), 1024), 0)),
    W("stack_rgb", r.stack(3, u8, (Big(8 * K), 8192), 2)),
    W("stack_last", r.stack(4, f32, (Big(16 * M),), 1)),
    W("stack_transposed", r.stack(16, f32, (Big(2 * K), 2048), 0, transposed=True)),
    W("stack_many", r.stack(2000, f32, (256,), 0)),
    W("unstack_qkv", r.unstack(bf16, (Big(32 * K), 3, 2048), 1)),
    W("unstack_rgb", r.unstack(u8, (Big(8 * K), 8192, 3), 2)),
    W("unstack_last", r.unstack(f32, (Big(4 * M), 16), 1)),
    W("compare_f32", r.compare(f32, (Big(128 * M),))),
    W("compare_bf16", r.compare(bf16, (Big(256 * M),))),
    W("compare_i8", r.compare(i8, (Big(256 * M),))),
    W("compare_per_row", r.compare_lanes(f32, (Big(4 * K), 32000), 1)),
    W("compare_sliced", r.compare(f32, (Big(16 * K), 8199), slice(3, -4))),
]

NODES, EDGES = 169343, 1166243

# The small and medium calls of real models, at one size on every device.
EVERYDAY = [
    W("kv_decode", r.push(bf16, (64, 1024), 64 * K, "none", r.DISTINCT)),
    W("embed_decode", r.pull(bf16, (50257, 768), 32)),
    W("embed_batch", r.pull(bf16, (50257, 768), 8 * K, r.zipf(1))),
    W("embed_grad", r.push(f32, (8 * K, 768), 50257, "add", r.zipf(1))),
    W("embed_grad_bf16", r.push(bf16, (8 * K, 768), 50257, "add", r.zipf(1))),
    W("expert_add", r.push(bf16, (512, 2048), 4 * K, "add", r.DISTINCT_SORTED)),
    W("moe_combine", r.push(bf16, (16 * K, 2048), 2 * K, "add", r.EVEN)),
    W("table_update", r.push(f32, (4 * K, 64), M, "add", r.zipf(1))),
    W("cora_sum", r.push(f32, (10556, 64), 2708, "add", r.zipf(0.5))),
    W("molecule_sum", r.push(f32, (64 * K, 128), 4 * K, "add", r.IN_BLOCKS)),
    W("molecule_pool", r.push(f32, (4 * K, 128), 128, "add", r.SORTED)),
    W("forces", r.push(f32, (512 * K, 3), 16 * K, "add")),
    W("sampled_sum", r.push(f32, (160 * K, 256), 16 * K, "add", r.SORTED)),
    W("arxiv_sum", r.push(f32, (EDGES, 40), NODES, "add", r.zipf(0.6))),
    W("heads_sum", r.push(f32, (EDGES, 8), NODES, "add", r.zipf(0.6))),
    W("heads_max", r.push(f32, (EDGES, 8), NODES, "max", r.zipf(0.6), expanded=True)),
    W("degree", r.histogram(f32, NODES, EDGES, r.zipf(0.6))),
    W("voxel_sum", r.push(f32, (120000, 4), 40000, "add", r.zipf(0.5))),
    W("histogram", r.histogram(f32, 256, M, r.UNIFORM)),
    W("group_by_zipf", r.histogram(f32, 100000, 4 * M, r.zipf(1))),
    W("repeat_penalty", r.scatter(f32, (32, 128256), 1, 512, "none")),
    W("unsort_logits", r.scatter(f32, (32, 128256), 1, None, "none")),
    W("one_hot", r.fill(f32, (256, 1000), 1)),
    W("mask", r.compare(f32, (32, 8192))),
]

EAGER = ("torch",)

# Hot keys, small calls, and how the cost grows.
LIMITS = [
    W("hot_row", r.push(f32, (Big(2 * M), 64), Big(M), "add", r.HALF_HOT), peers=EAGER),
    W("hot_bins", r.scatter(f32, (256,), 0, Big(32 * M), "add"), peers=EAGER),
    W("small_push_add", r.push(f32, (16 * K, 128), 4096, "add"), peers=EAGER),
    W("tiny_gather", r.gather(f32, (4, 4), 1, 4, allocate=True), peers=EAGER),
    W("update_small_table", r.push(f32, (100, 16), 1000, "add"), peers=EAGER),
    W("update_huge_table", r.push(f32, (100, 16), 10_000_000, "add"), peers=EAGER),
    *(
        W(f"grow_{name}_{n}x", recipe, peers=EAGER)
        for n in (1, 10)
        for name, recipe in {
            "pull": r.pull(f32, (Big(4 * M), 32), Big(n * 2 * M)),
            "push_add": r.push(f32, (Big(n * 2 * M), 32), Big(M), "add"),
            "scatter_add": r.scatter(f32, (Big(4 * M),), 0, Big(n * 24 * M), "add"),
        }.items()
    ),
]

FAMILY = [
    W("pool_bags", r.pool(f32, (Big(M), 128), Big(64 * K), 32, r.zipf(1))),
    W("pool_moe", r.pool(bf16, (Big(128 * K), 2048), Big(16 * K), 8, r.DISTINCT, weighted=True)),
    W("pool_graph", r.pool(f32, (Big(256 * K), 128), Big(256 * K), 8, ragged=True)),
    W("gather_nd", r.nd(f32, (Big(K), K, 64), Big(2 * M))),
    W("scatter_nd", r.nd(f32, (Big(512), 512, 64), Big(2 * M), "add")),
    W("concat", r.concat(f32, Big(16 * K), (2048, 1024, 768, 256))),
    W("split", r.split(bf16, Big(32 * K), (4096, 1024, 1024))),
    W("copy_transposed", r.swap(f32, (Big(8 * K), 8192))),
    W("where", r.where(f32, (Big(64 * M),), (Big(64 * M),))),
    W("group_index", r.group(Big(8 * M), Big(M))),
]

SPARSE = [
    W(f"edges_{w}", r.pool(f32, (Big(200000), w), Big(200000), 10, ragged=True, weighted=True))
    for w in (16, 40, 128)
]

LINKS, GROUP_COUNT, SKEWED = Medium(2 * M), Medium(200000), r.zipf(0.6)
MOSTLY_EMPTY = Medium(16 * M)

SEGMENTS = [
    *(
        W(f"segment_{op}_{w}", r.segment(op, (LINKS, w), GROUP_COUNT, SKEWED))
        for op in ("add", "max", "arg")
        for w in (1, 16)
    ),
    *(W(f"softmax_{w}", r.segment("softmax", (LINKS, w), GROUP_COUNT, SKEWED)) for w in (4, 8)),
    *(
        W(f"softmax_{kind}", r.segment(f"{kind} softmax", (LINKS, 4), GROUP_COUNT, SKEWED))
        for kind in ("sorted", "ungrouped")
    ),
    *(
        W(f"{name}_{kind}", r.segment(op, (LINKS, w), size, ids), peers=("torch", "pyg"))
        for name, op, w in (
            ("softmax", "softmax", 4),
            ("segment_add_1", "add", 1),
            ("segment_max_1", "max", 1),
            ("segment_arg_1", "arg", 1),
        )
        for kind, size, ids in (("hot", GROUP_COUNT, r.HALF_HOT), ("empty", MOSTLY_EMPTY, SKEWED))
    ),
    W("amounts_hot", r.segment("positive add", (LINKS, 1), GROUP_COUNT, r.HALF_HOT), peers=EAGER),
    W("segment_arg_hot", r.segment("arg", (LINKS, 16), GROUP_COUNT, r.HALF_HOT), peers=EAGER),
    *(W(f"dot_{w}", r.dot((GROUP_COUNT, w), LINKS, SKEWED)) for w in (16, 128)),
    W("dot_heads", r.dot((GROUP_COUNT, 4, 32), LINKS, SKEWED), peers=("compile",)),
    W("neighbours_sum", r.neighbours("weighted sum", (GROUP_COUNT, 128), LINKS, SKEWED)),
    W("neighbours_heads", r.neighbours("weighted sum", (GROUP_COUNT, 4, 32), LINKS, SKEWED)),
    W("neighbours_arg", r.neighbours("arg", (GROUP_COUNT, 128), LINKS, SKEWED)),
    W("cast_to_bf16", r.cast(f32, (Big(64 * M),), bf16)),
    W("cast_from_f16", r.cast(f16, (Big(64 * M),), f32)),
    W("cast_to_i32", r.cast(i64, (Big(32 * M),), i32)),
    W("nonzero_half", r.nonzero(Big(64 * M), 2)),
    W("nonzero_few", r.nonzero(Big(64 * M), 100)),
]

# Other shapes, widths and dtypes, for finding cliffs.
SHAPES = [
    W("pull_width1", r.pull(f32, (Big(16 * M), 1), Big(16 * M))),
    W("pull_width3", r.pull(f32, (Big(8 * M), 3), Big(8 * M))),
    W("pull_u8_width7", r.pull(u8, (Big(8 * M), 7), Big(8 * M))),
    W("pull_f64_width33", r.pull(f64, (Big(M), 33), Big(M))),
    W("pull_i32_ids", r.pull(f16, (Big(M), 64), Big(2 * M), r.NARROW)),
    W("pull_few_wide", r.pull(f32, (64, Big(M)), 48)),
    W("pull_middle_axis", r.pull(bf16, (Big(512), 2000, 96), 1500, axis=1)),
    W("pull_columns_u8", r.pull(u8, (Big(64 * K), 3000), 1000, axis=1)),
    W("pull_columns_short", r.pull(f32, (Big(4 * M), 12), 5, axis=1)),
    W("pull_mid", r.pull(f32, (50000, 256), 8192)),
    W("gather_short_lanes", r.gather(f32, (Big(4 * M), 8), 1, 8)),
    W("gather_one_per_row", r.gather(f32, (Big(64 * K), 1000), 1, 1)),
    W("gather_long_lanes", r.gather(bf16, (Big(256), 128256), 1, 128256)),
    W("gather_last_f64", r.gather(f64, (Big(16 * K), 1000), 1, 1500)),
    W("gather_last_u8", r.gather(u8, (Big(32 * K), 777), 1, 777)),
    W("gather_first_narrow", r.gather(f16, (Big(M), 24), 0, Big(M))),
    W("gather_small_table", r.gather(i32, (1000,), 0, Big(32 * M))),
    W("gather_mid", r.gather(f32, (512, 1000), 1, 500)),
    W("scatter_short_lanes", r.scatter(f32, (Big(2 * M), 16), 1, 4, "none")),
    W("scatter_first", r.scatter(f32, (Big(4 * K), 4096), 0, Big(4 * K), "none")),
    W("scatter_flat_u8", r.scatter(u8, (Big(64 * M),), 0, Big(8 * M), "none")),
    W("scatter_add_short_lanes", r.scatter(f32, (Big(2 * M), 8), 1, 12, "add")),
    W("scatter_add_long_lanes", r.scatter(f32, (Big(64), 100000), 1, 300000, "add")),
    W("scatter_add_clustered", r.histogram(f32, M, Big(16 * M), r.CLUSTERED)),
    W("scatter_add_zipf", r.histogram(f32, M, Big(16 * M), r.zipf(1))),
    W("scatter_add_first", r.scatter(f32, (Big(2 * K), 2048), 0, Big(8 * K), "add")),
    W("scatter_add_last_bf16", r.scatter(bf16, (Big(16 * K), 500), 1, 2000, "add")),
    W("scatter_add_flat_f64", r.scatter(f64, (Big(M),), 0, Big(16 * M), "add")),
    W("scatter_add_flat_f16", r.scatter(f16, (Big(4 * M),), 0, Big(16 * M), "add")),
    W("scatter_add_flat_i64", r.scatter(i64, (Big(M),), 0, Big(16 * M), "add")),
    W("scatter_add_bins_i32", r.scatter(i32, (1000,), 0, Big(32 * M), "add")),
    W("scatter_add_sparse", r.scatter(f32, (Big(128 * M),), 0, Big(M), "add")),
    W("scatter_max_flat", r.scatter(f32, (Big(M),), 0, Big(16 * M), "max")),
    W("scatter_add_mid", r.scatter(f32, (30000,), 0, 200000, "add")),
    W("fill_few", r.fill(f16, (Big(64 * K), 1000), 5)),
    W("push_add_width3", r.push(f32, (Big(8 * M), 3), Big(M), "add")),
    W("push_add_width16", r.push(f32, (Big(4 * M), 16), Big(512 * K), "add")),
    W("push_add_f16_odd", r.push(f16, (Big(M), 101), Big(128 * K), "add")),
    W("push_add_f64", r.push(f64, (Big(M), 40), Big(100000), "add", r.zipf(0.8))),
    W("push_add_i32", r.push(i32, (Big(M), 64), Big(128 * K), "add")),
    W("push_add_sorted", r.push(f32, (Big(M), 96), Big(64 * K), "add", r.SORTED)),
    W("push_add_few_rows", r.push(f32, (Big(M), 64), 10, "add")),
    W("push_add_mid", r.push(f32, (100000, 64), 20000, "add")),
    W("push_add_tokens", r.push(bf16, (4096, 768), 50257, "add", r.zipf(1))),
    W("push_max_bf16", r.push(bf16, (Big(M), 64), Big(128 * K), "max")),
    W("push_duplicates", r.push(f32, (Big(2 * M), 32), Big(256 * K), "none")),
    W("push_kv_step", r.push(bf16, (256, 1024), 64 * K, "none", r.DISTINCT)),
    W("stack_pairs_f16", r.stack(2, f16, (Big(32 * M),), 1)),
    W("stack_five_u8", r.stack(5, u8, (Big(24 * M),), 1)),
    W("stack_last_forty", r.stack(40, f32, (Big(M),), 1)),
    W("stack_middle", r.stack(6, f64, (Big(M), 5), 1)),
    W("stack_transposed_u8", r.stack(8, u8, (Big(4000), 4100), 0, transposed=True)),
    W("stack_mid", r.stack(32, f32, (3, 64, 64), 0)),
    W("unstack_pairs_f64", r.unstack(f64, (Big(16 * M), 2), 1)),
    W("unstack_seven_f16", r.unstack(f16, (Big(8 * M), 7), 1)),
    W("unstack_many", r.unstack(f32, (Big(64 * K), 500), 1)),
    W("concat_narrow", r.concat(f32, Big(4 * M), (3, 1, 6))),
    W("concat_odd_u8", r.concat(u8, Big(256 * K), (333, 101, 77))),
    W("concat_odd_f16", r.concat(f16, Big(16 * K), (4099, 1001))),
    W("concat_odd_f32", r.concat(f32, Big(32 * K), (1025, 511, 301))),
    W("split_narrow", r.split(f16, Big(M), (4, 1, 80))),
    W("transpose_u8", r.swap(u8, (Big(16 * K), 10000))),
    W("transpose_f16_odd", r.swap(f16, (Big(8191), 8193))),
    W("transpose_f32_odd", r.swap(f32, (Big(8191), 8193))),
    W("transpose_f64", r.swap(f64, (Big(4000), 5000))),
    W("transpose_tall", r.swap(f32, (Big(4 * M), 10))),
    W("transpose_batched", r.swap(f32, (Big(16 * K), 49, 64), 1, 2)),
    W("transpose_heads", r.swap(bf16, (Big(64), 1024, 16, 64), 1, 2)),
    W("compare_f64", r.compare(f64, (Big(32 * M),))),
    W("compare_f16", r.compare(f16, (Big(128 * M),))),
    W("compare_i64", r.compare(i64, (Big(32 * M),))),
    W("compare_short_rows", r.compare_lanes(f32, (Big(8 * M), 6), 1)),
    W("compare_per_column", r.compare_lanes(f32, (Big(64 * K), 1000), 0)),
    W("compare_strided", r.compare(f32, (Big(8 * K), 8192), slice(0, 8192, 2))),
    W("compare_mid", r.compare(f32, (M,))),
    W("where_u8", r.where(u8, (Big(128 * M),), (Big(128 * M),))),
    W("where_per_row", r.where(bf16, (Big(64 * K), 1000), (Big(64 * K), 1))),
    W("where_mask", r.where(f16, (Big(64), 1024, 1024), (1024, 1024))),
    W("pool_narrow", r.pool(f32, (Big(4 * M), 8), Big(M), 6, ragged=True)),
    W("pool_f16_odd", r.pool(f16, (Big(M), 101), Big(128 * K), 10, weighted=True)),
    W("pool_long_bags", r.pool(f32, (Big(M), 64), 32, 20000)),
    W("gather_nd_elements", r.nd(f32, (Big(4 * K), 4096, 1), Big(8 * M))),
    W("scatter_nd_elements", r.nd(f32, (Big(4 * K), 4096, 1), Big(8 * M), "none")),
    W("group_experts", r.group(Big(M), 64)),
    W("group_mid", r.group(100000, 20000, r.zipf(1))),
]

# 100 to 10M entries in half decades, with four terms to a destination on average.
SWEEP = [
    W(
        f"sweep_{kind}_{width}x{n}",
        r.push(f32, (n, width), n // 4, "add", ids),
        peers=EAGER,
        point=(kind, width, n),
    )
    for kind, ids in {"uniform": r.UNIFORM, "zipf": r.zipf(1), "sorted": r.SORTED}.items()
    for width in (1, 4, 16, 64, 256, 1024)
    for n in (round(10 ** (half_decades / 2)) for half_decades in range(4, 15))
]

GROUPS = {
    "core": CORE,
    "everyday": EVERYDAY,
    "limits": LIMITS,
    "family": FAMILY,
    "sparse": SPARSE,
    "segments": SEGMENTS,
    "shapes": SHAPES,
    "sweep": SWEEP,
}
