#include "ops/declarable/common/pieces.h"

static const dop_operand_schema inputs[] = {{.name = "x", .doc = "The tensor to take apart."}};
static const dop_operand_schema outputs[] = {
    {.name = "outputs",
     .doc = "One for each position on the axis, without that axis.",
     .flags = DOP_OPERAND_VARIADIC},
};
static const dop_attribute_schema attributes[] = {DOP_INT_ATTRIBUTE("axis", "The axis to remove.")};

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_axis(node, x->rank, error));
  return dop_check_piece_count(x->shape[dop_axis(node, x->rank)], error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const int32_t axis = dop_axis(node, x->rank);
  dop_shape shape = {0};
  dop_shape_append(&shape, x, ~dop_axis_range(axis, 1));
  for (int64_t i = 0; i < x->shape[axis]; i++) {
    DOP_TRY(dop_node_add_output(node, x->dtype, shape.rank, shape.extent, error));
  }
  return DOP_OK;
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_pieces(node, true, error);
}

DOP_DEFINE_OP(unstack, "Copies out each position on an axis.", attributes, DOP_COUNT_OF(attributes),
              .validate = validate, .infer = infer, DOP_HELPER_KERNELS(copy));
