/* pool_rows. Inputs: x, the index, the offsets and, optionally, weights. Output: a row a bag. */
#ifndef DOP_HELPERS_POOL_ROWS_H
#define DOP_HELPERS_POOL_ROWS_H

#include "helpers/helper.h"
#include "loops/indexing.h"
#include "loops/reduction.h"

#define DOP_OFFSETS_INPUT 2
#define DOP_WEIGHTS_INPUT 3

/* The strides of a pooled row. */
enum { DOP_POOL_X, DOP_POOL_OUT, DOP_POOL_WEIGHTS };

/* Strides are in bytes. A bag with no term gives 0. A bad offset is the first that is below the
 * one before it (or 0), which is its error's `lowest`, or above index_count. */
typedef struct dop_pool_rows_args {
  dop_dtype dtype;
  dop_reduction reduction; /* without include_self; a sum's identity is +0 */
  dop_index_rule rule;     /* of depth 1; the offsets have its width too */
  int64_t index_count;
  int64_t index_stride;
  int64_t bag_count;
  int64_t offsets_stride;
  int64_t x_stride;       /* from row to row */
  int64_t out_stride;     /* from bag to bag */
  dop_dtype weight_dtype; /* 0 without weights; else `dtype`, or f32 for a half type */
  int64_t weight_stride;  /* from one position in the index to the next */
  dop_dims row;           /* merged, and sorted by the OUT stride */
} dop_pool_rows_args;

DOP_DECLARE_HELPER(pool_rows)

#endif
