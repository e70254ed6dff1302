/* Runs a lane walk, and shares it among threads without changing any order that matters. */
#ifndef DOP_LOOPS_CPU_INDEXED_DIRECT_H
#define DOP_LOOPS_CPU_INDEXED_DIRECT_H

#include "loops/cpu/indexed/pass.h"

bool dop_walk_in_tasks(const dop_lane_walk *walk, dop_queue *queue, const dop_entries *entries);

/* False on a bad index. A FILL has no `values`. */
DOP_INLINE bool dop_walk(const dop_lane_walk *walk, dop_queue *queue, char *table,
                         const char *index, const void *values) {
  if (walk->kind == DOP_WALK_FILL) values = &walk->access.fill;
  const dop_entries entries = {&walk->lookup, &walk->access, table, index, (char *)values};
  dop_queue_note_kernel(queue, walk->kernel);
  if (DOP_UNLIKELY(walk->listed || walk->dims.count >= 2 * walk->grain)) {
    return dop_walk_in_tasks(walk, queue, &entries);
  }
  const dop_visit visit = {walk->dims.dim, walk->dims.rank, walk->element_loop, &entries};
  return dop_visit_whole(&visit, walk->dims.count);
}

#endif
