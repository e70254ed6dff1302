#include "helpers/copy.h"

#include "loops/cpu/copy/runs.h"
#include "runtime/node_memory.h"

typedef struct copy_state {
  const char *route;
  dop_copier copier;
  dop_copying copying;
} copy_state;

dop_status dop_cpu_copy_prepare(dop_node *node, const dop_copy_args *args, dop_error *error) {
  copy_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  dop_habits_of(node)->only_moves = true;
  state->copying = *args;
  DOP_TRY(dop_copier_prepare(&state->copier, &state->copying, node, error));
  state->route = dop_copier_transposes(&state->copier) ? "transpose" : "runs";
  return DOP_OK;
}

dop_status dop_cpu_copy(const dop_launch *launch, dop_error *error) {
  (void)error;
  const copy_state *state = launch->node->state;
  dop_queue_note_route(launch->queue, state->route);
  dop_copier_run(&state->copier, launch);
  return DOP_OK;
}
