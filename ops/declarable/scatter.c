#include "ops/declarable/common/writing.h"

static const dop_operand_schema inputs[] = {
    DOP_DEST_OPERAND(NULL),
    DOP_INDEX_OPERAND("index", "Of dest's rank, and no larger than dest outside the axis."),
    {.name = "src", .doc = "The updates, of the index's shape; or one for all, of rank 0."},
};
static const dop_operand_schema outputs[] = {DOP_WRITTEN_OPERAND(NULL)};
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,       DOP_REDUCE_ATTRIBUTE,  DOP_INCLUDE_SELF_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE, DOP_RELAXED_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_validate_write(node, dop_map_elements, dop_reduce_attribute(node), error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_write(node, dop_map_elements, dop_reduce_attribute(node), error);
}

DOP_DEFINE_OP(scatter, "Combines src[i, j, k] into dest[i, index[i, j, k], k] for axis 1.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate,
              .infer = dop_infer_like_first, DOP_HELPER_KERNELS(scatter));
