/* A user's op: out = x > 0 ? x : slope * x, on contiguous f32. */
#ifndef EXAMPLES_LEAKY_RELU_H
#define EXAMPLES_LEAKY_RELU_H

#include <declops/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Worked out once for each plan, and read by either kernel. */
typedef struct leaky_relu_state {
  int64_t count;
  float slope;
} leaky_relu_state;

dop_status leaky_relu_cuda(const dop_launch *launch, dop_error *error);

#ifdef __cplusplus
}
#endif

#endif
