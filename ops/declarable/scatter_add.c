#include "ops/declarable/common/writing.h"

static const dop_operand_schema inputs[] = {
    DOP_DEST_OPERAND(dop_numeric_dtypes),
    DOP_INDEX_OPERAND("index", "Of dest's rank, and no larger than dest outside the axis."),
    {.name = "src",
     .doc = "The updates, of the index's shape; or one for all, of rank 0.",
     .dtypes = dop_numeric_dtypes},
};
static const dop_operand_schema outputs[] = {DOP_WRITTEN_OPERAND(dop_numeric_dtypes)};
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,
    DOP_INCLUDE_SELF_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_RELAXED_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_validate_write(node, dop_map_elements, DOP_REDUCE_ADD, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_write(node, dop_map_elements, DOP_REDUCE_ADD, error);
}

DOP_DEFINE_OP(scatter_add, "scatter with reduce = add.", attributes, DOP_COUNT_OF(attributes),
              .validate = validate, .infer = dop_infer_like_first, DOP_HELPER_KERNELS(scatter));
