#include "loops/cpu/router.h"

#include "loops/cpu/indexed/ranges.h"
#include "loops/cpu/indexed/unordered.h"
#include "runtime/node_memory.h"

/* Less than two grains stay on the calling thread, so all their runs take one route. */
static bool is_small(const dop_router *router) { return router->grains < 2; }

void dop_router_prepare(dop_router *router, dop_cpu_work work, dop_node *node) {
  router->work = work;
  router->grains = dop_grains_of(&work);
  const dop_cpu_limits limits = {
      .threads = is_small(router) ? 1 : dop_runtime_threads(dop_node_runtime(node)),
      .workspace_bytes = node->workspace_limit,
      .in_place = true};
  router->planned = dop_choose_cpu_route(&router->work, limits);
  router->is_plain = is_small(router) && router->planned.kind == DOP_CPU_DIRECT &&
                     router->planned.scratch_bytes == 0;
  node->workspace_bytes = router->planned.workspace_bytes;
  const bool folds =
      work.pass && (work.pass->kind == DOP_PASS_FOLD || work.pass->kind == DOP_PASS_TALLY);
  *dop_habits_of(node) = (dop_cpu_habits){.takes_workspace_itself = true, .only_moves = !folds};
}

static dop_cpu_route choose(const dop_router *router, const dop_launch *launch, size_t room) {
  const dop_cpu_work *work = &router->work;
  dop_cpu_limits limits = {.threads = dop_threads_for(launch->queue, router->grains),
                           .workspace_bytes = room,
                           .in_place = launch->outputs[0] == launch->inputs[0]};
  const dop_cpu_route route = dop_choose_cpu_route(work, limits);
  if (route.kind == DOP_CPU_SORTED || route.kind == DOP_CPU_BUCKETS) {
    limits.index_ascends =
        dop_index_ascends(work->pass, launch->inputs[DOP_INDEX_INPUT], limits.threads);
    return limits.index_ascends ? dop_choose_cpu_route(work, limits) : route;
  }
  if (route.kind != DOP_CPU_UNORDERED) return route;
  limits.table_has_nan =
      dop_has_nan(launch->inputs[0], work->dense_bytes, work->pass->access.reduction.type);
  return limits.table_has_nan ? dop_choose_cpu_route(work, limits) : route;
}

dop_status dop_route_run(const dop_router *router, const dop_launch *launch, dop_routed_run *run,
                         dop_error *error) {
  dop_queue *queue = launch->queue;
  const dop_node *node = launch->node;
  const size_t room = queue->offers_workspace ? node->workspace_limit : node->workspace_bytes;
  run->route = is_small(router) ? router->planned : choose(router, launch, room);
  if (queue->offers_workspace && run->route.workspace_bytes > 0) {
    const dop_status status = dop_queue_grow_workspace(queue, run->route.workspace_bytes, error);
    if (status != DOP_OK) {
      /* Most routes only buy speed with their memory. */
      run->route = choose(router, launch, 0);
      if (run->route.workspace_bytes > 0) return status;
      error->status = DOP_OK;
    }
  }
  char *workspace = queue->offers_workspace ? queue->workspace.memory : launch->workspace;
  run->scratch = run->route.workspace_bytes > 0 ? workspace : run->stack;
  queue->workspace_used = run->route.workspace_bytes;
  dop_queue_note_route(queue, dop_cpu_route_name(run->route.kind));
  return DOP_OK;
}
