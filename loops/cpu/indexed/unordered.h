/* Reductions whose result does not depend on order, into a small table. Each thread reduces
 * a stretch of the entries into a table of its own, and those are then reduced into the real one.
 * That scales however few the lanes and however hot the keys. */
#ifndef DOP_LOOPS_CPU_INDEXED_UNORDERED_H
#define DOP_LOOPS_CPU_INDEXED_UNORDERED_H

#include "loops/cpu/indexed/pass.h"

/* What each worker takes of the scratch. */
static inline size_t dop_own_table_bytes(int64_t table_bytes) {
  return dop_round_up(table_bytes, DOP_WORKSPACE_ALIGNMENT);
}

/* A table that holds a NaN cannot take this route: it would lose its payload in the merge. */
bool dop_has_nan(const char *table, int64_t bytes, dop_dtype type);

/* For a FOLD, whose fill is the identity, into a table that is `table_bytes` contiguous bytes.
 * False on a bad index, before the table is written. */
bool dop_run_unordered(const dop_pass *pass, int64_t table_bytes, int64_t workers, dop_queue *queue,
                       char *scratch, const dop_entries *entries);

#endif
