#include "ops/declarable/common/pieces.h"

static const dop_operand_schema inputs[] = {
    {.name = "tensors",
     .doc = "Of one dtype, and of one shape outside the axis.",
     .flags = DOP_OPERAND_VARIADIC},
};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "Their shape, with the sum of their extents on the axis."},
};
static const dop_attribute_schema attributes[] = {
    DOP_INT_ATTRIBUTE("axis", "The axis to join on.")};

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *first = &node->inputs[0];
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_axis(node, first->rank, error));
  const int32_t axis = dop_axis(node, first->rank);
  dop_shape shape = {0};
  dop_shape_append(&shape, first, DOP_ALL_AXES);
  for (int32_t i = 1; i < node->input_count; i++) {
    const dop_tensor *piece = &node->inputs[i];
    if (piece->rank == first->rank) shape.extent[axis] = piece->shape[axis];
    if (piece->dtype == first->dtype && dop_has_shape(piece, shape.rank, shape.extent)) continue;
    DOP_TRY(dop_check_same_dtype(node, i, 0, error));
    DOP_TRY(dop_check_rank(node, i, first->rank, first->rank, error));
    DOP_TRY(dop_check_shape(node, i, shape.rank, shape.extent, error));
  }
  return DOP_OK;
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *first = &node->inputs[0];
  const int32_t axis = dop_axis(node, first->rank);
  dop_shape shape = {0};
  dop_shape_append(&shape, first, DOP_ALL_AXES);
  /* A sum that is too large already stops here, and is refused below. */
  for (int32_t i = 1; i < node->input_count && shape.extent[axis] <= DOP_MAX_TENSOR_BYTES; i++) {
    shape.extent[axis] += node->inputs[i].shape[axis];
  }
  return dop_node_add_output(node, first->dtype, shape.rank, shape.extent, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_pieces(node, false, error);
}

DOP_DEFINE_OP(concat, "Joins tensors on an existing axis.", attributes, DOP_COUNT_OF(attributes),
              .validate = validate, .infer = infer, DOP_HELPER_KERNELS(copy));
