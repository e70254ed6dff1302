/* The CUDA side of a queue: waiting for its bad indices, and what a capture needs of it. */
#include "runtime/error.h"
#include "runtime/queue.h"

dop_status dop_queue_open_gpu(dop_queue *queue, dop_error *error) {
  queue->gpu.has_pools = dop_cuda_limits(queue->device.id).has_pools;
  queue->gpu.overlaps_kernels = dop_cuda_overlaps_kernels(queue->device.id);
  return dop_cuda_make_record(queue->device.id, &queue->gpu.record, &queue->gpu.mark, error);
}

void dop_queue_close_gpu(dop_queue *queue) {
  dop_cuda_wait(queue->device.id);
  dop_cuda_free_record(queue->device.id, queue->gpu.record, queue->gpu.mark);
}

dop_status dop_queue_expect_report(dop_queue *queue, const dop_schema *op, dop_capture capture,
                                   dop_error *error) {
  dop_gpu_queue *gpu = &queue->gpu;
  if (capture == DOP_NO_CAPTURE) {
    gpu->awaits = DOP_AWAITS_STREAM;
    gpu->unhalted_run = op;
    return DOP_OK;
  }
  if (capture != gpu->sealed_capture) {
    DOP_TRY(dop_cuda_seal(queue->stream, gpu->record, error));
    gpu->sealed_capture = capture;
  }
  gpu->unhalted_capture = op;
  return DOP_OK;
}

dop_status dop_queue_take_graph_scratch(dop_queue *queue, dop_capture capture, size_t bytes,
                                        void **memory, dop_error *error) {
  dop_gpu_queue *gpu = &queue->gpu;
  if (gpu->has_pools) return dop_cuda_allocate_on_stream(queue->stream, bytes, memory, error);
  /* The runs of one capture follow each other on the stream, so they can share a block. */
  if (capture != gpu->scratch_capture || bytes > gpu->graph_scratch.bytes) {
    DOP_TRY(dop_cuda_allocate_for_graph(queue->device.id, queue->stream, bytes, memory, error));
    gpu->scratch_capture = capture;
    gpu->graph_scratch = (dop_scratch){*memory, bytes};
  }
  *memory = gpu->graph_scratch.memory;
  return DOP_OK;
}

void dop_queue_return_graph_scratch(dop_queue *queue, void *memory) {
  if (queue->gpu.has_pools) dop_cuda_free_on_stream(queue->stream, memory);
}

static dop_status on_its_device(dop_queue *queue, dop_status (*work)(dop_queue *, dop_error *),
                                dop_error *error) {
  DOP_REQUIRE(queue, error);
  if (!dop_queue_is_cuda(queue)) return DOP_OK;
  bool switched = false;
  DOP_TRY(dop_cuda_enter(queue->device.id, &switched, error));
  const dop_status status = work(queue, error);
  dop_cuda_leave(switched);
  return status;
}

static dop_status refuse_capture(dop_queue *queue, dop_error *error) {
  dop_capture capture = DOP_NO_CAPTURE;
  DOP_TRY(dop_cuda_capture_of(queue->stream, &capture, error));
  if (capture == DOP_NO_CAPTURE) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_DEVICE, "cannot wait for a stream that is being captured");
}

int32_t dop_queue_is_capturing(dop_queue *queue) {
  return queue && queue->stream && on_its_device(queue, refuse_capture, NULL) != DOP_OK;
}

static dop_status sync_stream(dop_queue *queue, dop_error *error) {
  DOP_TRY(refuse_capture(queue, error));
  DOP_TRY(dop_cuda_sync_stream(queue->stream, error));
  queue->gpu.awaits = DOP_AWAITS_NOTHING;
  return dop_cuda_take_report(queue->gpu.record, error);
}

dop_status dop_queue_sync(dop_queue *queue, dop_error *error) {
  return on_its_device(queue, sync_stream, error);
}

static dop_status sync_device(dop_queue *queue, dop_error *error) {
  DOP_TRY(dop_cuda_sync_device(error));
  queue->gpu.awaits = DOP_AWAITS_NOTHING;
  return dop_cuda_take_report(queue->gpu.record, error);
}

dop_status dop_queue_sync_device(dop_queue *queue, dop_error *error) {
  return on_its_device(queue, sync_device, error);
}

static dop_status check(dop_queue *queue, dop_error *error) {
  dop_gpu_queue *gpu = &queue->gpu;
  if (gpu->awaits == DOP_AWAITS_MARK) {
    DOP_TRY(dop_cuda_sync_event(gpu->mark, error));
  } else {
    dop_capture capture = DOP_NO_CAPTURE;
    DOP_TRY(dop_cuda_capture_of(queue->stream, &capture, error));
    if (capture != DOP_NO_CAPTURE) return DOP_OK;
    DOP_TRY(dop_cuda_sync_stream(queue->stream, error));
  }
  gpu->awaits = DOP_AWAITS_NOTHING;
  return dop_cuda_take_report(gpu->record, error);
}

dop_status dop_queue_check(dop_queue *queue, dop_error *error) {
  DOP_REQUIRE(queue, error);
  if (!dop_queue_is_cuda(queue)) return DOP_OK;
  const dop_gpu_queue *gpu = &queue->gpu;
  if (gpu->awaits == DOP_AWAITS_NOTHING && !dop_cuda_has_report(gpu->record)) return DOP_OK;
  return on_its_device(queue, check, error);
}

static dop_status mark(dop_queue *queue, dop_error *error) {
  dop_capture capture = DOP_NO_CAPTURE;
  DOP_TRY(dop_cuda_capture_of(queue->stream, &capture, error));
  if (capture != DOP_NO_CAPTURE) return DOP_OK;
  DOP_TRY(dop_cuda_record_event(queue->gpu.mark, queue->stream, error));
  queue->gpu.awaits = DOP_AWAITS_MARK;
  return DOP_OK;
}

dop_status dop_queue_mark(dop_queue *queue, dop_error *error) {
  DOP_REQUIRE(queue, error);
  return queue->gpu.awaits == DOP_AWAITS_STREAM ? on_its_device(queue, mark, error) : DOP_OK;
}

static dop_status halt_on_bad_index(dop_queue *queue, dop_error *error) {
  dop_gpu_queue *gpu = &queue->gpu;
  dop_capture capture = DOP_NO_CAPTURE;
  DOP_TRY(dop_cuda_capture_of(queue->stream, &capture, error));
  if (capture != gpu->sealed_capture) gpu->unhalted_capture = NULL;
  const dop_schema **op = capture == DOP_NO_CAPTURE ? &gpu->unhalted_run : &gpu->unhalted_capture;
  if (!*op) return DOP_OK;
  DOP_TRY(dop_cuda_halt_on_report(queue->stream, gpu->record, *op, error));
  *op = NULL;
  return DOP_OK;
}

dop_status dop_queue_halt_on_bad_index(dop_queue *queue, dop_error *error) {
  DOP_REQUIRE(queue, error);
  if (!queue->gpu.unhalted_run && !queue->gpu.unhalted_capture) return DOP_OK;
  return on_its_device(queue, halt_on_bad_index, error);
}
