/* All that the library asks of OpenMP. In a build without it, a team is the calling thread. */
#ifndef DOP_RUNTIME_OPENMP_H
#define DOP_RUNTIME_OPENMP_H

#include <stdint.h>

/* Those that the process may run on. */
int32_t dop_openmp_processors(void);
/* The size of team that the host has set for this thread, or else its default. */
int32_t dop_openmp_default_threads(void);
/* The most that a team would have if it began here: 1 inside one of the host's own regions. */
int32_t dop_openmp_most_threads(void);

/* Calls work(data, worker) for each worker, in a team of `threads`, or of fewer if the system has
 * no room for that many. */
void dop_openmp_run(int32_t threads, int32_t workers, void (*work)(void *data, int64_t worker),
                    void *data);

#endif
