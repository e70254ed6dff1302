#include "helpers/gather.h"
#include "loops/cuda/index/check.cuh"
#include "loops/cuda/indexed/direct.cuh"
#include "loops/cuda/indexed/staged.cuh"

using namespace dop;

namespace {

struct gather_state {
  dop_cuda_route_kind route;
  union {
    index_check check;
    staged_lanes staged;
    direct_move direct;
  };
};

}  // namespace

dop_status dop_cuda_gather_prepare(dop_node *node, const dop_gather_args *args, dop_error *error) {
  auto *state = make_state<gather_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_gpu_limits limits = dop_cuda_limits(node->device.id);
  const dop_cuda_request request{&args->indexing, DOP_CUDA_READ, false, {}};
  // No route of a read has a workspace.
  const dop_cuda_route route = dop_cuda_choose_routes(&request, &limits).route[0];
  node->never_reports = !dop_index_can_be_bad(&args->indexing.rule);
  state->route = route.kind;
  switch (route.kind) {
    case DOP_ROUTE_check: state->check.plan(args->indexing); return DOP_OK;
    case DOP_ROUTE_staged: return state->staged.plan(request, args->fill, route, limits, error);
    default: state->direct.plan(args->indexing, DOP_CUDA_READ, args->fill, limits); return DOP_OK;
  }
}

dop_status dop_cuda_gather(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<gather_state>(launch);
  dop_queue_note_route(launch->queue, dop_cuda_route_name(state.route));
  switch (state.route) {
    case DOP_ROUTE_check: return state.check.run(launch, nullptr, error);
    case DOP_ROUTE_staged: return state.staged.read(launch, error);
    default: return state.direct.run(launch, nullptr, error);
  }
}
