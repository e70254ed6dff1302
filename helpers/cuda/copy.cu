#include "helpers/copy.h"
#include "loops/cuda/copy/runs.cuh"

dop_status dop_cuda_copy_prepare(dop_node *node, const dop_copy_args *args, dop_error *error) {
  auto *state = dop::make_state<dop::copier>(node, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->plan(*args);
  return DOP_OK;
}

dop_status dop_cuda_copy(const dop_launch *launch, dop_error *error) {
  return dop::state_of<dop::copier>(launch).run(launch, error);
}
