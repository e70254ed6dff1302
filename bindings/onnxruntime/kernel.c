#include "kernel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "plans.h"
#include "provider.h"

/* A CPU workspace up to this size lies on the stack, and a larger one in the host's arena. */
#define STACK_WORKSPACE_BYTES 16384

/* All that one run of a node changes. Runs that overlap in time take one each. */
typedef struct runner {
  atomic_flag busy;
  _Atomic(struct runner *) next;
  OrtKernelContext *context;
  dop_queue *cpu_queue;
  operand *operands;
  const void **inputs;
  void **outputs;
  plan_cache plans;
} runner;

typedef struct kernel {
  OrtKernelImpl base;
  node_spec node;
  const provider *owner;
  OrtAllocator *allocator;
  _Atomic(runner *) runners; /* a list that only grows, at its end */
} kernel;

/* ---- The host's threads -------------------------------------------------------------------- */

typedef struct host_job {
  void (*task)(void *data, int64_t i);
  void *data;
} host_job;

static void run_task(void *job, size_t i) {
  const host_job *self = job;
  self->task(self->data, (int64_t)i);
}

static void run_on_host_threads(void *user_data, int64_t count, void (*task)(void *, int64_t),
                                void *data) {
  const runner *run = user_data;
  host_job job = {task, data};
  /* It fails only before it starts, in a build of the host that leaves this call out. */
  if (succeeded(ort->KernelContext_ParallelFor(run->context, run_task, (size_t)count, 0, &job))) {
    return;
  }
  for (int64_t i = 0; i < count; i++) task(data, i);
}

/* ---- Runners ------------------------------------------------------------------------------- */

static void runner_destroy(runner *run) {
  plan_cache_clear(&run->plans);
  dop_queue_destroy(run->cpu_queue);
  free(run->operands);
  free((void *)run->inputs);
  free((void *)run->outputs);
  free(run);
}

/* NULL if there is no memory. It starts busy. */
static runner *runner_create(const kernel *self) {
  const node_spec *node = &self->node;
  runner *run = calloc(1, sizeof *run);
  if (run == NULL) return NULL;
  atomic_flag_test_and_set(&run->busy);
  run->operands = calloc((size_t)node->input_count + 1, sizeof *run->operands);
  run->inputs = (const void **)calloc((size_t)node->input_count, sizeof *run->inputs);
  run->outputs = (void **)calloc((size_t)node->output_count, sizeof *run->outputs);
  bool complete = run->operands != NULL && run->inputs != NULL && run->outputs != NULL;
  if (complete && self->owner->gpu == NULL) {
    complete = dop_queue_create(node->engine, node->device, NULL, &run->cpu_queue, NULL) == DOP_OK;
    const dop_thread_pool pool = {run_on_host_threads, run};
    if (complete) dop_queue_set_threads(run->cpu_queue, &pool, self->owner->threads);
  }
  if (complete) return run;
  runner_destroy(run);
  return NULL;
}

static runner *runner_take(kernel *self) {
  _Atomic(runner *) *link = &self->runners;
  for (runner *run = *link; run != NULL; run = *link) {
    if (!atomic_flag_test_and_set_explicit(&run->busy, memory_order_acquire)) return run;
    link = &run->next;
  }
  runner *added = runner_create(self);
  if (added == NULL) return NULL;
  for (runner *last = NULL; !atomic_compare_exchange_strong(link, &last, added); last = NULL) {
    link = &last->next;
  }
  return added;
}

/* ---- One run ------------------------------------------------------------------------------- */

static OrtStatus *read_sizes(OrtKernelContext *context, operand *sizes) {
  const OrtValue *value = NULL;
  const void *data = NULL;
  size_t bytes = 0;
  TRY(ort->KernelContext_GetInput(context, 1, &value));
  if (value != NULL) {
    TRY(ort->GetTensorData(value, &data));
    TRY(ort->GetTensorSizeInBytes(value, &bytes));
  }
  *sizes = (operand){ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, data, bytes / sizeof(int64_t)};
  return NULL;
}

static OrtStatus *read_inputs(const node_spec *node, runner *run) {
  for (int32_t i = 0; i < node->input_count; i++) {
    const OrtValue *value = NULL;
    operand *x = &run->operands[i];
    TRY(ort->KernelContext_GetInput(run->context, (size_t)i, &value));
    TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &x->type, &x->shape, &x->rank));
    TRY(ort->GetTensorData(value, &run->inputs[i]));
  }
  return node->has_sizes_input ? read_sizes(run->context, &run->operands[1]) : NULL;
}

static OrtStatus *make_outputs(const node_spec *node, const node_plan *plan, runner *run) {
  for (int32_t i = 0; i < node->output_count; i++) {
    OrtValue *value = NULL;
    const int64_t *shape = plan->output_shapes + (size_t)i * plan->output_rank;
    TRY(ort->KernelContext_GetOutput(run->context, (size_t)i, shape, plan->output_rank, &value));
    TRY(output_data(value, &run->outputs[i]));
  }
  return NULL;
}

static OrtStatus *launch(const kernel *self, const node_plan *plan, const runner *run,
                         void *workspace) {
  const node_spec *node = &self->node;
  gpu *device = self->owner->gpu;
  gpu_queue *borrowed = NULL;
  if (device != NULL) {
    TRY(gpu_require_default_stream(run->context));
    TRY(gpu_borrow_queue(device, &borrowed));
  }
  dop_queue *queue = borrowed != NULL ? borrowed->queue : run->cpu_queue;
  dop_error error;
  dop_status status = dop_plan_run(plan->plan, queue, run->inputs, node->input_count, run->outputs,
                                   node->output_count, workspace, plan->workspace_bytes, &error);
  if (borrowed != NULL) {
    /* Waiting here ties a bad index to its node and its run, before any node reads the output. */
    if (status == DOP_OK && operator_has_index(node->onnx)) status = dop_queue_sync(queue, &error);
    gpu_return_queue(device, borrowed);
  }
  return status == DOP_OK ? NULL : host_status(status, &error);
}

static OrtStatus *launch_with_workspace(const kernel *self, const node_plan *plan,
                                        const runner *run) {
  if (plan->workspace_bytes == 0) return launch(self, plan, run, NULL);
  if (self->owner->gpu == NULL && plan->workspace_bytes <= STACK_WORKSPACE_BYTES) {
    _Alignas(DOP_WORKSPACE_ALIGNMENT) char workspace[STACK_WORKSPACE_BYTES];
    return launch(self, plan, run, workspace);
  }
  void *block = NULL;
  TRY(ort->AllocatorAlloc(self->allocator, plan->workspace_bytes + DOP_WORKSPACE_ALIGNMENT,
                          &block));
  if (block == NULL) return out_of_memory();
  const size_t padding = -(uintptr_t)block % DOP_WORKSPACE_ALIGNMENT;
  OrtStatus *status = launch(self, plan, run, (char *)block + padding);
  /* On a GPU the block's next user is queued behind this run. */
  self->allocator->Free(self->allocator, block);
  return status;
}

static OrtStatus *run_node(const kernel *self, runner *run) {
  const node_plan *plan = NULL;
  TRY(read_inputs(&self->node, run));
  TRY(plan_cache_get(&run->plans, &self->node, run->operands, &plan));
  TRY(make_outputs(&self->node, plan, run));
  if (plan->swapped) {
    const void *first = run->inputs[0];
    run->inputs[0] = run->inputs[1];
    run->inputs[1] = first;
  }
  return launch_with_workspace(self, plan, run);
}

static OrtStatus *compute(OrtKernelImpl *base, OrtKernelContext *context) {
  kernel *self = (kernel *)base;
  runner *run = runner_take(self);
  if (run == NULL) return out_of_memory();
  run->context = context;
  OrtStatus *status = run_node(self, run);
  atomic_flag_clear_explicit(&run->busy, memory_order_release);
  return status;
}

/* ---- Lifetime ------------------------------------------------------------------------------ */

static void release(OrtKernelImpl *base) {
  kernel *self = (kernel *)base;
  for (runner *run = self->runners; run != NULL;) {
    runner *next = run->next;
    runner_destroy(run);
    run = next;
  }
  if (self->allocator != NULL) ort->ReleaseAllocator(self->allocator);
  free(self->node.list);
  free(self);
}

OrtStatus *kernel_create(void *onnx, const OrtKernelInfo *info, OrtKernelImpl **created) {
  const provider *owner = NULL;
  TRY(provider_of(info, &owner));
  kernel *self = calloc(1, sizeof *self);
  if (self == NULL) return out_of_memory();
  self->base = (OrtKernelImpl){
      .ort_version_supported = ORT_API_VERSION, .Compute = compute, .Release = release};
  self->owner = owner;
  self->node.onnx = onnx;
  self->node.engine = owner->engine;
  self->node.device = owner->gpu != NULL ? owner->gpu->device : (dop_device){DOP_DEVICE_CPU, 0};
  OrtStatus *status = node_spec_read(&self->node, info);
  if (status == NULL) {
    status = ort->KernelInfoGetAllocator(info, OrtMemTypeDefault, &self->allocator);
  }
  if (status != NULL) {
    release(&self->base);
    return status;
  }
  *created = &self->base;
  return NULL;
}
