#include "ops/trace.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/device.h"
#include "shape/tensor.h"

#define MOST_OPERANDS_SHOWN 4

static void free_tracer(dop_finalizer *finalizer) {
  dop_tracer *tracer = (dop_tracer *)finalizer;
  dop_free(tracer->runtime, tracer);
}

dop_status dop_tracer_create(dop_runtime *runtime, dop_tracer **tracer, dop_error *error) {
  dop_tracer *made = dop_allocate(runtime, sizeof *made, error);
  if (!made) return DOP_ERROR_MEMORY;
  *made = (dop_tracer){.finalizer.run = free_tracer, .runtime = runtime};
  dop_runtime_add_finalizer(runtime, &made->finalizer);
  const char *wanted = getenv("DECLOPS_TRACE");
  if (wanted && *wanted && strcmp(wanted, "0") != 0)
    dop_tracer_set(made, dop_trace_to_file, stderr);
  *tracer = made;
  return DOP_OK;
}

/* A fork in mid-change may have parted the pair, so the child goes on with no hook. */
static void lock(dop_tracer *tracer) {
  if (!dop_lock_acquire(&tracer->lock)) atomic_store(&tracer->hook, NULL);
}

void dop_tracer_set(dop_tracer *tracer, dop_trace_hook *hook, void *user_data) {
  lock(tracer);
  atomic_store(&tracer->hook, hook);
  tracer->user_data = user_data;
  dop_lock_release(&tracer->lock);
}

void dop_tracer_report(dop_tracer *tracer, const dop_node *node, const char *route,
                       size_t workspace_bytes, dop_status status) {
  lock(tracer);
  dop_trace_hook *hook = atomic_load(&tracer->hook);
  void *user_data = tracer->user_data;
  dop_lock_release(&tracer->lock);
  const dop_trace_event event = {.op = node->schema->name,
                                 .inputs = node->inputs,
                                 .outputs = node->outputs,
                                 .input_count = node->input_count,
                                 .output_count = node->output_count,
                                 .device = node->device,
                                 .route = route ? route : "",
                                 .workspace_bytes = workspace_bytes,
                                 .status = status};
  if (hook) hook(user_data, &event);
}

static dop_text text_of_operands(const dop_tensor *tensors, int32_t count) {
  dop_text text = {""};
  for (int32_t i = 0; i < count && i < MOST_OPERANDS_SHOWN; i++) {
    dop_text_append(&text, "%s%s%s", i ? ", " : "", dop_dtype_name(tensors[i].dtype),
                    dop_shape_text(&tensors[i]).chars);
  }
  if (count > MOST_OPERANDS_SHOWN)
    dop_text_append(&text, " and %d more", count - MOST_OPERANDS_SHOWN);
  return text;
}

void dop_trace_to_file(void *file, const dop_trace_event *event) {
  const bool failed = event->status != DOP_OK;
  /* One call, so that the lines of several threads do not mix. */
  (void)fprintf(file, "declops: %s(%s) -> (%s) device=%s route=%s workspace=%zu%s%s\n", event->op,
                text_of_operands(event->inputs, event->input_count).chars,
                text_of_operands(event->outputs, event->output_count).chars,
                dop_device_text(event->device).chars, *event->route ? event->route : "-",
                event->workspace_bytes, failed ? " error=" : "",
                failed ? dop_status_name(event->status) : "");
}
