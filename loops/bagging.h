/* The one form of the ops that reduce bags, or segments, of rows. Bag b holds the rows of x that
 * the index names from offsets[b] to offsets[b + 1]. With no index, a position names its own row.
 */
#ifndef DOP_LOOPS_BAGGING_H
#define DOP_LOOPS_BAGGING_H

#include "loops/indexing.h"

/* The strides of a row. EXTRA is the weights, the keys, or a second output. VALUES is a second
 * table, whose rows are named as those of x are. */
enum { DOP_BAG_X, DOP_BAG_OUT, DOP_BAG_EXTRA, DOP_BAG_VALUES };

#define DOP_NO_INPUT (-1)

/* Strides are in bytes. A bad offset is the first that is below the one before it (or 0), which is
 * its error's `lowest`, or above index_count. */
typedef struct dop_bagging {
  dop_dtype dtype;
  dop_index_rule rule; /* of depth 1; the offsets have its width too */
  int32_t index_input; /* or DOP_NO_INPUT */
  int32_t offsets_input;
  int64_t index_count;
  int64_t index_stride;
  int64_t bag_count;
  int64_t offsets_stride;
  int64_t x_stride; /* these four are from row to row */
  int64_t out_stride;
  int64_t extra_stride;
  int64_t values_stride;
  dop_dims row; /* merged, and sorted by the OUT stride */
} dop_bagging;

#endif
