#include "helpers/segment_logsumexp.h"

#include "loops/cpu/paths.h"
#include "loops/cpu/reduce/softmax.h"

typedef struct logsumexp_state {
  dop_bagging bagging;
  dop_strip_job job;
} logsumexp_state;

dop_status dop_cpu_segment_logsumexp_prepare(dop_node *node, const dop_segment_logsumexp_args *args,
                                             dop_error *error) {
  logsumexp_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = (logsumexp_state){*args, dop_softmax_job(node, args, DOP_LOGSUMEXP)};
  return DOP_OK;
}

dop_status dop_cpu_segment_logsumexp(const dop_launch *launch, dop_error *error) {
  const logsumexp_state *state = launch->node->state;
  dop_queue_note_path(launch->queue, DOP_CPU_PATH_logsumexp);
  return dop_run_strips(&state->bagging, launch, &state->job, error);
}
