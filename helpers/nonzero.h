/* nonzero. Input: x. Outputs: the positions and the count, in i64. */
#ifndef DOP_HELPERS_NONZERO_H
#define DOP_HELPERS_NONZERO_H

#include "helpers/helper.h"
#include "shape/dims.h"

/* Both twins first note a bit for each element, and then list the bits. So the count agrees with
 * the positions, even if x changes meanwhile. */
typedef struct dop_nonzero_args {
  dop_dims dims; /* of x, merged, in row-major order */
  int32_t width;
  uint64_t keep; /* the bits that make an element non-zero */
  int64_t size;
  int64_t positions_stride; /* bytes */
} dop_nonzero_args;

DOP_DECLARE_HELPER(nonzero)

#endif
