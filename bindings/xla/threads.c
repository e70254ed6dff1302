/* The handler itself runs on the pool, whose other threads may all be busy, or be handlers that
 * wait in their turn. So the caller takes tasks too, and waits only for those that another thread
 * has begun. A helper that starts late finds none left, and only lets go of the job. */
#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Tasks of one job end at about the same time, and a sleep would cost more than such a wait. */
enum { SPINS_BEFORE_SLEEP = 20000 };

typedef void task_function(void *data, int64_t i);

typedef struct job {
  task_function *task;
  void *data;
  int64_t count;
  _Atomic int64_t next;
  _Atomic int64_t unfinished;
  _Atomic int64_t holders;
  pthread_mutex_t lock;
  pthread_cond_t finished;
} job;

static bool succeeded(const XLA_FFI_Api *api, XLA_FFI_Error *error) {
  if (error == NULL) return true;
  api->XLA_FFI_Error_Destroy(&(XLA_FFI_Error_Destroy_Args){
      .struct_size = XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, .error = error});
  return false;
}

static void take_tasks(job *self) {
  for (int64_t i = self->next++; i < self->count; i = self->next++) {
    self->task(self->data, i);
    if (--self->unfinished > 0) continue;
    pthread_mutex_lock(&self->lock);
    pthread_cond_signal(&self->finished);
    pthread_mutex_unlock(&self->lock);
  }
}

static void await_tasks(job *self) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
    if (self->unfinished == 0) return;
  }
  pthread_mutex_lock(&self->lock);
  while (self->unfinished > 0) pthread_cond_wait(&self->finished, &self->lock);
  pthread_mutex_unlock(&self->lock);
}

static void let_go(job *self) {
  if (--self->holders > 0) return;
  pthread_cond_destroy(&self->finished);
  pthread_mutex_destroy(&self->lock);
  free(self);
}

static void help(void *data) {
  take_tasks(data);
  let_go(data);
}

static void run_on_pool(void *user_data, int64_t count, task_function *task, void *data) {
  const XLA_FFI_CallFrame *frame = user_data;
  job *self = count > 1 ? malloc(sizeof *self) : NULL;
  if (self == NULL) {
    for (int64_t i = 0; i < count; i++) task(data, i);
    return;
  }
  *self = (job){.task = task, .data = data, .count = count, .unfinished = count, .holders = 1};
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->finished, NULL);
  XLA_FFI_ThreadPool_Schedule_Args request = {
      .struct_size = XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE,
      .ctx = frame->ctx,
      .task = help,
      .data = self};
  for (int64_t helper = 1; helper < count; helper++) {
    self->holders++;
    if (!succeeded(frame->api, frame->api->XLA_FFI_ThreadPool_Schedule(&request))) self->holders--;
  }
  take_tasks(self);
  await_tasks(self);
  let_go(self);
}

void lend_threads(XLA_FFI_CallFrame *frame, dop_queue *queue, int32_t most) {
  int64_t threads = 1;
  XLA_FFI_ThreadPool_NumThreads_Args request = {
      .struct_size = XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE,
      .ctx = frame->ctx,
      .num_threads = &threads};
  if (!succeeded(frame->api, frame->api->XLA_FFI_ThreadPool_NumThreads(&request)) || threads < 1) {
    threads = 1;
  }
  const dop_thread_pool pool = {run_on_pool, frame};
  dop_queue_set_threads(queue, &pool, threads < most ? (int32_t)threads : most);
}
