#include "ops/run_gpu.h"

#include "runtime/cuda.h"
#include "runtime/queue.h"

static dop_status queue_kernel(const dop_plan *plan, dop_launch *launch, dop_capture capture,
                               dop_error *error) {
  dop_queue *queue = launch->queue;
  const dop_registered_op *op = plan->owned->op;
  if (op->reports_indices && !launch->node->never_reports) {
    DOP_TRY(dop_queue_expect_report(queue, &op->schema, capture, error));
  }
  launch->report = (dop_index_report){queue->gpu.record, ++queue->gpu.run_count, &op->schema};
  queue->workspace_used = launch->node->workspace_bytes;
  return plan->owned->kernel(launch, error);
}

static dop_status run_on_current_gpu(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                                     dop_error *error) {
  dop_queue *queue = launch->queue;
  const size_t scratch_bytes = use_scratch ? launch->node->workspace_bytes : 0;
  dop_capture capture = DOP_NO_CAPTURE;
  launch->stream = queue->stream;
  DOP_TRY(dop_cuda_capture_of(queue->stream, &capture, error));
  if (scratch_bytes == 0) return queue_kernel(plan, launch, capture, error);
  if (capture == DOP_NO_CAPTURE) {
    DOP_TRY(dop_queue_grow_workspace(queue, scratch_bytes, error));
    launch->workspace = queue->workspace.memory;
    return queue_kernel(plan, launch, capture, error);
  }
  /* The queue's scratch may move or be in use when the graph is replayed, so it gets its own. */
  DOP_TRY(dop_queue_take_graph_scratch(queue, capture, scratch_bytes, &launch->workspace, error));
  const dop_status status = queue_kernel(plan, launch, capture, error);
  dop_queue_return_graph_scratch(queue, launch->workspace);
  return status;
}

dop_status dop_run_on_gpu(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                          dop_error *error) {
  bool switched = false;
  DOP_TRY(dop_cuda_enter(launch->queue->device.id, &switched, error));
  dop_cuda_begin_range(launch->node->schema->name);
  const dop_status status = run_on_current_gpu(plan, launch, use_scratch, error);
  dop_cuda_end_range();
  dop_cuda_leave(switched);
  return status;
}
