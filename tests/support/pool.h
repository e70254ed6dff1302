#ifndef TESTS_SUPPORT_POOL_H
#define TESTS_SUPPORT_POOL_H

#include <declops/declops.h>

/* A host's pool of three pthreads, which takes tasks from the last to the first. */
extern const dop_thread_pool pthread_pool;

#endif
