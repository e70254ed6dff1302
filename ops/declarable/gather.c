#include "ops/declarable/common/reading.h"

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to read."},
    DOP_INDEX_OPERAND("index", "Of x's rank, and no larger than x outside the axis."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "Of the index's shape."},
};
static const dop_attribute_schema attributes[] = {
    DOP_AXIS_ATTRIBUTE,
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_FILL_ATTRIBUTE,
};

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_infer_read(node, dop_map_elements, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_read(node, dop_map_elements, error);
}

DOP_DEFINE_OP(gather,
              "Picks elements along an axis: out[i, j, k] = x[i, index[i, j, k], k] for axis 1.",
              attributes, DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(gather));
