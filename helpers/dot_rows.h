/* dot_rows. Inputs: a, its index, b, its index. Output: a row of sums for each entry. */
#ifndef DOP_HELPERS_DOT_ROWS_H
#define DOP_HELPERS_DOT_ROWS_H

#include "helpers/helper.h"
#include "loops/indexing.h"

/* The strides of the axes between the first and the last. */
enum { DOP_DOT_A, DOP_DOT_B, DOP_DOT_OUT };

/* Side s is input 2 * s, and its index is the next. Strides are in bytes. */
typedef struct dop_dot_side {
  int64_t rows;
  int64_t row_stride;
  int64_t term_stride;
  int64_t index_stride;
  int32_t index_width;
} dop_dot_side;

/* Of two bad indices at one position, the error names that of a. */
typedef struct dop_dot_rows_args {
  dop_dtype dtype;
  dop_index_mode mode;
  dop_dot_side side[2];
  int64_t entries;
  int64_t terms; /* in each sum */
  int64_t out_stride;
  dop_dims heads; /* merged, and sorted by the OUT stride */
} dop_dot_rows_args;

DOP_DECLARE_HELPER(dot_rows)

#endif
