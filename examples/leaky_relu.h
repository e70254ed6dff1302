/* A user's op: out = x > 0 ? x : slope * x, on any float dtype and in any layout. */
#ifndef EXAMPLES_LEAKY_RELU_H
#define EXAMPLES_LEAKY_RELU_H

#include <declops/shape_info.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Worked out once for each plan, and read by either kernel. */
typedef struct leaky_relu_state {
  int64_t count;
  double slope;
  dop_shape_info_copy x, out;
} leaky_relu_state;

/* Most operands have one stride from each element to the next, which saves the divisions. */
DOP_INLINE int64_t offset_in(const dop_shape_info_copy *layout, int64_t position) {
  const int64_t ews = dop_shape_info_ews(layout->words);
  if (ews > 0 && dop_shape_info_order(layout->words) == DOP_ORDER_C) return position * ews;
  return dop_shape_info_offset(layout->words, position);
}

dop_status leaky_relu_cuda(const dop_launch *launch, dop_error *error);

#ifdef __cplusplus
}
#endif

#endif
