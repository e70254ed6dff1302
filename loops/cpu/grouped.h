/* Writes that group their entries first, so that each thread has its own destinations. They meet
 * any bad index before they write, and return false for it. */
#ifndef DOP_LOOPS_CPU_GROUPED_H
#define DOP_LOOPS_CPU_GROUPED_H

#include "loops/cpu/group.h"
#include "loops/cpu/reduce.h"

typedef struct dop_grouped {
  dop_grouping grouping;
  dop_bag_row row;
} dop_grouped;

void dop_grouped_prepare(dop_grouped *grouped, const dop_indexing *indexing);

/* Sorts the entries, and gives each destination its own to reduce. */
bool dop_reduce_groups(const dop_grouped *grouped, dop_queue *queue, char *scratch,
                       const dop_entries *entries, const dop_reduction *reduction);

/* For rows of at most 8 bytes, which travel with their keys. Only deals the entries into buckets,
 * and takes each with `loop`, which is for an i64 index. `first_loop`, if any, goes before it, and
 * has the access's fill as its value. */
bool dop_write_buckets(const dop_grouped *grouped, dop_queue *queue, char *scratch,
                       const dop_entries *entries, dop_block_loop *first_loop,
                       dop_block_loop *loop);

#endif
