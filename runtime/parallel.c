#include "runtime/parallel.h"

#include <stdatomic.h>

#include "runtime/float_mode.h"
#include "runtime/fork.h"

typedef struct tasks {
  void (*task)(void *data, int64_t i);
  void *data;
  int64_t count;
  _Atomic int64_t next;
} tasks;

typedef struct ranges {
  void (*body)(void *data, int64_t begin, int64_t end);
  void *data;
  int64_t count;
  int64_t parts;
} ranges;

int32_t dop_parallel_threads(const dop_queue *queue) {
  if (queue->threads > 0 && !dop_is_forked_child()) return queue->threads;
  return dop_runtime_threads(queue->runtime);
}

/* A worker begins with the task of its own number, which it finds in its cache from the last call.
 */
static void run_worker(void *data, int64_t worker) {
  tasks *work = data;
  const uint64_t mode = dop_float_mode_enter();
  for (int64_t i = worker; i < work->count;
       i = atomic_fetch_add_explicit(&work->next, 1, memory_order_relaxed)) {
    work->task(work->data, i);
  }
  dop_float_mode_leave(mode);
}

/* The team always has all the threads: libgomp ends those that a smaller one leaves out. */
static void run_with_openmp(tasks *work, int workers, int team) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(team)
#else
  (void)team;
#endif
  for (int worker = 0; worker < workers; worker++) run_worker(work, worker);
}

void dop_parallel_tasks(const dop_queue *queue, int64_t count, void (*task)(void *data, int64_t i),
                        void *data) {
  const int32_t threads = count > 1 ? dop_parallel_threads(queue) : 1;
  if (threads == 1) {
    for (int64_t i = 0; i < count; i++) task(data, i);
    return;
  }
  const int64_t workers = dop_min(count, threads);
  tasks work = {task, data, count, workers};
  const dop_thread_pool *pool = queue->pool.run ? &queue->pool : dop_runtime_pool(queue->runtime);
  if (pool->run) {
    pool->run(pool->user_data, workers, run_worker, &work);
  } else {
    run_with_openmp(&work, (int)workers, threads);
  }
}

static void run_range(void *data, int64_t i) {
  const ranges *work = data;
  work->body(work->data, dop_part_begin(work->count, work->parts, i),
             dop_part_begin(work->count, work->parts, i + 1));
}

void dop_parallel_for(const dop_queue *queue, int64_t count, int64_t grain,
                      void (*body)(void *data, int64_t begin, int64_t end), void *data) {
  /* Long work is cut finer than the threads, so that one slow thread does not hold up the rest. */
  enum { GRAINS_WORTH_BALANCING = 32, RANGES_PER_THREAD = 4 };
  if (count <= 0) return;
  const int64_t threads = count / 2 >= grain ? dop_parallel_threads(queue) : 1;
  if (threads == 1) {
    body(data, 0, count);
    return;
  }
  const int64_t grains = count / dop_max(grain, 1);
  const int64_t parts = grains >= threads * GRAINS_WORTH_BALANCING ? threads * RANGES_PER_THREAD
                                                                   : dop_min(grains, threads);
  ranges work = {body, data, count, parts};
  dop_parallel_tasks(queue, parts, run_range, &work);
}

void dop_launch_parallel_for(const dop_launch *launch, int64_t count, int64_t grain,
                             void (*body)(void *data, int64_t begin, int64_t end), void *data) {
  dop_parallel_for(launch->queue, count, grain, body, data);
}
