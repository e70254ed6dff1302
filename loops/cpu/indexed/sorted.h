/* Writes that group their entries first, so that each thread has its own destinations. They meet
 * any bad index before they write, and return false for it. */
#ifndef DOP_LOOPS_CPU_INDEXED_SORTED_H
#define DOP_LOOPS_CPU_INDEXED_SORTED_H

#include "loops/cpu/index/group.h"
#include "loops/cpu/reduce/segments.h"

typedef struct dop_sorted {
  dop_grouping grouping;
  dop_segment_row row;
} dop_sorted;

void dop_sorted_prepare(dop_sorted *sorted, const dop_indexing *indexing);

/* Sorts the entries, and gives each destination its own to reduce. */
bool dop_run_sorted(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                    const dop_entries *entries, const dop_reduction *reduction);

#endif
