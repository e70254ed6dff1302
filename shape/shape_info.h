/* libnd4j's shapeInfo buffers. */
#ifndef DOP_SHAPE_SHAPE_INFO_H
#define DOP_SHAPE_SHAPE_INFO_H

#include <declops/shape_info.h>

#include "shape/tensor.h"

static inline size_t dop_shape_info_words_at_rank(int32_t rank) {
  return rank == 0 ? 6 : 2 * (size_t)rank + 4;
}

/* These take a checked tensor. `order` is C or F once it is resolved. */
dop_status dop_resolve_order(const dop_tensor *tensor, dop_order *order, dop_error *error);
void dop_shape_info_fill(const dop_tensor *tensor, dop_order order, int64_t *words);

#endif
