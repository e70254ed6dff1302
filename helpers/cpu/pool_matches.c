#include "helpers/pool_matches.h"

#include "loops/cpu/common/isa.h"
#include "loops/cpu/reduce/strips.h"

dop_status dop_cpu_pool_matches_prepare(dop_node *node, const dop_pool_matches_args *args,
                                        dop_error *error) {
  dop_pool_matches_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

dop_status dop_cpu_pool_matches(const dop_launch *launch, dop_error *error) {
  const dop_pool_matches_args *args = launch->node->state;
  const dop_reduction sum = dop_reduction_of(args->bagging.dtype, DOP_REDUCE_ADD, false);
  dop_column_loop *loop = dop_loops_for(launch->queue)->match_strips[dop_fold_number(&sum)];
  return dop_run_strips(&args->bagging, launch, loop, args->has_values, error);
}
