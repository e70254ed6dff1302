#include "runtime/queue.h"

#include "runtime/cuda.h"
#include "runtime/device.h"
#include "runtime/fork.h"

static const dop_device host = {DOP_DEVICE_CPU, 0};

dop_status dop_queue_new(dop_runtime *runtime, dop_device device, void *stream, dop_queue **queue,
                         dop_error *error) {
  device = dop_device_normalised(device);
  DOP_TRY(dop_device_check(device, error));
  if (device.type == DOP_DEVICE_CPU && stream) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "a CPU queue takes no stream");
  }
  dop_queue *made = dop_allocate(runtime, sizeof *made, error);
  if (!made) return DOP_ERROR_MEMORY;
  *made = (dop_queue){
      .runtime = runtime, .device = device, .stream = stream, .isa = dop_runtime_isa(runtime)};
  dop_runtime_retain(runtime);
  const dop_status status = dop_queue_is_cuda(made) ? dop_queue_open_gpu(made, error) : DOP_OK;
  if (status == DOP_OK) {
    *queue = made;
  } else {
    dop_queue_destroy(made);
  }
  return status;
}

static void drop_scratch(dop_queue *queue, dop_device device, dop_scratch *scratch) {
  dop_free_on(queue->runtime, device, scratch->memory);
  *scratch = (dop_scratch){0};
}

void dop_queue_trim(dop_queue *queue) {
  if (!queue || queue->workspace_lent) return;
  if (dop_queue_is_cuda(queue) && queue->workspace.memory) dop_cuda_wait(queue->device.id);
  if (dop_queue_is_cuda(queue)) dop_cuda_free_orphans();
  drop_scratch(queue, queue->device, &queue->workspace);
  drop_scratch(queue, host, &queue->host_scratch);
}

static bool has_pooled_scratch(const dop_queue *queue) {
  return queue->gpu.has_pools && !dop_runtime_has_allocator(queue->runtime);
}

void dop_queue_release_scratch(dop_queue *queue) {
  if (!queue || queue->workspace_lent || dop_queue_is_capturing(queue)) return;
  bool switched = false;
  if (has_pooled_scratch(queue) && dop_cuda_enter(queue->device.id, &switched, NULL) == DOP_OK) {
    dop_cuda_free_on_stream(queue->stream, queue->workspace.memory);
    dop_cuda_leave(switched);
    queue->workspace = (dop_scratch){0};
  }
  dop_queue_trim(queue);
}

size_t dop_queue_scratch_bytes(const dop_queue *queue) {
  return queue ? queue->workspace.bytes + queue->host_scratch.bytes : 0;
}

void dop_queue_destroy(dop_queue *queue) {
  if (!queue) return;
  dop_runtime *runtime = queue->runtime;
  dop_queue_trim(queue);
  if (dop_queue_is_cuda(queue)) dop_queue_close_gpu(queue);
  dop_free(runtime, queue);
  dop_runtime_release(runtime);
}

static dop_status replace_scratch(dop_queue *queue, dop_device device, dop_scratch *scratch,
                                  size_t bytes, dop_error *error) {
  void *memory = NULL;
  if (device.type == DOP_DEVICE_CUDA && has_pooled_scratch(queue)) {
    dop_cuda_free_on_stream(queue->stream, scratch->memory);
    *scratch = (dop_scratch){0};
    DOP_TRY(dop_cuda_allocate_on_stream(queue->stream, bytes, &memory, error));
  } else {
    drop_scratch(queue, device, scratch);
    DOP_TRY(dop_allocate_on(queue->runtime, device, bytes, &memory, error));
  }
  *scratch = (dop_scratch){memory, bytes};
  return DOP_OK;
}

static dop_status grow_scratch(dop_queue *queue, dop_device device, dop_scratch *scratch,
                               size_t bytes, dop_error *error) {
  if (bytes <= scratch->bytes) return DOP_OK;
  /* Sizes that creep upwards should not reallocate at every call, while there is room. */
  const size_t roomy = scratch->bytes + scratch->bytes / 4;
  if (bytes < roomy && replace_scratch(queue, device, scratch, roomy, NULL) == DOP_OK)
    return DOP_OK;
  return replace_scratch(queue, device, scratch, bytes, error);
}

dop_status dop_queue_grow_host_scratch(dop_queue *queue, size_t bytes, dop_error *error) {
  return grow_scratch(queue, host, &queue->host_scratch, bytes, error);
}

dop_status dop_queue_grow_workspace(dop_queue *queue, size_t bytes, dop_error *error) {
  return grow_scratch(queue, queue->device, &queue->workspace, bytes, error);
}

dop_status dop_queue_copy(dop_queue *queue, void *to, const void *from, size_t bytes,
                          dop_error *error) {
  DOP_REQUIRE(queue, error);
  if (bytes == 0) return DOP_OK;
  DOP_REQUIRE(to, error);
  DOP_REQUIRE(from, error);
  if (!dop_queue_is_cuda(queue)) {
    memmove(to, from, bytes);
    return DOP_OK;
  }
  bool switched = false;
  DOP_TRY(dop_cuda_enter(queue->device.id, &switched, error));
  const dop_status status = dop_cuda_transfer(queue->stream, to, from, bytes, error);
  dop_cuda_leave(switched);
  return status;
}

void dop_queue_set_threads(dop_queue *queue, const dop_thread_pool *pool, int32_t threads) {
  if (!queue) return;
  queue->pool = (dop_lent_pool){pool ? *pool : (dop_thread_pool){0}, dop_fork_generation()};
  queue->threads = dop_clamp_threads(threads);
}
