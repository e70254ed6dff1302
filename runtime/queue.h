/* A queue: the device, stream and threads that a run uses, with its scratch memory. */
#ifndef DOP_RUNTIME_QUEUE_H
#define DOP_RUNTIME_QUEUE_H

#include "runtime/base.h"
#include "runtime/cuda.h"
#include "runtime/runtime.h"

DOP_BEGIN_C

typedef struct dop_scratch {
  void *memory;
  size_t bytes;
} dop_scratch;

/* What a queue on a GPU has besides. */
typedef struct dop_gpu_queue {
  void *record;       /* the dop_index_record, in host memory that the device can reach */
  uint64_t run_count; /* numbers the runs, so that the record can tell them apart */
  enum { DOP_AWAITS_NOTHING, DOP_AWAITS_MARK, DOP_AWAITS_STREAM } awaits; /* dop_queue_check */
  void *mark;                                                             /* a cudaEvent_t */
  dop_capture sealed_capture; /* the last that was given a seal */
  /* The last op that could meet a bad index and has no halt behind it: that ran, and that went into
   * the sealed capture. */
  const dop_schema *unhalted_run;
  const dop_schema *unhalted_capture;
  bool overlaps_kernels;
  bool has_pools;
  dop_capture scratch_capture; /* with no pools: the last that was given scratch, and how much */
  dop_scratch graph_scratch;
} dop_gpu_queue;

struct dop_queue {
  dop_runtime *runtime;
  dop_device device;
  void *stream;

  dop_lent_pool pool; /* zeroed: the engine's */
  int32_t threads;    /* 0: the engine's */
  dop_isa isa;        /* the best that this CPU has; tests lower it */
  int32_t tuning;     /* 0; tests set another of loops/cpu/paths.h */
  uint64_t paths_run; /* a bit for each path of this device that has run; tests clear it */

  dop_scratch workspace;    /* on the device, for one-shot calls */
  bool workspace_lent;      /* to a kernel that is running, and might start another op */
  bool offers_workspace;    /* to the CPU kernel that is starting, to grow as its route needs */
  dop_scratch host_scratch; /* for the overlap test of many operands */

  /* Of the last run, for tracing. A kernel that needs less than its plan's workspace says so. */
  const char *route;
  size_t workspace_used;

  dop_gpu_queue gpu;
};

dop_status dop_queue_new(dop_runtime *runtime, dop_device device, void *stream, dop_queue **queue,
                         dop_error *error);
dop_status dop_queue_grow_host_scratch(dop_queue *queue, size_t bytes, dop_error *error);
/* For a CUDA queue, its device is current and its stream is not being captured. */
dop_status dop_queue_grow_workspace(dop_queue *queue, size_t bytes, dop_error *error);

static inline bool dop_queue_is_cuda(const dop_queue *queue) {
  return queue->device.type == DOP_DEVICE_CUDA;
}

/* In queue_cuda.c. */
dop_status dop_queue_open_gpu(dop_queue *queue, dop_error *error);
void dop_queue_close_gpu(dop_queue *queue);
/* For the next three, the queue's device is current. This precedes a run that may meet a bad index.
 */
dop_status dop_queue_expect_report(dop_queue *queue, const dop_schema *op, dop_capture capture,
                                   dop_error *error);
/* A workspace that the graph under capture owns. */
dop_status dop_queue_take_graph_scratch(dop_queue *queue, dop_capture capture, size_t bytes,
                                        void **memory, dop_error *error);
void dop_queue_return_graph_scratch(dop_queue *queue, void *memory);

/* `route` is a string literal. */
static inline void dop_queue_note_route(dop_queue *queue, const char *route) {
  queue->route = route;
}

static inline void dop_queue_note_path(dop_queue *queue, int path) {
  queue->paths_run |= (uint64_t)1 << path;
}

DOP_END_C

#endif
