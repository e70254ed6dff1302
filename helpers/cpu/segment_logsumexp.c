#include "helpers/segment_logsumexp.h"

#include "loops/cpu/reduce/softmax.h"

dop_status dop_cpu_segment_logsumexp_prepare(dop_node *node, const dop_segment_logsumexp_args *args,
                                             dop_error *error) {
  dop_segment_logsumexp_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

dop_status dop_cpu_segment_logsumexp(const dop_launch *launch, dop_error *error) {
  return dop_run_strips(launch->node->state, launch, dop_softmax_loop_for(launch->queue),
                        DOP_LOGSUMEXP, error);
}
