#include "helpers/group_index.h"
#include "loops/cuda/index/chunks.cuh"
#include "loops/cuda/index/group.cuh"

using namespace dop;

namespace {

struct group_index_state {
  reserved<control> head;
  keying keyed;
  groups_out out;
  bool in_chunks;
  union {
    chunk_grouping chunks;
    grouping groups;
  };
};

}  // namespace

dop_status dop_cuda_group_index_prepare(dop_node *node, const dop_group_index_args *args,
                                        dop_error *error) {
  auto *state = make_state<group_index_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_index_rule &rule = args->indexing.rule;
  const keying &keyed = state->keyed;
  node->never_reports = !dop_index_can_be_bad(&rule);
  state->head.reserve(node, 1);
  DOP_TRY(state->keyed.plan(args->indexing, error));
  state->out = {nullptr,    nullptr,           args->order_stride, args->offsets_stride,
                rule.width, keyed.entry_count, keyed.key_count};
  const dop_gpu_limits limits = dop_cuda_limits(node->device.id);
  dop_cuda_route route;
  state->in_chunks = dop_cuda_size_grouping(&args->indexing, &limits, &route);
  if (!state->in_chunks) return state->groups.plan(node, keyed, error);
  DOP_TRY(state->chunks.plan(node, rule, keyed, route, limits, error));
  return state->chunks.allow_order(limits, error);
}

dop_status dop_cuda_group_index(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<group_index_state>(launch);
  control *head = state.head.in(launch);
  groups_out out = state.out;
  out.order = output_of(launch, 0);
  out.offsets = output_of(launch, 1);
  dop_queue_note_route(launch->queue, "group");
  if (state.in_chunks) {
    DOP_TRY(state.chunks.split(launch, head, {}, error, 0));
    return state.chunks.order(launch, head, out, error);
  }
  DOP_TRY(state.groups.run(launch, state.keyed, head, error, 0));
  return state.groups.write_groups(launch, head, out, error);
}
