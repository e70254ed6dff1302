/* Making shapeInfo buffers, and the tensors that point into them. */
#ifndef DOP_SHAPE_SHAPE_INFO_H
#define DOP_SHAPE_SHAPE_INFO_H

#include <declops/shape_info.h>

#include "shape/tensor.h"

static inline size_t dop_shape_info_words_at_rank(int32_t rank) {
  return rank == 0 ? 6 : 2 * (size_t)rank + 4;
}

/* Takes a checked tensor. `order`, C or F, holds where the strides do not tell. `flags` is 0 or
 * DOP_SHAPE_INFO_BYTE_STRIDES. */
void dop_shape_info_fill(const dop_tensor *tensor, dop_order order, int64_t flags, int64_t *words);

/* The rest take described tensors: those whose shape points into their shapeInfo, as a node's do.
 */
static inline const int64_t *dop_shape_info_of(const dop_tensor *tensor) {
  return tensor->shape - 1;
}

/* The bytes in one unit of its strides, and of its TAD packs'. */
static inline int64_t dop_stride_unit(const dop_tensor *tensor) {
  /* At rank 0 this word is not the flags, but it is 0, and there are no strides. */
  const int64_t flags = tensor->shape[2 * tensor->rank];
  return flags & DOP_SHAPE_INFO_BYTE_STRIDES ? 1 : dop_width(tensor->dtype);
}

static inline int64_t dop_byte_stride(const dop_tensor *tensor, int32_t axis) {
  return tensor->strides[axis] * dop_stride_unit(tensor);
}

/* Whether equal addresses make them the same view. */
static inline bool dop_same_layout(const dop_tensor *a, const dop_tensor *b) {
  if (a->shape == b->shape) return true;
  if (!dop_has_shape(a, b->rank, b->shape) || a->dtype != b->dtype) return false;
  for (int32_t d = 0; d < a->rank; d++) {
    if (a->shape[d] > 1 && a->strides[d] != b->strides[d]) return false;
  }
  /* Strides are in bytes only where they cannot be in elements. */
  return dop_stride_unit(a) == dop_stride_unit(b);
}

#endif
