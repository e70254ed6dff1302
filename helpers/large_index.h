/* Finding the true value of a bad u64 index, which the loops saw saturated to i64. */
#ifndef DOP_HELPERS_LARGE_INDEX_H
#define DOP_HELPERS_LARGE_INDEX_H

#include "loops/indexing.h"

DOP_BEGIN_C

typedef struct dop_given_index {
  int32_t input;
  dop_dims dims; /* in row-major order, with one stride */
} dop_given_index;

/* At the position of an error. 0 if it has none. */
DOP_INLINE uint64_t dop_u64_at(const dop_given_index *index, const char *data, int64_t position) {
  if ((uint64_t)position >= (uint64_t)index->dims.count) return 0;
  return (uint64_t)dop_load_index(data + dop_dims_offset(&index->dims, 0, position), 8);
}

/* After the run's kernels: adds the value to the queue's record, if they reported this input. */
dop_status dop_cuda_note_large_index(const dop_launch *launch, const dop_given_index *index,
                                     dop_error *error);

DOP_END_C

#endif
