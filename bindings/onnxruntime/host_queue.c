#include "host_queue.h"

typedef struct host_job {
  void (*task)(void *data, int64_t i);
  void *data;
} host_job;

static void run_task(void *job, size_t i) {
  const host_job *self = job;
  self->task(self->data, (int64_t)i);
}

static void run_on_host_threads(void *user_data, int64_t count, void (*task)(void *, int64_t),
                                void *data) {
  const host_queue *self = user_data;
  host_job job = {task, data};
  /* It fails only before it starts, in a build of the host that leaves this call out. */
  if (succeeded(ort->KernelContext_ParallelFor(self->context, run_task, (size_t)count, 0, &job))) {
    return;
  }
  for (int64_t i = 0; i < count; i++) task(data, i);
}

OrtStatus *host_queue_open(host_queue *self, dop_engine *engine, int32_t threads) {
  const dop_device cpu = {DOP_DEVICE_CPU, 0};
  dop_error error;
  TRY(host_status(dop_queue_create(engine, cpu, NULL, &self->queue, &error), &error));
  const dop_thread_pool pool = {run_on_host_threads, self};
  dop_queue_set_threads(self->queue, &pool, threads);
  return NULL;
}
