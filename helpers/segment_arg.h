/* segment_arg. Inputs: x, and what the bagging names. Outputs: the values and their rows. */
#ifndef DOP_HELPERS_SEGMENT_ARG_H
#define DOP_HELPERS_SEGMENT_ARG_H

#include "helpers/helper.h"
#include "loops/bagging.h"

typedef struct dop_segment_arg_args {
  dop_bagging bagging; /* EXTRA is the rows */
  bool seeks_min;
} dop_segment_arg_args;

DOP_DECLARE_HELPER(segment_arg)

#endif
