/* Writes that deal their entries into ranges of the table, so that each thread has its own. They
 * meet any bad index before they write, and return false for it. */
#ifndef DOP_LOOPS_CPU_INDEXED_BUCKETS_H
#define DOP_LOOPS_CPU_INDEXED_BUCKETS_H

#include "loops/cpu/indexed/sorted.h"

/* For rows of at most 8 bytes, which travel with their keys. Only deals the entries into buckets,
 * and takes each with `loop`, which is for an i64 index. `first_loop`, if any, goes before it, and
 * has the access's fill as its value. */
bool dop_run_buckets(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                     const dop_entries *entries, dop_block_loop *first_loop, dop_block_loop *loop);

/* The same for a FOLD of contiguous rows, which stay where they are until their bucket's turn. */
bool dop_run_row_buckets(const dop_sorted *sorted, int64_t chunks, dop_queue *queue, char *scratch,
                         const dop_entries *entries);

#endif
