#include "support/pool.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/rig.h"

typedef struct batch {
  _Atomic int64_t left;
  void (*task)(void *task_data, int64_t i);
  void *task_data;
} batch;

static void *work(void *data) {
  batch *b = data;
  /* Relaxed, so that the counter lends the tasks no order that would hide a race. */
  for (int64_t left; (left = atomic_fetch_sub_explicit(&b->left, 1, memory_order_relaxed)) > 0;) {
    b->task(b->task_data, left - 1);
  }
  return NULL;
}

static void run_batch(void *user_data, int64_t count, void (*task)(void *task_data, int64_t i),
                      void *task_data) {
  enum { THREADS = 3 };
  (void)user_data;
  batch b = {count, task, task_data};
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    require(pthread_create(&threads[i], NULL, work, &b) ? DOP_ERROR_MEMORY : DOP_OK, NULL);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

const dop_thread_pool pthread_pool = {run_batch, NULL};
