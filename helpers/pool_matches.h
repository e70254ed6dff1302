/* pool_matches. Inputs: x, what the bagging names, keys and, optionally, values. Output: a row for
 * each bag. */
#ifndef DOP_HELPERS_POOL_MATCHES_H
#define DOP_HELPERS_POOL_MATCHES_H

#include "helpers/helper.h"
#include "loops/matching.h"

typedef struct dop_pool_matches_args {
  dop_bagging bagging;
  bool has_values;
} dop_pool_matches_args;

DOP_DECLARE_HELPER(pool_matches)

#endif
