#include "kernel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "plans.h"
#include "provider.h"

/* The stack is warm and needs no lock. Beyond these limits a run allocates. */
#define STACK_OPERANDS 32
#define STACK_WORKSPACE_BYTES 16384

/* What a node keeps between runs. Runs that overlap in time take one each. */
typedef struct runner {
  atomic_flag busy;
  _Atomic(struct runner *) next;
  OrtKernelContext *context;
  dop_queue *cpu_queue;
  plan_cache plans;
} runner;

/* The operands of one run. */
typedef struct frame {
  operand *operands;
  const void **inputs;
  void **outputs;
} frame;

typedef struct kernel {
  OrtKernelImpl base;
  _Atomic(runner *) runners; /* a list that only grows, at its end */
  node_spec node;
  const provider *owner;
  OrtAllocator *allocator;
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
  free(run);
}

/* NULL if there is no memory. It starts busy. */
static runner *runner_create(const kernel *self) {
  const node_spec *node = &self->node;
  runner *run = calloc(1, sizeof *run);
  if (run == NULL) return NULL;
  atomic_flag_test_and_set(&run->busy);
  if (self->owner->gpu != NULL) return run;
  if (dop_queue_create(node->engine, node->device, NULL, &run->cpu_queue, NULL) != DOP_OK) {
    free(run);
    return NULL;
  }
  const dop_thread_pool pool = {run_on_host_threads, run};
  dop_queue_set_threads(run->cpu_queue, &pool, self->owner->threads);
  return run;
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

static OrtStatus *read_inputs(const node_spec *node, OrtKernelContext *context, const frame *data) {
  for (int32_t i = 0; i < node->input_count; i++) {
    const OrtValue *value = NULL;
    operand *x = &data->operands[i];
    TRY(ort->KernelContext_GetInput(context, (size_t)i, &value));
    TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &x->type, &x->shape, &x->rank));
    TRY(ort->GetTensorData(value, &data->inputs[i]));
  }
  return node->has_sizes_input ? read_sizes(context, &data->operands[1]) : NULL;
}

static OrtStatus *make_outputs(const node_spec *node, const node_plan *plan,
                               OrtKernelContext *context, const frame *data) {
  for (int32_t i = 0; i < node->output_count; i++) {
    OrtValue *value = NULL;
    const int64_t *shape = plan->output_shapes + (size_t)i * plan->output_rank;
    TRY(ort->KernelContext_GetOutput(context, (size_t)i, shape, plan->output_rank, &value));
    TRY(output_data(value, &data->outputs[i]));
  }
  return NULL;
}

static OrtStatus *launch(const node_spec *node, const node_plan *plan, dop_queue *queue,
                         const frame *data, void *workspace) {
  dop_error error;
  const dop_status status =
      dop_plan_run(plan->plan, queue, data->inputs, node->input_count, data->outputs,
                   node->output_count, workspace, plan->workspace_bytes, &error);
  return status == DOP_OK ? NULL : host_status(status, &error);
}

static OrtStatus *launch_with_workspace(const kernel *self, const node_plan *plan, dop_queue *queue,
                                        const frame *data) {
  if (self->node.device.type == DOP_DEVICE_CPU && plan->workspace_bytes <= STACK_WORKSPACE_BYTES) {
    _Alignas(DOP_WORKSPACE_ALIGNMENT) char workspace[STACK_WORKSPACE_BYTES];
    return launch(&self->node, plan, queue, data, workspace);
  }
  if (plan->workspace_bytes == 0) return launch(&self->node, plan, queue, data, NULL);
  void *block = NULL;
  TRY(ort->AllocatorAlloc(self->allocator, plan->workspace_bytes + DOP_WORKSPACE_ALIGNMENT,
                          &block));
  if (block == NULL) return out_of_memory();
  const size_t padding = -(uintptr_t)block % DOP_WORKSPACE_ALIGNMENT;
  OrtStatus *status = launch(&self->node, plan, queue, data, (char *)block + padding);
  /* On a GPU the block's next user is queued behind this run. */
  self->allocator->Free(self->allocator, block);
  return status;
}

static OrtStatus *launch_on_gpu(const kernel *self, const node_plan *plan,
                                const OrtKernelContext *context, const frame *data) {
  gpu_queue *borrowed = NULL;
  TRY(gpu_require_default_stream(context));
  TRY(gpu_borrow_queue(self->owner->gpu, &borrowed));
  OrtStatus *status = launch_with_workspace(self, plan, borrowed->queue, data);
  /* Waiting here ties a bad index to its node and its run, before any node reads the output. */
  if (operator_has_index(self->node.onnx)) {
    dop_error error;
    const dop_status outcome = dop_queue_sync(borrowed->queue, &error);
    if (status == NULL) status = host_status(outcome, &error);
  }
  gpu_return_queue(self->owner->gpu, borrowed);
  return status;
}

static OrtStatus *run_node(const kernel *self, runner *run, const frame *data) {
  const node_plan *plan = NULL;
  TRY(read_inputs(&self->node, run->context, data));
  TRY(plan_cache_get(&run->plans, &self->node, data->operands, &plan));
  TRY(make_outputs(&self->node, plan, run->context, data));
  if (plan->swapped) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): only two inputs are swapped. */
    const void *first = data->inputs[0];
    data->inputs[0] = data->inputs[1];
    data->inputs[1] = first;
  }
  return run->cpu_queue != NULL ? launch_with_workspace(self, plan, run->cpu_queue, data)
                                : launch_on_gpu(self, plan, run->context, data);
}

static OrtStatus *compute_in(kernel *self, OrtKernelContext *context, const frame *data) {
  runner *run = runner_take(self);
  if (run == NULL) return out_of_memory();
  run->context = context;
  OrtStatus *status = run_node(self, run, data);
  atomic_flag_clear_explicit(&run->busy, memory_order_release);
  return status;
}

static OrtStatus *compute(OrtKernelImpl *base, OrtKernelContext *context) {
  kernel *self = (kernel *)base;
  const size_t input_count = (size_t)self->node.input_count + self->node.has_sizes_input;
  const size_t output_count = (size_t)self->node.output_count;
  if (input_count <= STACK_OPERANDS && output_count <= STACK_OPERANDS) {
    operand operands[STACK_OPERANDS];
    const void *inputs[STACK_OPERANDS];
    void *outputs[STACK_OPERANDS];
    return compute_in(self, context, &(frame){operands, inputs, outputs});
  }
  const frame data = {malloc(input_count * sizeof(operand)), malloc(input_count * sizeof(void *)),
                      malloc(output_count * sizeof(void *))};
  const bool complete = data.operands != NULL && data.inputs != NULL && data.outputs != NULL;
  OrtStatus *status = complete ? compute_in(self, context, &data) : out_of_memory();
  free(data.operands);
  free((void *)data.inputs);
  free((void *)data.outputs);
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
