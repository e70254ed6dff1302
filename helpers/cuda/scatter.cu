#include "helpers/scatter.h"
#include "loops/cuda/common/spoil.cuh"
#include "loops/cuda/copy/runs.cuh"
#include "loops/cuda/indexed/buckets.cuh"
#include "loops/cuda/indexed/direct.cuh"
#include "loops/cuda/indexed/few.cuh"
#include "loops/cuda/indexed/last_writer.cuh"
#include "loops/cuda/indexed/owners.cuh"
#include "loops/cuda/indexed/sorted.cuh"
#include "loops/cuda/indexed/staged.cuh"
#include "loops/cuda/indexed/unordered.cuh"

using namespace dop;

namespace {

struct scatter_state {
  dop_cuda_route_kind route;
  bool guarded;  // a bad index must stop the whole write
  copier dest;
  spoiler output;
  index_check check;
  reserved<control> head;
  keying keyed;
  union {
    direct_move direct;
    staged_lanes staged;
    atomic_fold atomics;
    few_writes few;
    owned_write owners;
    bucket_fold buckets;
    last_writer last;
    sorted_fold sorted;
  };
};

// The others check the index in a step of their own.
bool writes_as_it_checks(dop_cuda_route_kind route) {
  return route == DOP_ROUTE_check || route == DOP_ROUTE_direct || route == DOP_ROUTE_staged ||
         route == DOP_ROUTE_unordered;
}

dop_status prepare_route(dop_node *node, scatter_state *state, const dop_cuda_request &request,
                         const dop_pattern &value, const dop_cuda_route &route,
                         const dop_gpu_limits &limits, dop_error *error) {
  const dop_indexing &indexing = *request.indexing;
  const keying &keyed = state->keyed;
  state->route = route.kind;
  node->workspace_bytes = 0;
  if (state->guarded || !writes_as_it_checks(route.kind)) state->head.reserve(node, 1);
  if (writes_as_it_checks(route.kind)) {
    state->check.plan(indexing);
  } else {
    DOP_TRY(state->keyed.plan(indexing, error));
  }
  switch (route.kind) {
    case DOP_ROUTE_check: return DOP_OK;
    case DOP_ROUTE_direct:
      state->direct.plan(indexing, request.access, value, limits);
      return DOP_OK;
    case DOP_ROUTE_staged: return state->staged.plan(request, value, route, limits, error);
    case DOP_ROUTE_unordered:
      state->atomics.plan(indexing, request.reduction, limits);
      return DOP_OK;
    case DOP_ROUTE_few: state->few.plan(request, value); return DOP_OK;
    case DOP_ROUTE_owners:
    case DOP_ROUTE_owners_of_chunks:
      return state->owners.plan(node, request, value, keyed, route, limits, error);
    case DOP_ROUTE_buckets_of_lanes:
    case DOP_ROUTE_buckets_of_keys:
      return state->buckets.plan(node, request, keyed, route, limits, error);
    case DOP_ROUTE_last_writer:
      return state->last.plan(node, indexing, keyed, route, limits, error);
    default: return state->sorted.plan(node, request, keyed, route, limits, error);
  }
}

dop_status run_route(const dop_launch *launch, const scatter_state &state, dop_error *error) {
  control *head = state.head.in(launch);
  const bool checks_first = state.guarded && writes_as_it_checks(state.route);
  const uint32_t *guard = checks_first ? &head->guard : nullptr;
  if (checks_first) DOP_TRY(state.check.run(launch, head, error));
  switch (state.route) {
    case DOP_ROUTE_check: return checks_first ? DOP_OK : state.check.run(launch, nullptr, error);
    case DOP_ROUTE_direct: return state.direct.run(launch, guard, error);
    case DOP_ROUTE_staged: return state.staged.fill(launch, guard, error);
    case DOP_ROUTE_unordered: return state.atomics.run(launch, guard, error);
    case DOP_ROUTE_few: return state.few.run(launch, &head->guard, error);
    case DOP_ROUTE_owners:
    case DOP_ROUTE_owners_of_chunks: return state.owners.run(launch, head, error);
    case DOP_ROUTE_buckets_of_lanes:
    case DOP_ROUTE_buckets_of_keys: return state.buckets.run(launch, state.keyed, head, error);
    case DOP_ROUTE_last_writer: return state.last.run(launch, state.keyed, head, error);
    default: return state.sorted.run(launch, state.keyed, head, error);
  }
}

}  // namespace

dop_status dop_cuda_scatter_prepare(dop_node *node, const dop_scatter_args *args,
                                    dop_error *error) {
  auto *state = make_state<scatter_state>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_gpu_limits limits = dop_cuda_limits(node->device.id);
  const dop_cuda_access access = args->write == DOP_WRITE_FILL     ? DOP_CUDA_FILL
                                 : args->write == DOP_WRITE_ASSIGN ? DOP_CUDA_ASSIGN
                                                                   : DOP_CUDA_REDUCE;
  const dop_cuda_request request{&args->indexing, access, args->relaxed, args->reduction};
  const dop_cuda_routes routes = dop_cuda_choose_routes(&request, &limits);
  if (routes.count == 0) return check_entry_count(dop_entry_count(&args->indexing), error);
  node->never_reports = !dop_index_can_be_bad(&args->indexing.rule);
  state->guarded = !args->relaxed && !node->never_reports;
  state->dest.plan(args->dest);
  state->output.plan(args->dest, limits);
  for (int i = 0; i < routes.count; i++) {
    DOP_TRY(prepare_route(node, state, request, args->value, routes.route[i], limits, error));
    if (node->workspace_bytes <= node->workspace_limit) break;
  }
  return DOP_OK;
}

dop_status dop_cuda_scatter(const dop_launch *launch, dop_error *error) {
  const auto &state = state_of<scatter_state>(launch);
  const bool in_place = launch->inputs[0] == launch->outputs[0];
  if (!in_place) DOP_TRY(state.dest.run(launch, error));
  dop_queue_note_route(launch->queue, dop_cuda_route_name(state.route));
  DOP_TRY(run_route(launch, state, error));
  if (in_place || !state.guarded) return DOP_OK;
  return state.output.run(launch, &state.head.in(launch)->guard, error);
}
