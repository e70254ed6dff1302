/* Running a plan's CPU kernel. It is inline, for the sake of tiny calls. */
#ifndef DOP_OPS_RUN_CPU_H
#define DOP_OPS_RUN_CPU_H

#include "ops/plan.h"
#include "runtime/float_mode.h"
#include "runtime/queue.h"

DOP_INLINE dop_status dop_run_on_cpu(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                                     dop_error *error) {
  dop_queue *queue = launch->queue;
  const size_t bytes = launch->node->workspace_bytes;
  /* A call with no workspace may have come from an op that is using the queue's. */
  queue->offers_workspace = use_scratch && (bytes > 0 || !queue->workspace_lent);
  if (use_scratch && bytes > 0 && !plan->owned->habits.takes_workspace_itself) {
    DOP_TRY(dop_queue_grow_workspace(queue, bytes, error));
    launch->workspace = queue->workspace.memory;
  }
  queue->workspace_used = bytes;
  if (plan->owned->habits.only_moves) return plan->owned->kernel(launch, error);
  const uint64_t mode = dop_float_mode_enter();
  const dop_status status = plan->owned->kernel(launch, error);
  dop_float_mode_leave(mode);
  return status;
}

#endif
