/* pool_rows, and the folds of segment_reduce. Inputs: x, what the bagging names and, optionally,
 * weights. Output: a row for each bag. */
#ifndef DOP_HELPERS_POOL_ROWS_H
#define DOP_HELPERS_POOL_ROWS_H

#include "helpers/helper.h"
#include "loops/bagging.h"
#include "loops/reduction.h"

#define DOP_OFFSETS_INPUT 2
#define DOP_WEIGHTS_INPUT 3

/* A bag with no term gives 0. */
typedef struct dop_pool_rows_args {
  dop_bagging bagging;     /* the weights have a row for each position in the index */
  dop_reduction reduction; /* without include_self; a sum's identity is +0 */
  dop_dtype weight_dtype;  /* 0 without weights; else that of x, or f32 for a half type */
} dop_pool_rows_args;

DOP_DECLARE_HELPER(pool_rows)

#endif
