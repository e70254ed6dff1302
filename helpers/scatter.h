/* Writes by index: scatter, scatter_add, scatter_fill, push_rows and scatter_nd.
 * Inputs: dest, the index and, unless filling, the values. Output: the table. */
#ifndef DOP_HELPERS_SCATTER_H
#define DOP_HELPERS_SCATTER_H

#include "helpers/helper.h"
#include "loops/copying.h"
#include "loops/indexing.h"
#include "loops/reduction.h"

typedef enum dop_write { DOP_WRITE_FILL, DOP_WRITE_ASSIGN, DOP_WRITE_REDUCE } dop_write;

typedef struct dop_scatter_args {
  dop_indexing indexing; /* its TABLE strides are the output's */
  /* Dest to the output, as one piece. It runs first, unless the two have one address. */
  dop_copying dest;
  dop_write write;
  bool relaxed;
  dop_pattern value;       /* to FILL with; the VALUES strides are then 0 */
  dop_reduction reduction; /* to REDUCE with */
} dop_scatter_args;

DOP_DECLARE_HELPER(scatter)

#endif
