#include "kernel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "plans.h"
#include "provider.h"

/* The stack is warm and needs no lock. Beyond these limits a run allocates. */
#define STACK_OPERANDS 32
#define STACK_WORKSPACE_BYTES 16384

/* What a run uses that is not on the session's home thread. Runs that overlap take one each. */
typedef struct runner {
  atomic_flag busy;
  _Atomic(struct runner *) next;
  host_queue cpu; /* zeroed on a GPU */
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
  provider *owner;
  node_spec node;
  plan_cache home_plans;
  _Atomic(runner *) runners; /* a list that only grows, at its end */
  OrtAllocator *allocator;
  void *zero; /* on the device, for WIRED_ZERO_INDEX */
} kernel;

/* ---- Runners ------------------------------------------------------------------------------- */

static void runner_destroy(runner *run) {
  plan_cache_clear(&run->plans);
  dop_queue_destroy(run->cpu.queue);
  free(run);
}

/* NULL if there is no memory. It starts busy. */
static runner *runner_create(const kernel *self) {
  const provider *owner = self->owner;
  runner *run = calloc(1, sizeof *run);
  if (run == NULL) return NULL;
  atomic_flag_test_and_set(&run->busy);
  if (owner->gpu != NULL || succeeded(host_queue_open(&run->cpu, owner->engine, owner->threads))) {
    return run;
  }
  free(run);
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

HOT OrtStatus *read_inputs(const node_spec *node, OrtKernelContext *context, const frame *data) {
  for (int32_t i = 0; i < node->input_count; i++) {
    const OrtValue *value = NULL;
    operand *x = &data->operands[i];
    TRY(ort->KernelContext_GetInput(context, (size_t)i, &value));
    TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &x->type, &x->shape, &x->rank));
    TRY(ort->GetTensorData(value, &data->inputs[i]));
  }
  return RARELY(node->has_sizes_input) ? read_sizes(context, &data->operands[1]) : NULL;
}

HOT OrtStatus *make_outputs(const node_spec *node, const node_plan *plan, OrtKernelContext *context,
                            const frame *data) {
  for (int32_t i = 0; i < node->output_count; i++) {
    OrtValue *value = NULL;
    const int64_t *shape = plan->output_shapes + (size_t)i * plan->output_rank;
    TRY(ort->KernelContext_GetOutput(context, (size_t)i, shape, plan->output_rank, &value));
    TRY(output_data(value, &data->outputs[i]));
  }
  return NULL;
}

HOT OrtStatus *launch(const node_spec *node, const node_plan *plan, dop_queue *queue,
                      const frame *data, void *workspace) {
  dop_error error;
  const dop_status status =
      dop_plan_run(plan->plan, queue, data->inputs, node->input_count, data->outputs,
                   node->output_count, workspace, plan->workspace_bytes, &error);
  return RARELY(status != DOP_OK) ? host_status(status, &error) : NULL;
}

/* Most routes only buy speed with their memory. */
static OrtStatus *launch_short_of_memory(const node_spec *node, dop_queue *queue,
                                         const frame *data) {
  node_plan *frugal = NULL;
  if (!succeeded(node_plan_create(node, data->operands, 0, &frugal))) return out_of_memory();
  OrtStatus *status = launch(node, frugal, queue, data, NULL);
  node_plan_destroy(frugal);
  return status;
}

static __attribute__((noinline)) OrtStatus *launch_with_workspace(const kernel *self,
                                                                  const node_plan *plan,
                                                                  dop_queue *queue,
                                                                  const frame *data) {
  if (self->node.device.type == DOP_DEVICE_CPU && plan->workspace_bytes <= STACK_WORKSPACE_BYTES) {
    _Alignas(DOP_WORKSPACE_ALIGNMENT) char workspace[STACK_WORKSPACE_BYTES];
    return launch(&self->node, plan, queue, data, workspace);
  }
  if (plan->workspace_bytes == 0) return launch(&self->node, plan, queue, data, NULL);
  void *block = NULL;
  const size_t bytes = plan->workspace_bytes + DOP_WORKSPACE_ALIGNMENT;
  if (!succeeded(ort->AllocatorAlloc(self->allocator, bytes, &block)) || block == NULL) {
    return launch_short_of_memory(&self->node, queue, data);
  }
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

HOT OrtStatus *run_node(const kernel *self, OrtKernelContext *context, plan_cache *plans,
                        host_queue *cpu, const frame *data) {
  const node_spec *node = &self->node;
  const node_plan *plan = plans->plans[0];
  __builtin_prefetch(plan);
  TRY(read_inputs(node, context, data));
  if (RARELY(plan == NULL || !plan_matches(plan, data->operands, operand_count(node)))) {
    const node_plan *chosen = NULL;
    TRY(plan_cache_choose(plans, node, data->operands, &chosen));
    plan = chosen;
  }
  TRY(make_outputs(node, plan, context, data));
  if (RARELY(plan->inputs != WIRED_IN_ORDER)) {
    /* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): such a node has two inputs. */
    const void *first = data->inputs[0];
    if (plan->inputs == WIRED_SWAPPED) data->inputs[0] = data->inputs[1];
    data->inputs[1] = plan->inputs == WIRED_SWAPPED ? first : self->zero;
    /* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
  }
  const frame copy = *data; /* so that the caller's can stay in registers */
  if (RARELY(cpu->queue == NULL)) return launch_on_gpu(self, plan, context, &copy);
  cpu->context = context;
  if (RARELY(plan->workspace_bytes > 0))
    return launch_with_workspace(self, plan, cpu->queue, &copy);
  return launch(node, plan, cpu->queue, data, NULL);
}

static OrtStatus *compute_with_runner(kernel *self, OrtKernelContext *context, frame data) {
  runner *run = runner_take(self);
  if (run == NULL) return out_of_memory();
  OrtStatus *status = run_node(self, context, &run->plans, &run->cpu, &data);
  atomic_flag_clear_explicit(&run->busy, memory_order_release);
  return status;
}

/* A thread that ends leaves its place to the next one that gets its ID. */
HOT bool is_home_thread(provider *owner) {
  const uintptr_t thread = (uintptr_t)pthread_self();
  uintptr_t home = atomic_load_explicit(&owner->home_thread, memory_order_relaxed);
  if (!RARELY(home != thread)) return true;
  return home == 0 && owner->gpu == NULL &&
         atomic_compare_exchange_strong(&owner->home_thread, &home, thread);
}

static OrtStatus *compute_few(OrtKernelImpl *base, OrtKernelContext *context) {
  kernel *self = (kernel *)base;
  operand operands[STACK_OPERANDS];
  const void *inputs[STACK_OPERANDS];
  void *outputs[STACK_OPERANDS];
  const frame data = {operands, inputs, outputs};
  if (RARELY(!is_home_thread(self->owner))) return compute_with_runner(self, context, data);
  return run_node(self, context, &self->home_plans, &self->owner->home_queue, &data);
}

static OrtStatus *compute_many(OrtKernelImpl *base, OrtKernelContext *context) {
  kernel *self = (kernel *)base;
  const size_t input_count = (size_t)operand_count(&self->node);
  const frame data = {calloc(input_count, sizeof(operand)), malloc(input_count * sizeof(void *)),
                      malloc((size_t)self->node.output_count * sizeof(void *))};
  const bool complete = data.operands != NULL && data.inputs != NULL && data.outputs != NULL;
  OrtStatus *status = complete ? compute_with_runner(self, context, data) : out_of_memory();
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
  plan_cache_clear(&self->home_plans);
  if (self->zero != NULL) self->allocator->Free(self->allocator, self->zero);
  if (self->allocator != NULL) ort->ReleaseAllocator(self->allocator);
  free(self->node.list);
  free(self);
}

static OrtStatus *make_zero(kernel *self) {
  const int64_t zero = 0;
  TRY(ort->AllocatorAlloc(self->allocator, sizeof zero, &self->zero));
  if (self->zero == NULL) return out_of_memory();
  if (self->owner->gpu != NULL) return gpu_copy(self->owner->gpu, self->zero, &zero, sizeof zero);
  *(int64_t *)self->zero = zero;
  return NULL;
}

OrtStatus *kernel_create(void *onnx, const OrtKernelInfo *info, OrtKernelImpl **created) {
  provider *owner = NULL;
  TRY(provider_of(info, &owner));
  kernel *self = calloc(1, sizeof *self);
  if (self == NULL) return out_of_memory();
  self->base = (OrtKernelImpl){.ort_version_supported = ORT_API_VERSION, .Release = release};
  self->owner = owner;
  self->node.onnx = onnx;
  self->node.engine = owner->engine;
  self->node.device = owner->gpu != NULL ? owner->gpu->device : (dop_device){DOP_DEVICE_CPU, 0};
  OrtStatus *status = node_spec_read(&self->node, info);
  if (status == NULL) {
    status = ort->KernelInfoGetAllocator(info, OrtMemTypeDefault, &self->allocator);
  }
  if (status == NULL && operator_has_tuples(onnx)) status = make_zero(self);
  if (status != NULL) {
    release(&self->base);
    return status;
  }
  const bool few =
      operand_count(&self->node) <= STACK_OPERANDS && self->node.output_count <= STACK_OPERANDS;
  self->base.Compute = few ? compute_few : compute_many;
  *created = &self->base;
  return NULL;
}
