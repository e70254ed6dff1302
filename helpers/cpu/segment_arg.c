#include "helpers/segment_arg.h"

#include "loops/cpu/paths.h"
#include "loops/cpu/reduce/extremes.h"

typedef struct arg_state {
  dop_bagging bagging;
  dop_strip_job job;
} arg_state;

dop_status dop_cpu_segment_arg_prepare(dop_node *node, const dop_segment_arg_args *args,
                                       dop_error *error) {
  arg_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = (arg_state){args->bagging, dop_extremes_job(node, &args->bagging, args->seeks_min)};
  return DOP_OK;
}

dop_status dop_cpu_segment_arg(const dop_launch *launch, dop_error *error) {
  const arg_state *state = launch->node->state;
  dop_strip_job job = state->job;
  job.extra = launch->outputs[1];
  dop_queue_note_path(launch->queue, DOP_CPU_PATH_extremes);
  return dop_run_strips(&state->bagging, launch, &job, error);
}
