/* A queue: the device, stream and threads that a run uses, with its scratch memory. */
#ifndef DOP_RUNTIME_QUEUE_H
#define DOP_RUNTIME_QUEUE_H

#include "runtime/base.h"
#include "runtime/runtime.h"

DOP_BEGIN_C

typedef struct dop_scratch {
  void *memory;
  size_t bytes;
} dop_scratch;

struct dop_queue {
  dop_runtime *runtime;
  dop_device device;
  void *stream;

  dop_thread_pool pool; /* zeroed: the engine's */
  int32_t threads;      /* 0: the engine's */
  dop_isa isa;          /* the best that this CPU has; tests lower it */
  dop_twice twice;      /* what suits this CPU; tests vary it */
  uint64_t kernels_run; /* a bit for each kernel of this device that has run; tests clear it */

  dop_scratch workspace;    /* on the device, for one-shot calls */
  bool workspace_lent;      /* to a kernel that is running, and might start another op */
  dop_scratch host_scratch; /* for the overlap test of many operands */

  void *record;       /* CUDA: the dop_index_record */
  uint64_t run_count; /* CUDA: numbers the runs, so that the record can tell them apart */
};

dop_status dop_queue_new(dop_runtime *runtime, dop_device device, void *stream, dop_queue **queue,
                         dop_error *error);
dop_status dop_queue_grow_host_scratch(dop_queue *queue, size_t bytes, dop_error *error);
/* For a CUDA queue, its device is current and its stream is not being captured. */
dop_status dop_queue_grow_workspace(dop_queue *queue, size_t bytes, dop_error *error);

static inline void dop_queue_note_kernel(dop_queue *queue, int kernel) {
  queue->kernels_run |= (uint64_t)1 << kernel;
}

DOP_END_C

#endif
