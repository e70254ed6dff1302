#include "ops/declarable/common/reading.h"

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to read."},
    DOP_INDEX_OPERAND("index", "Of any shape."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc =
         "x with the axis replaced by the index's shape; with along, that shape and then a TAD's."},
};
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,
    DOP_ALONG_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_FILL_ATTRIBUTE,
};

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_infer_read(node, dop_map_rows, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_read(node, dop_map_rows, error);
}

DOP_DEFINE_OP(pull_rows, "Picks whole slices of an axis, or whole TADs.", attributes,
              DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(gather));
