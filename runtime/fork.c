#include "runtime/fork.h"

#include <pthread.h>
#include <sched.h>

/* The library's only mutable global: 0 until forks are watched, then 1 + the number of forks that
 * led to this process. */
static atomic_uint generation;

static void count_fork(void) { atomic_fetch_add(&generation, 1); }

bool dop_watch_forks(void) {
  if (atomic_load(&generation) != 0) return true;
  /* Racing threads may each install a handler, which only makes the count climb faster. */
  if (pthread_atfork(NULL, NULL, count_fork) != 0) return false;
  unsigned unwatched = 0;
  atomic_compare_exchange_strong(&generation, &unwatched, 1);
  return true;
}

bool dop_is_forked_child(void) {
  return atomic_load_explicit(&generation, memory_order_relaxed) > 1;
}

bool dop_lock_acquire(dop_lock *lock) {
  enum { SPINS_BEFORE_YIELD = 200 };
  const unsigned mine = atomic_load_explicit(&generation, memory_order_relaxed);
  for (unsigned spins = 0;; spins++) {
    unsigned holder = atomic_load_explicit(&lock->holder_generation, memory_order_relaxed);
    if (holder != mine &&
        atomic_compare_exchange_weak_explicit(&lock->holder_generation, &holder, mine,
                                              memory_order_acquire, memory_order_relaxed)) {
      return holder == 0;
    }
    if (spins >= SPINS_BEFORE_YIELD) sched_yield();
  }
}
