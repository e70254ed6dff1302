/* Reductions whose result does not depend on order, into a small table. Each thread reduces
 * a stretch of the entries into a table of its own, and those are then reduced into the real one.
 * That scales however few the lanes and however hot the keys. */
#ifndef DOP_LOOPS_CPU_INDEXED_UNORDERED_H
#define DOP_LOOPS_CPU_INDEXED_UNORDERED_H

#include "loops/cpu/indexed/pass.h"

typedef struct dop_unordered {
  const dop_pass *pass;
  int64_t table_bytes;
  int64_t most_workers; /* below 2 if they do not pay */
  size_t worker_bytes;
} dop_unordered;

/* For a FOLD, whose fill is the identity, into a table that is `table_bytes` contiguous bytes. */
void dop_unordered_prepare(dop_unordered *unordered, const dop_pass *pass, int64_t table_bytes,
                           int64_t indices);

/* False if the table holds a NaN, which would lose its payload even if no entry named it. */
bool dop_unordered_suit(const dop_unordered *unordered, const char *table);

/* False on a bad index, before the table is written. */
bool dop_run_unordered(const dop_unordered *unordered, dop_queue *queue, char *scratch,
                       const dop_entries *entries);

#endif
