#include "ops/declarable/common/declare.h"

#include "ops/schema.h"

const dop_dtype dop_numeric_dtypes[] = DOP_DTYPES_OF(DOP_NUMERIC_TYPES);
const dop_dtype dop_float_dtypes[] = DOP_DTYPES_OF(DOP_FLOAT_TYPES);
const dop_dtype dop_bool_dtypes[] = {DOP_BOOL, 0};

dop_status dop_check_axis(const dop_node *node, int32_t rank, dop_error *error) {
  int32_t axis = 0;
  return dop_resolve_axis(dop_int_attribute(node, "axis"), rank, &axis, error);
}

int32_t dop_axis(const dop_node *node, int32_t rank) {
  const int64_t axis = dop_int_attribute(node, "axis");
  return (int32_t)(axis < 0 ? axis + rank : axis);
}

dop_text dop_input_name(const dop_node *node, int32_t input) {
  return dop_operand_name(dop_operands_of(node->schema, false), input);
}

dop_status dop_check_same_dtype(const dop_node *node, int32_t input, int32_t model,
                                dop_error *error) {
  if (node->inputs[input].dtype == node->inputs[model].dtype) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_TYPE, "%s has dtype %s, and must have %s, as %s does",
                  dop_input_name(node, input).chars, dop_dtype_name(node->inputs[input].dtype),
                  dop_dtype_name(node->inputs[model].dtype), dop_input_name(node, model).chars);
}

dop_status dop_check_rank(const dop_node *node, int32_t input, int32_t lowest, int32_t highest,
                          dop_error *error) {
  const dop_tensor *tensor = &node->inputs[input];
  if (tensor->rank >= lowest && tensor->rank <= highest) return DOP_OK;
  dop_text allowed = {""};
  dop_text_append(&allowed, "%d", lowest);
  if (highest != lowest) dop_text_append(&allowed, " to %d", highest);
  return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has shape %s, of rank %d, and must have rank %s",
                  dop_input_name(node, input).chars, dop_shape_text(tensor).chars, tensor->rank,
                  allowed.chars);
}

dop_status dop_check_shape(const dop_node *node, int32_t input, int32_t rank, const int64_t *shape,
                           dop_error *error) {
  if (dop_has_shape(&node->inputs[input], rank, shape)) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_SHAPE, "%s has shape %s, and must have %s",
                  dop_input_name(node, input).chars, dop_shape_text(&node->inputs[input]).chars,
                  dop_text_of_ints(shape, rank).chars);
}

dop_status dop_infer_like_first(dop_node *node, dop_error *error) {
  const dop_tensor *first = &node->inputs[0];
  return dop_node_add_output(node, first->dtype, first->rank, first->shape, error);
}

void dop_shape_append(dop_shape *shape, const dop_tensor *tensor, dop_axes axes) {
  for (int32_t d = 0; d < tensor->rank; d++) {
    if (axes >> d & 1) shape->extent[shape->rank++] = tensor->shape[d];
  }
}

dop_status dop_pack_along(dop_node *node, const dop_tensor *tensor, dop_axes axes,
                          const dop_tad_pack **pack, dop_error *error) {
  int64_t listed[DOP_MAX_RANK];
  int32_t count = 0;
  for (int32_t d = 0; d < tensor->rank; d++) {
    if (axes >> d & 1) listed[count++] = d;
  }
  return dop_node_tad_pack(node, tensor, listed, count, pack, error);
}
