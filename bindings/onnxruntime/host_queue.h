/* A CPU queue whose threads are those of the host's pool. It serves one run at a time. */
#ifndef DECLOPS_ONNXRUNTIME_HOST_QUEUE_H
#define DECLOPS_ONNXRUNTIME_HOST_QUEUE_H

#include "host.h"

typedef struct host_queue {
  dop_queue *queue;
  OrtKernelContext *context; /* of the run, which lends the pool */
} host_queue;

/* `self` must stay where it is until its queue is destroyed. 0 threads means an unknown number. */
OrtStatus *host_queue_open(host_queue *self, dop_engine *engine, int32_t threads);

#endif
