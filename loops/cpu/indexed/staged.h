/* A pass over a stand-in for the table, a tile of lanes at a time. It is either
 * - a packed copy, since a strip of a wide table falls into few cache sets and many pages; or
 * - a tally: a cell for each element, for reductions that need a wider total or a count. */
#ifndef DOP_LOOPS_CPU_INDEXED_STAGED_H
#define DOP_LOOPS_CPU_INDEXED_STAGED_H

#include "loops/cpu/indexed/pass.h"

DOP_INLINE int64_t dop_cell_bytes_of(const dop_pass *pass) {
  return pass->kind == DOP_PASS_TALLY ? dop_cell_bytes(pass->access.reduction.mean)
                                      : pass->access.run_bytes;
}

/* Whether a lane has more slots than steps. */
DOP_INLINE bool dop_is_sparse_tally(const dop_pass *pass) {
  return pass->kind == DOP_PASS_TALLY && pass->lookup.extent > pass->steps;
}

/* One worker's stand-in. */
typedef struct dop_staging {
  const dop_pass *pass;
  int64_t cell_bytes;
  int64_t tile; /* in place of the pass's */
  /* Only the cells that the index names are opened and closed. Their slots are listed as they are
   * opened, since an index that changed in between would close a cell of stale bytes. */
  bool sparse;
  size_t list_at;
  size_t worker_bytes; /* SIZE_MAX if they are beyond counting */
} dop_staging;

/* For a pass that is not listed. */
dop_staging dop_staging_of(const dop_pass *pass, int64_t tile, bool sparse);

/* Of `operands` it takes the three addresses. False on a bad index, by when other tiles may have
 * been written. */
bool dop_run_staged(const dop_staging *staging, int64_t threads, dop_queue *queue, char *scratch,
                    const dop_entries *operands);

#endif
