/* Writes that group their entries first, so that each thread has its own destinations. They meet
 * any bad index before they write, and return false for it. */
#ifndef DOP_LOOPS_CPU_INDEXED_SORTED_H
#define DOP_LOOPS_CPU_INDEXED_SORTED_H

#include "loops/cpu/index/group.h"
#include "loops/cpu/reduce/segments.h"

typedef struct dop_grouped {
  dop_grouping grouping;
  dop_bag_row row;
} dop_grouped;

void dop_grouped_prepare(dop_grouped *grouped, const dop_indexing *indexing);

/* Sorts the entries, and gives each destination its own to reduce. */
bool dop_reduce_groups(const dop_grouped *grouped, dop_queue *queue, char *scratch,
                       const dop_entries *entries, const dop_reduction *reduction);

#endif
