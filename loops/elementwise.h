/* The forms of the ops that compute each output element from the inputs at its own position. */
#ifndef DOP_LOOPS_ELEMENTWISE_H
#define DOP_LOOPS_ELEMENTWISE_H

#include "loops/predicate.h"
#include "shape/dims.h"

enum { DOP_TESTED, DOP_RESULT, DOP_SCALARS };

typedef struct dop_testing {
  dop_dims dims; /* merged, and sorted by the RESULT stride; SCALARS strides are 0 within a TAD */
  dop_comparison comparison;
  bool has_scalars; /* input 1 holds them: see dop_range_of_element */
  dop_range range;  /* otherwise */
} dop_testing;

enum { DOP_CONDITION, DOP_IF_TRUE, DOP_IF_FALSE, DOP_CHOSEN };

typedef struct dop_choosing {
  dop_dims dims; /* merged, and sorted by the CHOSEN stride; a broadcast has stride 0 */
  dop_dtype dtype;
} dop_choosing;

#endif
