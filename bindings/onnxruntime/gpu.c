#include "gpu.h"

#include <stdlib.h>

OrtStatus *gpu_list_open(gpu_list *list, dop_engine *engine) {
  *list = (gpu_list){0};
  const int32_t count = dop_device_count(DOP_DEVICE_CUDA);
  if (count == 0) return NULL;
  list->gpus = calloc((size_t)count, sizeof *list->gpus);
  if (list->gpus == NULL) return out_of_memory();
  for (int32_t id = 0; id < count; id++) {
    gpu *self = &list->gpus[id];
    if (pthread_mutex_init(&self->lock, NULL) != 0) return out_of_memory();
    list->count++;
    self->engine = engine;
    self->device = (dop_device){DOP_DEVICE_CUDA, id};
    /* The host's own list of hardware has no CUDA ordinals, and in a container may have no GPU. */
    TRY(ort_ep->CreateHardwareDevice(OrtHardwareDeviceType_GPU, NVIDIA_VENDOR_ID, (uint32_t)id,
                                     "NVIDIA", NULL, &self->hardware));
    /* Under this name and vendor, the host takes it for the memory of its "cuda" OrtValues. */
    TRY(ort->CreateMemoryInfo_V2("Cuda", OrtMemoryInfoDeviceType_GPU, NVIDIA_VENDOR_ID, id,
                                 OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator,
                                 &self->memory));
  }
  return NULL;
}

void gpu_list_close(gpu_list *list) {
  for (int32_t id = 0; id < list->count; id++) {
    gpu *self = &list->gpus[id];
    while (self->idle_queues != NULL) {
      gpu_queue *idle = self->idle_queues;
      self->idle_queues = idle->next;
      dop_queue_destroy(idle->queue);
      free(idle);
    }
    if (self->memory != NULL) ort->ReleaseMemoryInfo(self->memory);
    if (self->hardware != NULL) ort_ep->ReleaseHardwareDevice(self->hardware);
    pthread_mutex_destroy(&self->lock);
  }
  free(list->gpus);
}

gpu *gpu_list_find(const gpu_list *list, const OrtMemoryDevice *memory) {
  const uint32_t id = ort_ep->MemoryDevice_GetDeviceId(memory);
  const bool is_ours = ort_ep->MemoryDevice_GetDeviceType(memory) == OrtMemoryInfoDeviceType_GPU &&
                       ort_ep->MemoryDevice_GetMemoryType(memory) == OrtDeviceMemoryType_DEFAULT &&
                       ort_ep->MemoryDevice_GetVendorId(memory) == NVIDIA_VENDOR_ID &&
                       id < (uint32_t)list->count;
  return is_ours ? &list->gpus[id] : NULL;
}

OrtStatus *gpu_borrow_queue(gpu *self, gpu_queue **borrowed) {
  pthread_mutex_lock(&self->lock);
  *borrowed = self->idle_queues;
  if (*borrowed != NULL) self->idle_queues = (*borrowed)->next;
  pthread_mutex_unlock(&self->lock);
  if (*borrowed != NULL) return NULL;

  gpu_queue *made = malloc(sizeof *made);
  if (made == NULL) return out_of_memory();
  dop_error error;
  const dop_status status =
      dop_queue_create(self->engine, self->device, NULL, &made->queue, &error);
  if (status != DOP_OK) {
    free(made);
    return host_status(status, &error);
  }
  *borrowed = made;
  return NULL;
}

void gpu_return_queue(gpu *self, gpu_queue *borrowed) {
  pthread_mutex_lock(&self->lock);
  borrowed->next = self->idle_queues;
  self->idle_queues = borrowed;
  pthread_mutex_unlock(&self->lock);
}

OrtStatus *gpu_copy(gpu *self, void *to, const void *from, size_t bytes) {
  gpu_queue *borrowed = NULL;
  TRY(gpu_borrow_queue(self, &borrowed));
  dop_error error;
  dop_status status = bytes > 0 ? dop_queue_copy(borrowed->queue, to, from, bytes, &error) : DOP_OK;
  if (status == DOP_OK) status = dop_queue_sync(borrowed->queue, &error);
  gpu_return_queue(self, borrowed);
  return host_status(status, &error);
}

OrtStatus *gpu_wait(gpu *self) { return gpu_copy(self, NULL, NULL, 0); }

OrtStatus *gpu_require_default_stream(const OrtKernelContext *context) {
  void *stream = NULL;
  TRY(ort->KernelContext_GetGPUComputeStream(context, &stream));
  if (stream == NULL) return NULL;
  return ort->CreateStatus(ORT_NOT_IMPLEMENTED,
                           "declops works on the default stream, so it cannot share a session "
                           "with a provider that brings its own stream to the same GPU");
}
