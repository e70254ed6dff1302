/* The CPU's queues. A call borrows one, and the idle ones keep a bounded amount of scratch. */
#include "core.h"

#define MAX_IDLE_BYTES ((size_t)256 * 1000 * 1000)
enum { MAX_IDLE_QUEUES = 64 };

/* The last is the one that was used most recently. */
static dop_queue *idle[MAX_IDLE_QUEUES];
static int idle_count;
static size_t idle_bytes;

static dop_status borrow(dop_queue **queue, dop_error *error) {
  if (!idle_count) {
    return dop_queue_create(engine, (dop_device){DOP_DEVICE_CPU, 0}, NULL, queue, error);
  }
  *queue = idle[--idle_count];
  idle_bytes -= dop_queue_scratch_bytes(*queue);
  return DOP_OK;
}

static void give_back(dop_queue *queue) {
  const size_t bytes = dop_queue_scratch_bytes(queue);
  if (idle_count == MAX_IDLE_QUEUES || bytes > MAX_IDLE_BYTES) {
    dop_queue_destroy(queue);
    return;
  }
  idle_bytes += bytes;
  for (int oldest = 0; idle_bytes > MAX_IDLE_BYTES; oldest++) {
    idle_bytes -= dop_queue_scratch_bytes(idle[oldest]);
    dop_queue_trim(idle[oldest]);
  }
  idle[idle_count++] = queue;
}

dop_status run_on_cpu(dop_context *context, bool release_gil, dop_error *error) {
  dop_queue *queue = NULL;
  if (borrow(&queue, error) != DOP_OK) return error->status;
  PyThreadState *thread = release_gil ? PyEval_SaveThread() : NULL;
  const dop_status status = dop_context_run(context, queue, error);
  if (thread) PyEval_RestoreThread(thread);
  give_back(queue);
  return status;
}

void trim_cpu_queues(void) {
  while (idle_count) dop_queue_destroy(idle[--idle_count]);
  idle_bytes = 0;
}
