#include "helpers/where.h"
#include "loops/cuda/elementwise/frame.cuh"

dop_status dop_cuda_where_prepare(dop_node *node, const dop_where_args *args, dop_error *error) {
  auto *state = dop::make_state<dop::chooser>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->plan(*args);
  return DOP_OK;
}

dop_status dop_cuda_where(const dop_launch *launch, dop_error *error) {
  dop_queue_note_route(launch->queue, "where");
  return dop::state_of<dop::chooser>(launch).run(launch, error);
}
