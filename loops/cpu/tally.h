/* Float reductions of single elements that need a wider total or a count. Each tile of lanes gets
 * a cell for every slot, so no sort is needed. Only cells that entries name are ever touched. */
#ifndef DOP_LOOPS_CPU_TALLY_H
#define DOP_LOOPS_CPU_TALLY_H

#include "loops/cpu/lanes.h"

typedef struct dop_tally {
  int64_t slots;
  int64_t most_workers;
  size_t worker_bytes;
  size_t scratch_bytes;
  dop_lane_walk walk;
} dop_tally;

/* False if the cells would be out of proportion to the index, or the slots have no one stride. */
bool dop_tally_prepare(dop_tally *tally, const dop_indexing *indexing,
                       const dop_reduction *reduction);

/* The indices must have been checked. */
void dop_tally_run(const dop_tally *tally, dop_queue *queue, char *scratch,
                   const dop_entries *entries);

#endif
