/* A pass over a stand-in for the table, a tile of lanes at a time. It is either
 * - a packed copy, since a strip of a wide table falls into few cache sets and many pages; or
 * - a tally: a cell for each element, for reductions that need a wider total or a count. */
#ifndef DOP_LOOPS_CPU_INDEXED_STAGED_H
#define DOP_LOOPS_CPU_INDEXED_STAGED_H

#include "loops/cpu/indexed/pass.h"

typedef struct dop_staging {
  const dop_pass *pass; /* NULL if the pass is not staged */
  int64_t cell_bytes;
  int64_t tile; /* in place of the pass's */
  /* Only the cells that the index names are opened and closed. Their slots are listed as they are
   * opened, since an index that changed in between would close a cell of stale bytes. */
  bool sparse;
  int64_t most_workers;
  size_t list_at; /* in a worker's bytes */
  size_t worker_bytes;
  size_t scratch_bytes;
} dop_staging;

/* Stages a TALLY if its cells are in proportion to the index, and any other pass if that pays. */
void dop_staging_prepare(dop_staging *staging, const dop_pass *pass, const dop_indexing *indexing);

/* False on a bad index, by when other tiles may have been written. */
bool dop_run_staged(const dop_staging *staging, dop_queue *queue, char *scratch, char *table,
                    const char *index, const void *values);

#endif
