/* group_index. Input: the index. Outputs: order and offsets, in the index's dtype. */
#ifndef DOP_HELPERS_GROUP_INDEX_H
#define DOP_HELPERS_GROUP_INDEX_H

#include "helpers/helper.h"
#include "loops/indexing.h"

typedef struct dop_group_index_args {
  dop_indexing indexing; /* a walk over the index, into `size` slots; no lanes and no row */
  int64_t order_stride;  /* bytes */
  int64_t offsets_stride;
} dop_group_index_args;

DOP_DECLARE_HELPER(group_index)

#endif
