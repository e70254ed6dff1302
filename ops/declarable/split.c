#include "ops/declarable/common/pieces.h"

static const dop_operand_schema inputs[] = {{.name = "x", .doc = "The tensor to cut."}};
static const dop_operand_schema outputs[] = {
    {.name = "outputs", .doc = "One for each size.", .flags = DOP_OPERAND_VARIADIC},
};
static const dop_attribute_schema attributes[] = {
    DOP_INT_ATTRIBUTE("axis", "The axis to cut."),
    {.name = "sizes",
     .doc = "The pieces' lengths, which may be 0 and sum to the extent.",
     .type = DOP_VALUE_INTS,
     .flags = DOP_ATTRIBUTE_REQUIRED},
};

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_axis(node, x->rank, error));
  const dop_value *sizes = dop_node_attribute(node, "sizes");
  const int64_t extent = x->shape[dop_axis(node, x->rank)];
  int64_t left = extent;
  for (int64_t i = 0; i < sizes->count && left >= 0; i++) {
    left = sizes->ints[i] < 0 ? -1 : left - sizes->ints[i];
  }
  if (left == 0) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_VALUE,
                  "sizes is %s; none may be negative, and they must sum to x's extent, %" PRId64,
                  dop_text_of_ints(sizes->ints, sizes->count).chars, extent);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_value *sizes = dop_node_attribute(node, "sizes");
  const int32_t axis = dop_axis(node, x->rank);
  dop_shape shape = {0};
  dop_shape_append(&shape, x, DOP_ALL_AXES);
  for (int64_t i = 0; i < sizes->count; i++) {
    shape.extent[axis] = sizes->ints[i];
    DOP_TRY(dop_node_add_output(node, x->dtype, shape.rank, shape.extent, error));
  }
  return DOP_OK;
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_pieces(node, true, error);
}

DOP_DEFINE_OP(split, "Copies out consecutive pieces of an axis.", attributes,
              DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(copy));
