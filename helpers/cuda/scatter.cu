#include "helpers/scatter.h"
#include "loops/cuda/copy/runs.cuh"
#include "loops/cuda/indexed/buckets.cuh"
#include "loops/cuda/indexed/direct.cuh"
#include "loops/cuda/indexed/last_writer.cuh"
#include "loops/cuda/indexed/staged.cuh"
#include "loops/cuda/reduce/segments.cuh"

using namespace dop;

namespace {

enum class way { only_checking, direct, staged, atomics, buckets, last_writer, segments };

struct grouped_fold {
  grouping groups;
  segment_fold fold;
};

struct scatter_state {
  way chosen;
  bool relaxed;
  copier dest;
  index_check check;
  reserved<uint32_t> guard;
  keying keyed;
  union {
    direct_move direct;
    staged_lanes staged;
    atomic_fold atomics;
    bucket_fold buckets;
    last_writer last;
    grouped_fold grouped;
  };
};

bool atomics_pay(const dop_scatter_args &args, int64_t entries) {
  const dop_indexing &indexing = args.indexing;
  if (!atomic_fold::can(args.reduction) || (args.reduction.ordered && !args.relaxed)) return false;
  if (entries > most_keyed_entries || entries * indexing.row.count <= DOP_CUDA_ATOMIC_ELEMENTS) {
    return true;
  }
  return indexing.row.count * dop_width(indexing.dtype) < DOP_CUDA_ATOMIC_ROW_BYTES &&
         indexing.walk.count / indexing.slots.count < DOP_CUDA_ATOMIC_CROWD;
}

dop_status plan_segments(dop_node *node, scatter_state *state, const dop_scatter_args &args,
                         const gpu_limits &limits, dop_error *error) {
  const keying &keyed = state->keyed;
  grouped_fold &grouped = state->grouped = {};
  DOP_TRY(grouped.groups.plan(node, keyed, grouping::way::any_order, limits, error));
  dop_dims row = args.indexing.row;
  for (int d = 0; d < row.rank; d++) {
    const dop_dim dim = row.dim[d];
    row.dim[d] = {dim.extent, {}};
    row.dim[d].stride[fold_values] = dim.stride[DOP_VALUES];
    row.dim[d].stride[fold_table] = dim.stride[DOP_TABLE];
  }
  // The lists of segments take the place of the sort's scratch.
  const size_t with_scratch = node->workspace_bytes;
  const int64_t segments = dop_min(keyed.entry_count, keyed.key_count);
  node->workspace_bytes = grouped.groups.scratch.offset;
  grouped.fold.plan(node, row, keyed.strides, args.reduction, 0, keyed.entry_count, segments,
                    segments, limits);
  if (node->workspace_bytes < with_scratch) node->workspace_bytes = with_scratch;
  return DOP_OK;
}

bool plain_stores_pay(const dop_scatter_args &args) {
  const dop_indexing &indexing = args.indexing;
  const int width = dop_width(indexing.dtype);
  // Finding the last writer first moves each row once, however many duplicates it has.
  const bool rows_repeat = indexing.row.count * width >= DOP_CUDA_ATOMIC_ROW_BYTES &&
                           indexing.walk.count / 2 >= indexing.slots.count;
  // An element that moves in halves could end up with one from each of two writers.
  return args.relaxed && dop_alignment(indexing.dtype) == width && !rows_repeat;
}

// The best of the ways that keep the order, or, if `only_lanes`, none but that one.
dop_status plan_ordered(dop_node *node, scatter_state *state, const dop_scatter_args &args,
                        const gpu_limits &limits, bool only_lanes, bool *planned,
                        dop_error *error) {
  const dop_indexing &indexing = args.indexing;
  const dop_reduction *reduction = args.write == DOP_WRITE_REDUCE ? &args.reduction : nullptr;
  state->chosen = way::buckets;
  DOP_TRY(state->keyed.plan(indexing, error));
  DOP_TRY(
      state->buckets.plan_lanes(node, indexing, state->keyed, reduction, limits, planned, error));
  if (*planned || only_lanes) return DOP_OK;
  if (reduction) {
    DOP_TRY(state->buckets.plan_partition(node, indexing, state->keyed, *reduction, limits, planned,
                                          error));
    if (*planned) return DOP_OK;
  }
  *planned = true;
  state->chosen = reduction ? way::segments : way::last_writer;
  if (reduction) return plan_segments(node, state, args, limits, error);
  state->last.plan(node, indexing, state->keyed, limits);
  return DOP_OK;
}

dop_status choose_way(dop_node *node, scatter_state *state, const dop_scatter_args &args,
                      dop_error *error) {
  const dop_indexing &indexing = args.indexing;
  const int64_t entries = indexing.lanes.count * indexing.walk.count;
  state->chosen = way::only_checking;
  if (entries == 0 || indexing.row.count == 0 || indexing.slots.count == 0) return DOP_OK;
  gpu_limits limits;
  DOP_TRY(read_limits(node, &limits, error));

  const bool filling = args.write == DOP_WRITE_FILL;
  const bool reducing = args.write == DOP_WRITE_REDUCE;
  const bool unordered =
      filling || (reducing ? atomics_pay(args, entries) : plain_stores_pay(args));
  const bool long_lanes = indexing.walk.count >= DOP_CUDA_UNORDERED_BUCKET_WALK &&
                          entries * indexing.row.count >= DOP_CUDA_UNORDERED_BUCKET_ELEMENTS &&
                          entries <= most_keyed_entries;
  if (!filling && (!unordered || long_lanes)) {
    bool planned = false;
    DOP_TRY(plan_ordered(node, state, args, limits, unordered, &planned, error));
    if (planned) return DOP_OK;
  }
  if (!args.relaxed) state->guard.reserve(node, 1);
  if (reducing) {
    state->chosen = way::atomics;
    state->atomics.plan(indexing, args.reduction);
  } else if (filling && state->staged.plan_fill(indexing, args.value)) {
    state->chosen = way::staged;
  } else {
    state->chosen = way::direct;
    state->direct.plan(indexing, filling ? direction::fill : direction::write, args.value, limits);
  }
  return DOP_OK;
}

dop_status run_segments(const dop_launch *launch, const scatter_state &state, dop_error *error) {
  const keying &keyed = state.keyed;
  const grouping &groups = state.grouped.groups;
  control *head = groups.head.in(launch);
  fold_operands operands{};
  operands.terms = {reinterpret_cast<const char *>(groups.grouped_entries(launch)), 4, 4};
  operands.term_mask = UINT32_MAX;
  operands.term_extent = keyed.entry_count;
  operands.values = input_of(launch, DOP_VALUES_INPUT);
  operands.table = output_of(launch);
  DOP_TRY(groups.run(launch, keyed, error));
  DOP_TRY(state.grouped.fold.list_runs(launch, head, groups.grouped_keys(launch),
                                       keyed.keys.skipped, error));
  return state.grouped.fold.run(launch, head, operands, keyed.values_of_entry, keyed.table_of_key,
                                error);
}

}  // namespace

dop_status dop_cuda_scatter_prepare(dop_node *node, const dop_scatter_args *args,
                                    dop_error *error) {
  auto *state = make_state<scatter_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->relaxed = args->relaxed;
  state->dest.plan(args->dest);
  state->check.plan(args->indexing);
  return choose_way(node, state, *args, error);
}

dop_status dop_cuda_scatter(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<scatter_state>(launch);
  const bool in_place = launch->inputs[0] == launch->outputs[0];
  if (!in_place) DOP_TRY(state.dest.run(launch, error));
  switch (state.chosen) {
    case way::only_checking: return state.check.run(launch, nullptr, error);
    case way::buckets: return state.buckets.run(launch, state.keyed, error);
    case way::last_writer: return state.last.run(launch, state.keyed, error);
    case way::segments: return run_segments(launch, state, error);
    default: break;
  }
  // These write as they check, so a destination that must survive needs a check beforehand.
  uint32_t *guard = in_place && !state.relaxed ? state.guard.in(launch) : nullptr;
  if (guard) DOP_TRY(state.check.run(launch, guard, error));
  if (state.chosen == way::staged) return state.staged.fill(launch, guard, error);
  return state.chosen == way::direct ? state.direct.run(launch, guard, error)
                                     : state.atomics.run(launch, guard, error);
}
