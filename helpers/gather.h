/* Reads by index: gather, pull_rows and gather_nd. Inputs: the table, the index. Output: values. */
#ifndef DOP_HELPERS_GATHER_H
#define DOP_HELPERS_GATHER_H

#include "helpers/helper.h"
#include "loops/indexing.h"

typedef struct dop_gather_args {
  dop_indexing indexing;
  dop_pattern fill; /* for a skipped index */
} dop_gather_args;

DOP_DECLARE_HELPER(gather)

#endif
