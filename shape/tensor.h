/* Checking and measuring one tensor's layout. */
#ifndef DOP_SHAPE_TENSOR_H
#define DOP_SHAPE_TENSOR_H

#include "runtime/error.h"
#include "shape/dtype.h"

/* No tensor may hold or span more bytes, so sums of a few offsets never overflow. */
#define DOP_MAX_TENSOR_BYTES ((int64_t)1 << 61)

/* Checks the rank, dtype, extents and strides, and writes the strides to plan with: C-contiguous
 * ones if it has none, and 0 for those that address nothing and might overflow. */
dop_status dop_tensor_check(const dop_tensor *tensor, const char *name, int64_t *strides,
                            dop_error *error);

/* Wraps around for a shape that dop_tensor_check would refuse. */
static inline void dop_contiguous_strides(int32_t rank, const int64_t *shape, int64_t *strides) {
  uint64_t stride = 1;
  for (int32_t d = rank - 1; d >= 0; d--) {
    strides[d] = (int64_t)stride;
    stride *= (uint64_t)dop_max(shape[d], 1);
  }
}

/* The rest take checked tensors, with those strides. */
static inline int64_t dop_element_count(const dop_tensor *tensor) {
  int64_t count = 1;
  for (int32_t d = 0; d < tensor->rank; d++) count *= tensor->shape[d];
  return count;
}

static inline bool dop_has_shape(const dop_tensor *tensor, int32_t rank, const int64_t *shape) {
  if (tensor->rank != rank) return false;
  for (int32_t d = 0; d < rank; d++) {
    if (tensor->shape[d] != shape[d]) return false;
  }
  return true;
}

static inline dop_text dop_shape_text(const dop_tensor *tensor) {
  return dop_text_of_ints(tensor->shape, tensor->rank);
}

/* Counts a negative axis from the end. */
dop_status dop_resolve_axis(int64_t axis, int32_t rank, int32_t *resolved, dop_error *error);

/* Bit d is set for axis d. */
typedef uint64_t dop_axes;

dop_status dop_resolve_axes(const int64_t *axes, int64_t count, int32_t rank, dop_axes *resolved,
                            dop_error *error);

static inline dop_axes dop_axis_range(int32_t first, int32_t count) {
  return (((dop_axes)1 << count) - 1) << first;
}

#endif
