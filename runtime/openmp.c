#include "runtime/openmp.h"

#include <unistd.h>

#include "runtime/runtime.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

int32_t dop_openmp_processors(void) { return omp_get_num_procs(); }
int32_t dop_openmp_default_threads(void) { return omp_get_max_threads(); }

int32_t dop_openmp_most_threads(void) {
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_thread_limit() : 1;
}

static void *wait_at(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* How many of `wanted` more threads the system lets live at once. */
static __attribute__((noinline)) int32_t room_for_threads(int32_t wanted) {
  pthread_t threads[DOP_MOST_THREADS];
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  int32_t started = 0;
  pthread_mutex_lock(&gate);
  while (started < wanted && pthread_create(&threads[started], NULL, wait_at, &gate) == 0)
    started++;
  pthread_mutex_unlock(&gate);
  for (int32_t i = 0; i < started; i++) pthread_join(threads[i], NULL);
  return started;
}

/* OpenMP ends the process if it cannot start a thread, so a team grows only after a trial. Short of
 * room, it leaves half of what there is to the host. */
static int32_t affordable_team(int32_t wanted) {
  static _Thread_local int32_t largest = 1;
  static _Thread_local int32_t most_tried = 1;
  if (wanted > most_tried) {
    const int32_t room = room_for_threads(wanted - largest);
    largest += largest + room == wanted ? room : room / 2;
    most_tried = wanted;
  }
  return (int32_t)dop_min(wanted, largest);
}

/* The team has all the threads, however few the workers: libgomp ends those that a smaller one
 * leaves out. */
void dop_openmp_run(int32_t threads, int32_t workers, void (*work)(void *data, int64_t worker),
                    void *data) {
#pragma omp parallel for schedule(static, 1) num_threads(affordable_team(threads))
  for (int32_t worker = 0; worker < workers; worker++) work(data, worker);
}

#else

int32_t dop_openmp_processors(void) { return (int32_t)dop_max(1, sysconf(_SC_NPROCESSORS_ONLN)); }
int32_t dop_openmp_default_threads(void) { return dop_openmp_processors(); }
int32_t dop_openmp_most_threads(void) { return 1; }

void dop_openmp_run(int32_t threads, int32_t workers, void (*work)(void *data, int64_t worker),
                    void *data) {
  (void)threads;
  for (int32_t worker = 0; worker < workers; worker++) work(data, worker);
}

#endif
