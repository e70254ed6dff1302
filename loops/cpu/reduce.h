/* The ordered reduce over whole rows, for bags of terms that are listed already. */
#ifndef DOP_LOOPS_CPU_REDUCE_H
#define DOP_LOOPS_CPU_REDUCE_H

#include "loops/cpu/isa.h"

/* A row as contiguous runs, and which of their strides is whose. */
typedef struct dop_bag_row {
  int out, rows, weights;
  int32_t width;
  int64_t run_bytes;
  int64_t bytes;
  dop_dims runs;
} dop_bag_row;

/* Without weights, `weights` names a stride that is always 0. */
void dop_bag_row_prepare(dop_bag_row *row, const dop_dims *dims, int32_t width, int out, int rows,
                         int weights);

/* Sets how many terms go in a batch, and how far ahead they are prefetched. */
void dop_pace_terms(dop_terms *terms, const dop_bag_row *row);

/* The most parts that a row is worth cutting into, for threads to share one long bag. */
static inline int64_t dop_most_row_parts(const dop_bag_row *row) {
  return dop_max(row->bytes / DOP_CPU_ROW_PART_BYTES, 1);
}

bool dop_fold_row_part(const dop_bag_row *row, dop_bag_loop *loop, const dop_terms *terms,
                       const dop_bag *bag, int64_t part, int64_t parts);

/* Takes `loop` over one part of a row. The bag's pointers are those of the whole row. */
DOP_INLINE bool dop_fold_row(const dop_bag_row *row, dop_bag_loop *loop, const dop_terms *terms,
                             dop_bag *bag, int64_t part, int64_t parts) {
  if (parts > 1 || row->runs.rank > 0 || row->run_bytes > DOP_CPU_BAG_BYTES)
    return dop_fold_row_part(row, loop, terms, bag, part, parts);
  bag->bytes = row->run_bytes;
  return loop(terms, bag);
}

#endif
