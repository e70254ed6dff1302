#include "runtime/fork.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 0 until forks are watched, then 1 + the number of forks that led to this process. */
static atomic_uint generation;

static void count_fork(void) { atomic_fetch_add(&generation, 1); }

/* A parent may have used OpenMP and forked before it ever made an engine. Linux remembers, in the
 * seventh field after the process's name. */
static bool forked_unwatched(void) {
  enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
  char line[512] = "";
  const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const char *field = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
  close(file);
  for (int i = 0; field && i < FLAGS_FIELD; i++) field = strchr(field + 1, ' ');
  return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

bool dop_watch_forks(void) {
  if (atomic_load(&generation) != 0) return true;
  /* Racing threads may each install a handler, which only makes the count climb faster. */
  if (pthread_atfork(NULL, NULL, count_fork) != 0) return false;
  unsigned unwatched = 0;
  atomic_compare_exchange_strong(&generation, &unwatched, forked_unwatched() ? 2 : 1);
  return true;
}

unsigned dop_fork_generation(void) {
  /* A second copy of the library in the process may be handed the first one's engine. */
  const unsigned watched = atomic_load_explicit(&generation, memory_order_relaxed);
  return watched ? watched : 1;
}

bool dop_is_forked_child(void) { return dop_fork_generation() > 1; }

bool dop_lock_acquire(dop_lock *lock) {
  enum { SPINS_BEFORE_YIELD = 200 };
  const unsigned mine = dop_fork_generation();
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
