#include "helpers/gather.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/indexed/direct.h"
#include "loops/cpu/indexed/staged.h"

typedef struct gather_state {
  bool has_values; /* else there are at most indices to check */
  bool has_table;
  dop_staging staging;
  dop_pass pass;
  dop_index_check check;
  dop_indexing indexing;
} gather_state;

dop_status dop_cpu_gather_prepare(dop_node *node, const dop_gather_args *args, dop_error *error) {
  gather_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  const dop_indexing *indexing = &state->indexing;
  state->indexing = args->indexing;
  state->has_values = indexing->lanes.count && indexing->walk.count && indexing->row.count;
  state->has_table = indexing->slots.count > 0;
  if (state->has_values) {
    dop_pass_prepare(&state->pass, indexing, DOP_PASS_READ, NULL);
    state->pass.access.fill = args->fill;
    dop_staging_prepare(&state->staging, &state->pass, indexing);
    node->workspace_bytes = state->staging.scratch_bytes;
  } else {
    dop_index_check_prepare(&state->check, indexing);
  }
  return DOP_OK;
}

DOP_INLINE bool gather(const gather_state *state, const dop_launch *launch) {
  dop_queue *queue = launch->queue;
  const char *index = launch->inputs[DOP_INDEX_INPUT];
  if (DOP_UNLIKELY(!state->has_values)) return dop_indices_are_good(&state->check, queue, index);
  char *values = launch->outputs[0];
  /* An empty table is never read, but its address may be null, which takes no offsets. */
  char *table = state->has_table ? (char *)launch->inputs[0] : values;
  if (DOP_UNLIKELY(state->staging.pass)) {
    return dop_run_staged(&state->staging, queue, launch->workspace, table, index, values);
  }
  return dop_run_direct(&state->pass, queue, table, index, values);
}

dop_status dop_cpu_gather(const dop_launch *launch, dop_error *error) {
  const gather_state *state = launch->node->state;
  if (gather(state, launch)) return DOP_OK;
  return dop_report_bad_index(&state->indexing, launch, DOP_INDEX_INPUT, error);
}
