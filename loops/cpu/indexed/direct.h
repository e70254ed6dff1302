/* Runs a pass, and shares it among threads without changing any order that matters. */
#ifndef DOP_LOOPS_CPU_INDEXED_DIRECT_H
#define DOP_LOOPS_CPU_INDEXED_DIRECT_H

#include "loops/cpu/indexed/pass.h"

/* With a `backup`, it saves all of the table there, each part before it is written. */
bool dop_run_direct_in_tasks(const dop_pass *pass, dop_queue *queue, const dop_entries *entries,
                             const dop_backup *backup);

/* False on a bad index. A FILL has no `values`. */
DOP_INLINE bool dop_run_direct(const dop_pass *pass, dop_queue *queue, char *table,
                               const char *index, const void *values, const dop_backup *backup) {
  if (pass->kind == DOP_PASS_FILL) values = &pass->access.fill;
  const dop_entries entries = {&pass->lookup, &pass->access, table, index, (char *)values};
  dop_queue_note_path(queue, pass->path);
  if (DOP_UNLIKELY(backup || pass->listed || pass->dims.count >= 2 * pass->grain)) {
    return dop_run_direct_in_tasks(pass, queue, &entries, backup);
  }
  const dop_visit visit = {pass->dims.dim, pass->dims.rank, pass->element_loop, &entries};
  return dop_visit_whole(&visit, pass->dims.count);
}

#endif
