#include "helpers/group_index.h"
#include "loops/cuda/index/group.cuh"

using namespace dop;

namespace {

struct group_index_state {
  reserved<control> head;
  keying keyed;
  grouping groups;
  int width;
  int64_t order_stride;
  int64_t offsets_stride;
};

}  // namespace

dop_status dop_cuda_group_index_prepare(dop_node *node, const dop_group_index_args *args,
                                        dop_error *error) {
  auto *state = make_state<group_index_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->width = args->indexing.rule.width;
  state->order_stride = args->order_stride;
  state->offsets_stride = args->offsets_stride;
  node->never_reports = !dop_index_can_be_bad(&args->indexing.rule);
  state->head.reserve(node, 1);
  DOP_TRY(state->keyed.plan(args->indexing, error));
  return state->groups.plan(node, state->keyed, error);
}

dop_status dop_cuda_group_index(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<group_index_state>(launch);
  control *head = state.head.in(launch);
  dop_queue_note_route(launch->queue, "group");
  DOP_TRY(state.groups.run(launch, state.keyed, head, error, 0));
  return state.groups.write_groups(launch, state.keyed, head, state.width, state.order_stride,
                                   state.offsets_stride, error);
}
