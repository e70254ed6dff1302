/* The logsumexp of segment_reduce. Inputs: x, and what the bagging names. Output: a row a bag. */
#ifndef DOP_HELPERS_SEGMENT_LOGSUMEXP_H
#define DOP_HELPERS_SEGMENT_LOGSUMEXP_H

#include "helpers/helper.h"
#include "loops/bagging.h"

typedef dop_bagging dop_segment_logsumexp_args;

DOP_DECLARE_HELPER(segment_logsumexp)

#endif
