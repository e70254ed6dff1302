#include "helpers/scalar_bool.h"

#include "loops/cpu/common/isa.h"

typedef struct scalar_bool_state {
  dop_cpu_path path;
  int size_class;
  int64_t grain;
  dop_testing testing;
} scalar_bool_state;

dop_status dop_cpu_scalar_bool_prepare(dop_node *node, const dop_scalar_bool_args *args,
                                       dop_error *error) {
  scalar_bool_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  const int32_t width = dop_width(args->comparison.dtype);
  const int64_t *step = dop_columns_of(&args->dims)->stride;
  const bool dense = step[DOP_TESTED] == width && step[DOP_RESULT] == 1;
  state->path = dense ? DOP_CPU_PATH_test_dense : DOP_CPU_PATH_test_strided;
  if (args->has_scalars && step[DOP_SCALARS] != 0) state->path = DOP_CPU_PATH_test_columns;
  state->size_class = dop_size_class(width);
  state->grain = dop_grain(width);
  state->testing = *args;
  return DOP_OK;
}

dop_status dop_cpu_scalar_bool(const dop_launch *launch, dop_error *error) {
  (void)error;
  const scalar_bool_state *state = launch->node->state;
  const dop_testing *testing = &state->testing;
  const dop_tests tests = {testing, launch->inputs[0],
                           testing->has_scalars ? launch->inputs[1] : NULL, launch->outputs[0]};
  const dop_visit visit = {testing->dims.dim, testing->dims.rank,
                           dop_loops_for(launch->queue)->test[state->size_class], &tests};
  dop_queue_note_route(launch->queue, "predicate");
  dop_queue_note_path(launch->queue, state->path);
  dop_visit_all(launch->queue, &visit, testing->dims.count, state->grain);
  return DOP_OK;
}
