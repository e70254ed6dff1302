"""The pass. It runs before the graph is parted, so the backward pass shares the groupings."""

from torch import fx

from ..._torch_private.graphs import keep_out_of_forward
from . import operators
from .bags import BAGS, fuse_bags
from .builder import Builder
from .checks import merge_single_checks
from .devices import move_subscripts
from .nodes import is_call
from .pooling import fuse_dots, fuse_pools, share_groupings
from .reads import (
    check_one_hots,
    check_reads,
    check_single_entries,
    keep_reads_of_overwritten_inputs,
    read_kept_rows_together,
)
from .softmax import fuse_softmaxes
from .vouching import check_inputs_first, vouch
from .writes import hand_over

# Their decompositions wrap negative indices, round to the half types, and lose errors.
KEPT_WHOLE = tuple(map(str, (*operators.WRITES, *operators.MAKERS)))
# Inductor would sum it with atomics. Its decomposition is an index_put.
TAKEN_APART = ("aten._unsafe_masked_index_put_accumulate.default",)


def rewrite(graph: fx.Graph, check: bool | None) -> None:
    indexing = (*operators.WRITES, *operators.MAKERS, *BAGS)
    if not any(is_call(node, *indexing) for node in graph.nodes):
        return
    build = Builder(graph, check)
    build.merge_repeats()
    move_subscripts(build)
    keep_reads_of_overwritten_inputs(build)
    fuse_softmaxes(build)
    fuse_pools(build)
    fuse_dots(build)
    share_groupings(build)
    fuse_bags(build)
    check_reads(build)
    check_one_hots(build)
    kept_rows = check_single_entries(build)
    merge_single_checks(build)
    read_kept_rows_together(build, kept_rows)
    hand_over(build)
    vouch(build)
    check_inputs_first(build)
    for grouping in build.visit(operators.OWN["group_index"]):
        # The partitioner would as soon make it in both passes, to save a smaller tensor.
        keep_out_of_forward(grouping)
