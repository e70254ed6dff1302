/* Queueing a plan's CUDA kernel. */
#ifndef DOP_OPS_RUN_GPU_H
#define DOP_OPS_RUN_GPU_H

#include "ops/plan.h"

/* With `use_scratch`, the workspace comes from the queue, or from the graph under capture. */
dop_status dop_run_on_gpu(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                          dop_error *error);

#endif
