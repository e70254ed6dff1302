#include "helpers/gather.h"
#include "loops/cuda/indexed/direct.cuh"
#include "loops/cuda/indexed/staged.cuh"

using namespace dop;

namespace {

struct gather_state {
  enum { only_checking, staging, moving } way;
  union {
    index_check check;
    staged_lanes staged;
    direct_move direct;
  };
};

}  // namespace

dop_status dop_cuda_gather_prepare(dop_node *node, const dop_gather_args *args, dop_error *error) {
  const dop_indexing &indexing = args->indexing;
  auto *state = make_state<gather_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  if (indexing.row.count == 0 || indexing.lanes.count * indexing.walk.count == 0) {
    state->way = gather_state::only_checking;
    state->check.plan(indexing);
    return DOP_OK;
  }
  gpu_limits limits;
  bool staged = false;
  DOP_TRY(read_limits(node, &limits, error));
  DOP_TRY(state->staged.plan_read(indexing, args->fill, limits, &staged, error));
  state->way = staged ? gather_state::staging : gather_state::moving;
  if (!staged) state->direct.plan(indexing, direction::read, args->fill, limits);
  return DOP_OK;
}

dop_status dop_cuda_gather(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<gather_state>(launch);
  switch (state.way) {
    case gather_state::only_checking: return state.check.run(launch, nullptr, error);
    case gather_state::staging: return state.staged.read(launch, error);
    default: return state.direct.run(launch, nullptr, error);
  }
}
