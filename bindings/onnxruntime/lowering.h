/* The declops call that a node becomes, given the shapes of its inputs. */
#ifndef DECLOPS_ONNXRUNTIME_LOWERING_H
#define DECLOPS_ONNXRUNTIME_LOWERING_H

#include "operators.h"

/* An input at one run. Split's sizes follow the inputs as one more, whose `shape` is their values:
 * so these are all that a plan depends on. */
typedef struct operand {
  ONNXTensorElementDataType type;
  const int64_t *shape;
  size_t rank;
} operand;

static inline int32_t operand_count(const node_spec *node) {
  return node->input_count + node->has_sizes_input;
}

/* Sets the attributes and inputs of a context of the node's op. `swapped` tells that the op takes
 * the node's two inputs in the other order. */
dop_status node_lower(const node_spec *node, const operand *inputs, dop_context *context,
                      bool *swapped, dop_error *error);

#endif
