/* Running a plan on a queue. */
#include "ops/plan.h"
#include "ops/run_cpu.h"
#include "ops/run_gpu.h"
#include "runtime/device.h"
#include "runtime/queue.h"

DOP_INLINE dop_status check_queue(const dop_plan *plan, const dop_queue *queue, dop_error *error) {
  const dop_device device = plan->owned->node.device;
  DOP_REQUIRE(queue, error);
  if (queue->runtime != plan->owned->arena.runtime) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the queue belongs to another engine");
  }
  if (dop_devices_equal(queue->device, device)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_DEVICE, "the operands are on %s, but the queue is on %s",
                  dop_device_text(device).chars, dop_device_text(queue->device).chars);
}

DOP_INLINE dop_status run_on_queue(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                                   dop_error *error) {
  if (DOP_UNLIKELY(!dop_addresses_are_plain(plan, launch))) {
    DOP_TRY(dop_check_addresses(plan, launch, error));
  }
  return DOP_UNLIKELY(launch->queue->device.type != DOP_DEVICE_CPU)
             ? dop_run_on_gpu(plan, launch, use_scratch, error)
             : dop_run_on_cpu(plan, launch, use_scratch, error);
}

static __attribute__((noinline, cold)) dop_status run_traced(const dop_plan *plan,
                                                             dop_launch *launch, bool use_scratch,
                                                             dop_error *error) {
  dop_queue *queue = launch->queue;
  /* These are of any op whose kernel makes this run, and which is reported after it. */
  const char *outer_route = queue->route;
  const size_t outer_bytes = queue->workspace_used;
  queue->route = "";
  queue->workspace_used = 0;
  const dop_status status = run_on_queue(plan, launch, use_scratch, error);
  dop_tracer_report(plan->tracer, launch->node, queue->route, queue->workspace_used, status);
  queue->route = outer_route;
  queue->workspace_used = outer_bytes;
  return status;
}

DOP_INLINE dop_status run(const dop_plan *plan, dop_launch *launch, bool use_scratch,
                          dop_error *error) {
  DOP_TRY(check_queue(plan, launch->queue, error));
  if (DOP_UNLIKELY(dop_tracer_is_on(plan->tracer)))
    return run_traced(plan, launch, use_scratch, error);
  return run_on_queue(plan, launch, use_scratch, error);
}

DOP_INLINE dop_status check_arguments(const dop_launch *launch, int32_t input_count,
                                      int32_t output_count, size_t workspace_bytes,
                                      dop_error *error) {
  const dop_node *node = launch->node;
  if (input_count != node->input_count || output_count != node->output_count) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT,
                    "the plan has %d inputs and %d outputs, and was given %d and %d",
                    node->input_count, node->output_count, input_count, output_count);
  }
  if ((!launch->inputs && input_count > 0) || (!launch->outputs && output_count > 0)) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the array of inputs or of outputs is NULL");
  }
  if (node->workspace_bytes == 0) return DOP_OK;
  if (!launch->workspace || workspace_bytes < node->workspace_bytes) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the workspace has %zu bytes, and needs %zu",
                    launch->workspace ? workspace_bytes : 0, node->workspace_bytes);
  }
  if ((uintptr_t)launch->workspace % DOP_WORKSPACE_ALIGNMENT == 0) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "the workspace is not aligned to %d bytes",
                  DOP_WORKSPACE_ALIGNMENT);
}

dop_status dop_plan_run(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                        int32_t input_count, void *const *outputs, int32_t output_count,
                        void *workspace, size_t workspace_bytes, dop_error *error) {
  DOP_REQUIRE(plan, error);
  dop_launch launch = {&plan->owned->node, inputs, outputs, workspace, queue, NULL, {0}};
  dop_error cause;
  cause.status = DOP_OK;
  dop_status status = check_arguments(&launch, input_count, output_count, workspace_bytes, &cause);
  if (status == DOP_OK) status = run(plan, &launch, false, &cause);
  return status == DOP_OK ? DOP_OK
                          : dop_error_from_op(error, launch.node->schema->name, status, &cause);
}

DOP_INLINE dop_status run_with_scratch(const dop_plan *plan, dop_launch *launch, dop_error *error) {
  dop_queue *queue = launch->queue;
  DOP_REQUIRE(queue, error);
  const bool was_lent = queue->workspace_lent;
  const bool borrows = launch->node->workspace_bytes > 0;
  if (was_lent && borrows) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT,
                    "the queue's scratch is in use by the op that made this call; run a plan with "
                    "a workspace instead");
  }
  queue->workspace_lent = was_lent || borrows;
  const dop_status status = run(plan, launch, true, error);
  queue->workspace_lent = was_lent;
  return status;
}

dop_status dop_plan_run_once(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                             void *const *outputs, dop_error *error) {
  dop_launch launch = {&plan->owned->node, inputs, outputs, NULL, queue, NULL, {0}};
  dop_error cause;
  cause.status = DOP_OK;
  const dop_status status = run_with_scratch(plan, &launch, &cause);
  return status == DOP_OK ? DOP_OK
                          : dop_error_from_op(error, launch.node->schema->name, status, &cause);
}
