#include "helpers/segment_softmax.h"

#include "ops/declarable/common/bags.h"

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "Its first axis numbers the rows.", .dtypes = dop_float_dtypes},
    DOP_INDEX_OPERAND("index", "Of rank 1: the segment of each row."),
    DOP_OPTIONAL_INDEX("offsets", "What group_index gave for the index. They save the grouping."),
    DOP_OPTIONAL_INDEX("order", "Likewise; give both or neither."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "Of x's shape. A skipped row is 0, or -inf with log.",
     .dtypes = dop_float_dtypes},
};
static const dop_attribute_schema attributes[] = {
    DOP_GROUP_COUNT_ATTRIBUTE("The number of segments."),
    {.name = "log",
     .doc = "Gives the softmax's logarithm.",
     .type = DOP_VALUE_BOOL,
     .default_value.type = DOP_VALUE_BOOL},
    DOP_INDEX_MODE_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_shape(node, DOP_INDEX_INPUT, 1, node->inputs[0].shape, error));
  DOP_TRY(dop_check_group_count(node, error));
  if (node->input_count <= DOP_GROUP_OFFSETS_INPUT) return DOP_OK;
  if (node->input_count <= DOP_GROUP_ORDER_INPUT) {
    return DOP_FAIL(error, DOP_ERROR_ARGUMENT, "offsets is given without order");
  }
  const int64_t offsets = dop_int_attribute(node, "size") + 1;
  DOP_TRY(dop_check_shape(node, DOP_GROUP_OFFSETS_INPUT, 1, &offsets, error));
  return dop_check_shape(node, DOP_GROUP_ORDER_INPUT, 1, node->inputs[0].shape, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  DOP_TRY(dop_widen_indices(node, error));
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  dop_segment_softmax_args args = {.kind = dop_int_attribute(node, "log") ? DOP_LOG_SOFTMAX
                                                                          : DOP_SOFTMAX};
  dop_plan_grouping(node, index, &args.ids);
  DOP_TRY(dop_plan_bags(node, DOP_GROUP_ORDER_INPUT, DOP_GROUP_OFFSETS_INPUT, NULL, &args.bagging,
                        error));
  args.bagging.bag_count = dop_int_attribute(node, "size");
  args.bagging.rule.mode = DOP_INDEX_STRICT; /* index_mode is for the ids */
  args.shape = (dop_grouping_shape){.rows = index->shape[0],
                                    .size = args.bagging.bag_count,
                                    .mode = args.ids.rule.mode,
                                    .width = args.ids.rule.width,
                                    .id_stride = dop_byte_stride(index, 0),
                                    .offsets_stride = args.bagging.offsets_stride,
                                    .order_stride = args.bagging.index_stride};
  return DOP_PREPARE_HELPER(segment_softmax, node, &args, error);
}

DOP_DEFINE_OP(segment_softmax, "The softmax of each element among the rows that have the same id.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate,
              .infer = dop_infer_like_first, DOP_HELPER_KERNELS(segment_softmax));
