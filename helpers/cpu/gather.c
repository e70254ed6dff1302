#include "helpers/gather.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/indexed/direct.h"
#include "loops/cpu/router.h"

typedef struct gather_state {
  bool has_table;
  dop_router router;
  dop_pass pass;
  dop_index_check check; /* instead, if there are no values */
  dop_indexing indexing;
} gather_state;

dop_status dop_cpu_gather_prepare(dop_node *node, const dop_gather_args *args, dop_error *error) {
  gather_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_indexing *indexing = &state->indexing;
  state->indexing = args->indexing;
  state->has_table = indexing->slots.count > 0;
  dop_cpu_work work = {.indexing = indexing};
  if (indexing->lanes.count && indexing->walk.count && indexing->row.count) {
    dop_pass_prepare(&state->pass, indexing, DOP_PASS_READ, NULL);
    state->pass.access.fill = args->fill;
    work.pass = &state->pass;
  } else {
    dop_index_check_prepare(&state->check, indexing);
  }
  dop_router_prepare(&state->router, work, node);
  return DOP_OK;
}

/* An empty table is never read, but its address may be null, which takes no offsets. */
DOP_INLINE char *table_of(const gather_state *state, const dop_launch *launch) {
  return state->has_table ? (char *)launch->inputs[0] : launch->outputs[0];
}

DOP_INLINE dop_status conclude(bool good, const dop_launch *launch, dop_error *error) {
  const gather_state *state = launch->node->state;
  return good ? DOP_OK : dop_report_bad_index(&state->indexing, launch, DOP_INDEX_INPUT, error);
}

static __attribute__((noinline)) dop_status gather_by_route(const dop_launch *launch,
                                                            dop_error *error) {
  const gather_state *state = launch->node->state;
  dop_queue *queue = launch->queue;
  const dop_entries entries = {.table = table_of(state, launch),
                               .index = launch->inputs[DOP_INDEX_INPUT],
                               .values = launch->outputs[0]};
  dop_routed_run run;
  DOP_TRY(dop_route_run(&state->router, launch, &run, error));
  bool good = false;
  if (run.route.kind == DOP_CPU_CHECK) {
    good = dop_indices_are_good(&state->check, queue, entries.index);
  } else if (run.route.kind == DOP_CPU_STAGED) {
    good = dop_run_staged(&run.route.staging, run.route.workers, queue, run.scratch, &entries);
  } else {
    good = dop_run_direct(&state->pass, queue, entries.table, entries.index, entries.values, NULL);
  }
  return conclude(good, launch, error);
}

dop_status dop_cpu_gather(const dop_launch *launch, dop_error *error) {
  const gather_state *state = launch->node->state;
  if (DOP_UNLIKELY(!state->router.is_plain)) return gather_by_route(launch, error);
  dop_queue_note_route(launch->queue, "direct");
  return conclude(dop_run_direct(&state->pass, launch->queue, table_of(state, launch),
                                 launch->inputs[DOP_INDEX_INPUT], launch->outputs[0], NULL),
                  launch, error);
}
