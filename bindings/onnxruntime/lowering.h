/* The declops call that a node becomes, given the shapes of its inputs. */
#ifndef DECLOPS_ONNXRUNTIME_LOWERING_H
#define DECLOPS_ONNXRUNTIME_LOWERING_H

#include "operators.h"

/* A model's external data may lie at any address. */
typedef int64_t __attribute__((aligned(1))) unaligned_int64;

/* An input at one run. Split's sizes follow the inputs as one more, whose `shape` is their values:
 * so these are all that a plan depends on. */
typedef struct operand {
  ONNXTensorElementDataType type;
  const unaligned_int64 *shape;
  size_t rank;
} operand;

static inline int32_t operand_count(const node_spec *node) {
  return node->input_count + node->has_sizes_input;
}

/* Which data the op's inputs get. */
typedef enum wiring {
  WIRED_IN_ORDER,
  WIRED_SWAPPED,   /* the first two change places */
  WIRED_ZERO_INDEX /* the second is one int64 that is 0 */
} wiring;

typedef struct lowered {
  wiring inputs;
  /* Whether the node's one output has this shape, and not the op's, of as many elements. */
  bool is_reshaped;
  int32_t rank;
  int64_t shape[2 * DOP_MAX_RANK];
} lowered;

/* Sets the attributes and inputs of a context of the node's op. */
dop_status node_lower(const node_spec *node, const operand *inputs, dop_context *context,
                      lowered *result, dop_error *error);

#endif
