#include "ops/declarable/common/writing.h"

static const dop_operand_schema inputs[] = {
    DOP_DEST_OPERAND(NULL),
    DOP_INDEX_OPERAND("index", "Of any shape."),
    {.name = "src",
     .doc = "The updates, of the shape that pull_rows would give; or one for all, of rank 0."},
};
static const dop_operand_schema outputs[] = {DOP_WRITTEN_OPERAND(NULL)};
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,         DOP_ALONG_ATTRIBUTE,      DOP_REDUCE_ATTRIBUTE,
    DOP_INCLUDE_SELF_ATTRIBUTE, DOP_INDEX_MODE_ATTRIBUTE, DOP_RELAXED_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_validate_write(node, dop_map_rows, dop_reduce_attribute(node), error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_write(node, dop_map_rows, dop_reduce_attribute(node), error);
}

DOP_DEFINE_OP(
    push_rows,
    "Combines rows into whole slices of an axis, or whole TADs: the reverse of pull_rows.",
    attributes, DOP_COUNT_OF(attributes), .validate = validate, .infer = dop_infer_like_first,
    DOP_HELPER_KERNELS(scatter));
