#include "helpers/scalar_bool.h"
#include "loops/cuda/elementwise/frame.cuh"

dop_status dop_cuda_scalar_bool_prepare(dop_node *node, const dop_scalar_bool_args *args,
                                        dop_error *error) {
  auto *state = dop::make_state<dop::tester>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->plan(*args);
  return DOP_OK;
}

dop_status dop_cuda_scalar_bool(const dop_launch *launch, dop_error *error) {
  dop_queue_note_route(launch->queue, "predicate");
  return dop::state_of<dop::tester>(launch).run(launch, error);
}
