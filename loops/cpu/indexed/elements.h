/* The loops that take single elements by index, in order. No instruction set has a faster way to
 * do that than the plain one, so they are compiled once. */
#ifndef DOP_LOOPS_CPU_INDEXED_ELEMENTS_H
#define DOP_LOOPS_CPU_INDEXED_ELEMENTS_H

#include "loops/cpu/common/isa.h"

/* A tally's cell for one element is its total, then the number of terms in an integer as wide. */
DOP_INLINE int32_t dop_cell_bytes(bool mean) { return mean ? 16 : 8; }

/* They go by size class or fold number, and then by whether the index is i64. Their data is a
 * dop_entries. */
typedef struct dop_element_loop_table {
  dop_block_loop *read[DOP_ELEMENT_SIZES][2];
  dop_block_loop *write[DOP_ELEMENT_SIZES][2];
  dop_block_loop *fold[DOP_FOLD_COUNT][2];  /* for DOP_DIRECT_FOLDS */
  dop_block_loop *tally[DOP_FOLD_COUNT][2]; /* for DOP_TALLIED_FOLDS; the table is of cells */
  dop_block_loop *mean[DOP_FOLD_COUNT][2];  /* the same, for DOP_FLOAT_SUMS */
} dop_element_loop_table;

extern const dop_element_loop_table dop_element_loops;

#endif
