/* The loops read an index as i32 or i64. One of another dtype is first cast into the workspace, and
 * the op is planned, and run, as if that had been its input. */
#ifndef DOP_OPS_WIDENED_INDICES_H
#define DOP_OPS_WIDENED_INDICES_H

#include "ops/node.h"

/* The narrower of i32 and i64 that holds an index. A u64 saturates, and so stays too large. */
static inline dop_dtype dop_roomy_dtype(dop_dtype dtype) {
  return dtype == DOP_I32 || dop_width(dtype) < 4 ? DOP_I32 : DOP_I64;
}

/* For `prepare`, before it reads that input: from then on the input has the dtype. */
dop_status dop_widen_index(dop_node *node, int32_t input, dop_dtype dtype, dop_error *error);
/* The same for every input that holds indices, to one dtype that holds them all. */
dop_status dop_widen_indices(dop_node *node, dop_error *error);

/* After a `prepare` that widened any: gives the node its own inputs back, and a kernel and a
 * workspace that cover the casts too. */
void dop_finish_widening(dop_owned_node *node);

#endif
