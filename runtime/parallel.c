#include "runtime/parallel.h"

#include <stdatomic.h>

#include "runtime/float_mode.h"
#include "runtime/fork.h"
#include "runtime/openmp.h"

enum { MOST_HANDS = 64, LINE_BYTES = 64 };

/* Tasks are dealt round into hands, after the first one of each worker. */
typedef struct hand {
  _Alignas(LINE_BYTES) _Atomic int64_t next;
} hand;

typedef struct tasks {
  void (*task)(void *data, int64_t i);
  void *data;
  int64_t count;
  const dop_thread_pool *pool;
  int32_t threads;
  int32_t hand_count; /* 0 if each worker has one task */
  hand *hands;
} tasks;

typedef struct ranges {
  void (*body)(void *data, int64_t begin, int64_t end);
  void *data;
  int64_t count;
  int64_t parts;
} ranges;

static const dop_lent_pool *pool_of(const dop_queue *queue) {
  return queue->pool.pool.run ? &queue->pool : dop_runtime_pool(queue->runtime);
}

static int32_t threads_granted(const dop_lent_pool *lent, int32_t wanted) {
  if (lent->pool.run) return lent->generation == dop_fork_generation() ? wanted : 1;
  return dop_is_forked_child() ? 1 : (int32_t)dop_min(wanted, dop_openmp_most_threads());
}

int32_t dop_parallel_threads(const dop_queue *queue) {
  return threads_granted(pool_of(queue),
                         queue->threads > 0 ? queue->threads : dop_runtime_threads(queue->runtime));
}

int32_t dop_threads_in_force(const dop_runtime *runtime) {
  return threads_granted(dop_runtime_pool(runtime), dop_runtime_threads(runtime));
}

/* A pool wakes a thread for each task, but OpenMP its whole team. A thread that has a processor to
 * wait on wakes in a fraction of a grain. One that must take its turn costs a whole one. */
int32_t dop_threads_for(const dop_queue *queue, int64_t grains) {
  enum { THREADS_WOKEN_IN_A_GRAIN = 8 };
  if (grains < 2) return 1;
  const int32_t threads = dop_parallel_threads(queue);
  if (pool_of(queue)->pool.run) return threads;
  const int64_t crowded = dop_max(threads - dop_runtime_processors(queue->runtime), 0);
  return grains >= threads / THREADS_WOKEN_IN_A_GRAIN + crowded ? threads : 1;
}

/* A worker plays its own hand first, whose data it may still have in its cache from the last call,
 * and then helps with the others. */
static void run_worker(void *data, int64_t worker) {
  const tasks work = *(const tasks *)data;
  const uint64_t mode = dop_float_mode_enter();
  work.task(work.data, worker);
  for (int32_t h = 0; h < work.hand_count; h++) {
    _Atomic int64_t *next = &work.hands[(worker + h) % work.hand_count].next;
    while (atomic_load_explicit(next, memory_order_relaxed) < work.count) {
      const int64_t i = atomic_fetch_add_explicit(next, work.hand_count, memory_order_relaxed);
      if (i < work.count) work.task(work.data, i);
    }
  }
  dop_float_mode_leave(mode);
}

static void run_workers(void *data) {
  tasks *work = data;
  const int32_t workers = (int32_t)dop_min(work->count, work->threads);
  work->hand_count = work->count > workers ? (int32_t)dop_min(workers, MOST_HANDS) : 0;
  for (int32_t h = 0; h < work->hand_count; h++) atomic_init(&work->hands[h].next, workers + h);
  if (work->pool->run) {
    work->pool->run(work->pool->user_data, workers, run_worker, work);
  } else {
    dop_openmp_run(work->threads, workers, run_worker, work);
  }
}

void dop_parallel_tasks(const dop_queue *queue, int64_t count, void (*task)(void *data, int64_t i),
                        void *data) {
  const int32_t threads = count > 1 ? dop_parallel_threads(queue) : 1;
  if (threads == 1) {
    for (int64_t i = 0; i < count; i++) task(data, i);
    return;
  }
  hand hands[MOST_HANDS];
  tasks work = {task, data, count, &pool_of(queue)->pool, threads, 0, hands};
  dop_call_in_hosts_float_mode(run_workers, &work);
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
  const int64_t grains = count / dop_max(grain, 1);
  const int64_t threads = dop_threads_for(queue, grains);
  if (threads == 1) {
    body(data, 0, count);
    return;
  }
  const int64_t parts = grains >= threads * GRAINS_WORTH_BALANCING ? threads * RANGES_PER_THREAD
                                                                   : dop_min(grains, threads);
  ranges work = {body, data, count, parts};
  dop_parallel_tasks(queue, parts, run_range, &work);
}

void dop_launch_parallel_for(const dop_launch *launch, int64_t count, int64_t grain,
                             void (*body)(void *data, int64_t begin, int64_t end), void *data) {
  dop_parallel_for(launch->queue, count, grain, body, data);
}
