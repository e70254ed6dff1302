/* One GPU, shared by all sessions. All work goes on its default stream, so memory that is given
 * back may be reused at once. Nothing touches the device before a session needs it. */
#ifndef DECLOPS_ONNXRUNTIME_GPU_H
#define DECLOPS_ONNXRUNTIME_GPU_H

#include <pthread.h>

#include "host.h"

#define NVIDIA_VENDOR_ID 0x10DE

/* Queues are slow to make on a GPU, so they are kept and lent. */
typedef struct gpu_queue {
  dop_queue *queue;
  struct gpu_queue *next;
} gpu_queue;

typedef struct gpu {
  dop_engine *engine;
  dop_device device;
  OrtHardwareDevice *hardware;
  OrtMemoryInfo *memory;
  pthread_mutex_t lock;
  gpu_queue *idle_queues;
} gpu;

typedef struct gpu_list {
  gpu *gpus;
  int32_t count;
} gpu_list;

/* Close the list also when opening it fails. */
OrtStatus *gpu_list_open(gpu_list *list, dop_engine *engine);
void gpu_list_close(gpu_list *list);
/* NULL for memory that is on none of them. */
gpu *gpu_list_find(const gpu_list *list, const OrtMemoryDevice *memory);

/* Return a queue only when it holds no bad index that is still to be collected. */
OrtStatus *gpu_borrow_queue(gpu *self, gpu_queue **borrowed);
void gpu_return_queue(gpu *self, gpu_queue *borrowed);

OrtStatus *gpu_wait(gpu *self);
/* Copies between any two of the host and this GPU, and waits. */
OrtStatus *gpu_copy(gpu *self, void *to, const void *from, size_t bytes);

/* Fails if another provider runs the node's neighbours on a stream that ours is not ordered with.
 */
OrtStatus *gpu_require_default_stream(const OrtKernelContext *context);

#endif
