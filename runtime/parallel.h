/* Spreads CPU work over OpenMP's threads, or over the host's pool. */
#ifndef DOP_RUNTIME_PARALLEL_H
#define DOP_RUNTIME_PARALLEL_H

#include "runtime/queue.h"

DOP_BEGIN_C

/* How many threads work would get if it began here and now. That is 1 where the threads were lost
 * to a fork, and for OpenMP's inside one of the host's own regions. */
int32_t dop_parallel_threads(const dop_queue *queue);
/* The same for a queue with no settings of its own. */
int32_t dop_threads_in_force(const dop_runtime *runtime);

/* Those threads, or 1 if work of this many grains is not worth waking them. A grain takes a few
 * microseconds. */
int32_t dop_threads_for(const dop_queue *queue, int64_t grains);

/* Calls task(data, i) for each i in [0, count), on up to dop_parallel_threads threads, which take
 * tasks as they come free. Tasks may run one after another, so none may wait for another. */
void dop_parallel_tasks(const dop_queue *queue, int64_t count, void (*task)(void *data, int64_t i),
                        void *data);

/* Where part `part` of `parts` nearly equal ones begins. */
static inline int64_t dop_part_begin(int64_t count, int64_t parts, int64_t part) {
  return count / parts * part + dop_min(part, count % parts);
}

/* As dop_launch_parallel_for. */
void dop_parallel_for(const dop_queue *queue, int64_t count, int64_t grain,
                      void (*body)(void *data, int64_t begin, int64_t end), void *data);

DOP_END_C

#endif
