/* Surviving fork: in the child, OpenMP's threads and the holders of locks are gone. */
#ifndef DOP_RUNTIME_FORK_H
#define DOP_RUNTIME_FORK_H

#include <stdatomic.h>
#include <stdbool.h>

/* Installs the fork handler, once. False if the system refuses. */
bool dop_watch_forks(void);
bool dop_is_forked_child(void);
/* It changes at each fork, so threads that were noted under another are gone. Never 0. */
unsigned dop_fork_generation(void);

/* A spin lock for short sections. Zero is unlocked. */
typedef struct dop_lock {
  atomic_uint holder_generation;
} dop_lock;

/* Returns false if it took the lock over from a thread that a fork left behind, in which case what
 * the lock guards may be half changed. */
bool dop_lock_acquire(dop_lock *lock);

static inline void dop_lock_release(dop_lock *lock) {
  atomic_store_explicit(&lock->holder_generation, 0, memory_order_release);
}

#endif
