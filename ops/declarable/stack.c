#include "ops/declarable/common/pieces.h"

static const dop_operand_schema inputs[] = {
    {.name = "tensors", .doc = "Of one shape and dtype.", .flags = DOP_OPERAND_VARIADIC},
};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "Their shape, with their number inserted at the axis."},
};
static const dop_attribute_schema attributes[] = {
    DOP_INT_ATTRIBUTE("axis", "The new axis, among those of the output."),
};

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *first = &node->inputs[0];
  DOP_TRY(dop_check_rank(node, 0, 0, DOP_MAX_RANK - 1, error));
  for (int32_t i = 1; i < node->input_count; i++) {
    DOP_TRY(dop_check_same_dtype(node, i, 0, error));
    DOP_TRY(dop_check_shape(node, i, first->rank, first->shape, error));
  }
  return dop_check_axis(node, first->rank + 1, error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *first = &node->inputs[0];
  const dop_axes before = dop_axis_range(0, dop_axis(node, first->rank + 1));
  dop_shape shape = {0};
  dop_shape_append(&shape, first, before);
  shape.extent[shape.rank++] = node->input_count;
  dop_shape_append(&shape, first, ~before);
  return dop_node_add_output(node, first->dtype, shape.rank, shape.extent, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_pieces(node, false, error);
}

DOP_DEFINE_OP(stack, "Joins tensors on a new axis.", attributes, DOP_COUNT_OF(attributes),
              .validate = validate, .infer = infer, DOP_HELPER_KERNELS(copy));
