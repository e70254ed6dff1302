/* What the host code needs of CUDA: cuda*.cu, or cuda_absent.c in a build without it. */
#ifndef DOP_RUNTIME_CUDA_H
#define DOP_RUNTIME_CUDA_H

#include "runtime/base.h"

DOP_BEGIN_C

/* ---- Devices: cuda.cu ---- */

/* The number of GPUs. When it is 0, *why says why. */
int32_t dop_cuda_device_count(const char **why);

typedef struct dop_gpu_limits {
  int32_t multiprocessors;
  int32_t shared_bytes; /* the most that one block may have */
  bool has_pools;       /* for stream-ordered allocation */
  int32_t first_route;  /* for tests: unless 0, a dop_cuda_route_kind to take wherever it can */
} dop_gpu_limits;

/* Of a device that exists. */
dop_gpu_limits dop_cuda_limits(int32_t device);
size_t dop_cuda_memory_bytes(int32_t device);
/* For tests: treats every GPU as having no more than this, for plans and queues made later. */
void dop_cuda_cap_limits(dop_gpu_limits most);

/* Whether our kernels, as they were compiled for this device, can wait for the one before them. */
bool dop_cuda_overlaps_kernels(int32_t device);

/* Makes a device current, and then goes back, without opening another on the way. */
dop_status dop_cuda_enter(int32_t device, bool *switched, dop_error *error);
void dop_cuda_leave(bool switched);

/* Waits for the whole device, which would end a capture on it. */
void dop_cuda_wait(int32_t device);

/* Numbers a stream capture. */
typedef uint64_t dop_capture;
#define DOP_NO_CAPTURE 0

/* These act on the current device. */
dop_status dop_cuda_capture_of(void *stream, dop_capture *capture, dop_error *error);
dop_status dop_cuda_sync_stream(void *stream, dop_error *error);
dop_status dop_cuda_sync_device(dop_error *error);
dop_status dop_cuda_record_event(void *event, void *stream, dop_error *error);
dop_status dop_cuda_sync_event(void *event, dop_error *error);

/* ---- Memory: cuda_memory.cu ---- */

/* These work from any current device, and while a stream is being captured. */
dop_status dop_cuda_allocate(int32_t device, size_t bytes, void **memory, dop_error *error);
/* Copies from the host, and waits for that alone. */
dop_status dop_cuda_initialise(int32_t device, void *to, const void *from, size_t bytes,
                               dop_error *error);
/* Memory that lasts as long as the graph that `stream` is capturing, and its instances. */
dop_status dop_cuda_allocate_for_graph(int32_t device, void *stream, size_t bytes, void **memory,
                                       dop_error *error);
/* Waits for the memory's users, unless it was allocated on a stream. */
void dop_cuda_free(int32_t device, void *memory);
/* Frees the memory of graphs that are gone. */
void dop_cuda_free_orphans(void);

/* These act on the current device. */
dop_status dop_cuda_allocate_on_stream(void *stream, size_t bytes, void **memory, dop_error *error);
void dop_cuda_free_on_stream(void *stream, void *memory);
dop_status dop_cuda_transfer(void *stream, void *to, const void *from, size_t bytes,
                             dop_error *error);

/* ---- A queue's record of its first bad index: cuda_record.cu ---- */

/* With an event on which to wait for it. What was made is to be freed, even after a failure. */
dop_status dop_cuda_make_record(int32_t device, void **record, void **event, dop_error *error);
void dop_cuda_free_record(int32_t device, void *record, void *event);
/* One read of host memory. */
bool dop_cuda_has_report(const void *record);
/* Returns and clears the error, once the runs that report there have ended. */
dop_status dop_cuda_take_report(void *record, dop_error *error);
/* Every replay of a graph reports under the same run numbers. Queued at its start, this closes a
 * record that holds an error, so that the replay cannot replace an earlier one's. */
dop_status dop_cuda_seal(void *stream, void *record, dop_error *error);

/* In cuda_halt.cu. The message names the op only if it is `last_op`. */
dop_status dop_cuda_halt_on_report(void *stream, void *record, const dop_schema *last_op,
                                   dop_error *error);

/* ---- Profilers: cuda_ranges.cu ---- */

void dop_cuda_begin_range(const char *op);
void dop_cuda_end_range(void);

DOP_END_C

#endif
