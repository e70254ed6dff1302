#include "ops/declarable/common/writing.h"

static const dop_operand_schema inputs[] = {
    DOP_DEST_OPERAND(NULL),
    DOP_INDEX_OPERAND("index", "Of dest's rank, and no larger than dest outside the axis."),
};
static const dop_operand_schema outputs[] = {DOP_WRITTEN_OPERAND(NULL)};
static const dop_attribute_schema attributes[] = {
    {.name = "value",
     .doc = "The value to store.",
     .type = DOP_VALUE_SCALAR,
     .flags = DOP_ATTRIBUTE_REQUIRED},
    DOP_AXIS_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_RELAXED_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_validate_write(node, dop_map_elements, DOP_REDUCE_NONE, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_write(node, dop_map_elements, DOP_REDUCE_NONE, error);
}

DOP_DEFINE_OP(scatter_fill, "scatter of one value.", attributes, DOP_COUNT_OF(attributes),
              .validate = validate, .infer = dop_infer_like_first, DOP_HELPER_KERNELS(scatter));
