#include "helpers/gather.h"

#include "loops/cpu/lanes.h"

typedef struct gather_state {
  bool has_values; /* else there are at most indices to check */
  bool has_table;
  int size_class;
  dop_lane_walk walk;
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
    dop_lane_walk_prepare(&state->walk, indexing, DOP_WALK_READ);
    state->walk.access.fill = args->fill;
    state->size_class = dop_size_class(state->walk.access.run_bytes);
  } else {
    dop_index_check_prepare(&state->check, indexing);
  }
  return DOP_OK;
}

DOP_INLINE bool gather(const gather_state *state, const dop_launch *launch) {
  dop_queue *queue = launch->queue;
  const char *index = launch->inputs[DOP_INDEX_INPUT];
  if (!state->has_values) return dop_indices_are_good(&state->check, queue, index);
  char *values = launch->outputs[0];
  /* An empty table is never read, but its address may be null, which takes no offsets. */
  char *table = state->has_table ? (char *)launch->inputs[0] : values;
  dop_queue_note_kernel(queue, state->size_class == DOP_ROW_SIZE ? DOP_CPU_KERNEL_read_rows
                                                                 : DOP_CPU_KERNEL_read_elements);
  dop_block_loop *loop =
      dop_loops_for(queue)->read[state->size_class][dop_walk_is_wide(&state->walk)];
  return dop_lane_walk_run(&state->walk, queue, loop, table, index, values);
}

dop_status dop_cpu_gather(const dop_launch *launch, dop_error *error) {
  const gather_state *state = launch->node->state;
  if (gather(state, launch)) return DOP_OK;
  return dop_report_bad_index(&state->indexing, launch, DOP_INDEX_INPUT, error);
}
