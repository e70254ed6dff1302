#include "ops/declarable/common/reading.h"

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "The tensor to read."},
    DOP_INDEX_OPERAND("index", "Its last axis holds the tuples."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "The index's shape without its last axis, then the axes of x that are not indexed."},
};
static const dop_attribute_schema attributes[] = {
    DOP_INT_ATTRIBUTE("batch_dims", "How many leading axes x and the index share."),
    DOP_INDEX_MODE_ATTRIBUTE,
    DOP_FILL_ATTRIBUTE,
};

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_infer_read(node, dop_map_tuples, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  return dop_prepare_read(node, dop_map_tuples, error);
}

DOP_DEFINE_OP(gather_nd, "Picks the slices that tuples of indices name.", attributes,
              DOP_COUNT_OF(attributes), .infer = infer, DOP_HELPER_KERNELS(gather));
