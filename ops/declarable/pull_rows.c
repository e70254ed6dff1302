#include "ops/declarable/common/reading.h"

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to read."},
    DOP_INDEX_OPERAND("index", "Of any shape."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc =
         "x with the axis replaced by the index's shape; with along, that shape and then a TAD's.",
     .flags = DOP_OPERAND_RESHAPABLE},
};
enum { OUT_ALONG = 4 };
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,
    DOP_ALONG_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_FILL_ATTRIBUTE,
    [OUT_ALONG] = {.name = "out_along",
                   .doc = "The axes of the output that a row spans; the index has the others. A "
                          "given output needs only a TAD of the row's length for each index.",
                   .type = DOP_VALUE_INTS},
};

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_value *out_along = &node->attributes[OUT_ALONG];
  if (!out_along->is_given) return dop_infer_read(node, dop_map_rows, error);
  return dop_infer_read_into_tads(node, out_along, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_value *out_along = &node->attributes[OUT_ALONG];
  if (!out_along->is_given) return dop_prepare_read(node, dop_map_rows, error);
  return dop_prepare_read_into_tads(node, out_along, error);
}

DOP_DEFINE_OP(pull_rows, "Picks whole slices of an axis, or whole TADs.", attributes,
              DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(gather));
