/* Preloaded, this gives declops one "GPU" whose ops run on the CPU. As on a real one, the host
 * faults if it touches the memory, an op refuses host memory, and a bad index waits for a sync. */
#define _GNU_SOURCE
#include <declops/op.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
/* No address with this bit is mapped, on x86-64 or on AArch64. */
#define DEVICE_BIT ((uintptr_t)1 << 54)
#define LARGEST_BLOCK ((size_t)1 << 32)

static const dop_device cpu = {DOP_DEVICE_CPU, 0};

typedef struct mock_queue {
  dop_queue *real;
  bool on_gpu;
  dop_error pending;
} mock_queue;

static bool on_gpu(const void *address) { return ((uintptr_t)address & DEVICE_BIT) != 0; }
static void *backing(const void *address) { return (void *)((uintptr_t)address & ~DEVICE_BIT); }

int32_t dop_device_count(dop_device_type type) {
  return type == DOP_DEVICE_CPU || type == DOP_DEVICE_CUDA;
}

dop_status dop_device_allocate(dop_engine *engine, dop_device device, size_t bytes, void **memory,
                               dop_error *error) {
  if (bytes > LARGEST_BLOCK) return dop_error_set(error, DOP_ERROR_MEMORY, "the mock is full");
  const dop_status status = REAL(dop_device_allocate)(engine, cpu, bytes, memory, error);
  if (status == DOP_OK && device.type == DOP_DEVICE_CUDA) {
    memset(*memory, 0xA5, bytes);
    *memory = (void *)((uintptr_t)*memory | DEVICE_BIT);
  }
  return status;
}

void dop_device_free(dop_engine *engine, dop_device device, void *memory) {
  (void)device;
  REAL(dop_device_free)(engine, cpu, backing(memory));
}

dop_status dop_queue_create(dop_engine *engine, dop_device device, void *stream, dop_queue **queue,
                            dop_error *error) {
  mock_queue *self = calloc(1, sizeof *self);
  if (self == NULL) abort();
  self->on_gpu = device.type == DOP_DEVICE_CUDA;
  *queue = (dop_queue *)self;
  return REAL(dop_queue_create)(engine, cpu, stream, &self->real, error);
}

void dop_queue_destroy(dop_queue *queue) {
  if (queue != NULL) REAL(dop_queue_destroy)(((mock_queue *)queue)->real);
  free(queue);
}

void dop_queue_set_threads(dop_queue *queue, const dop_thread_pool *pool, int32_t threads) {
  REAL(dop_queue_set_threads)(((mock_queue *)queue)->real, pool, threads);
}

dop_status dop_queue_sync(dop_queue *queue, dop_error *error) {
  mock_queue *self = (mock_queue *)queue;
  const dop_status status = self->pending.status;
  if (status != DOP_OK && error != NULL) *error = self->pending;
  self->pending.status = DOP_OK;
  return status;
}

dop_status dop_queue_copy(dop_queue *queue, void *to, const void *from, size_t bytes,
                          dop_error *error) {
  return REAL(dop_queue_copy)(((mock_queue *)queue)->real, backing(to), backing(from), bytes,
                              error);
}

void dop_context_set_input(dop_context *context, int32_t position, const dop_tensor *tensor) {
  dop_tensor moved = *tensor;
  moved.device = cpu;
  REAL(dop_context_set_input)(context, position, &moved);
}

static void *reachable(const mock_queue *self, const void *address) {
  if (address != NULL && on_gpu(address) != self->on_gpu) abort();
  return backing(address);
}

dop_status dop_plan_run(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                        int32_t input_count, void *const *outputs, int32_t output_count,
                        void *workspace, size_t workspace_bytes, dop_error *error) {
  mock_queue *self = (mock_queue *)queue;
  void **data = calloc((size_t)input_count + (size_t)output_count, sizeof *data);
  if (data == NULL) abort();
  for (int32_t i = 0; i < input_count; i++) data[i] = reachable(self, inputs[i]);
  for (int32_t i = 0; i < output_count; i++) data[input_count + i] = reachable(self, outputs[i]);
  const dop_status status = REAL(dop_plan_run)(plan, self->real, (const void *const *)data,
                                               input_count, data + input_count, output_count,
                                               reachable(self, workspace), workspace_bytes, error);
  free(data);
  if (status != DOP_ERROR_INDEX || !self->on_gpu) return status;
  if (self->pending.status == DOP_OK) self->pending = *error;
  return DOP_OK;
}
