#include "helpers/group_index.h"

#include "ops/declarable/common/bags.h"

static const dop_dtype result_dtypes[] = DOP_DTYPES_OF(DOP_INDEX_TYPES);

static const dop_operand_schema inputs[] = {
    DOP_INDEX_OPERAND("index", "Of any shape; taken as flat.")};
static const dop_operand_schema outputs[] = {
    {.name = "order",
     .doc = "The stable argsort of the resolved indices. Skipped ones come last. Both results are "
            "i32 for an i32 index, and else i64.",
     .dtypes = result_dtypes},
    {.name = "offsets",
     .doc = "size + 1 of them: group g is order[offsets[g]:offsets[g + 1]].",
     .dtypes = result_dtypes},
};
static const dop_attribute_schema attributes[] = {
    DOP_GROUP_COUNT_ATTRIBUTE("The number of groups."),
    DOP_INDEX_MODE_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  const int64_t count = dop_element_count(&node->inputs[0]);
  DOP_TRY(dop_check_group_count(node, error));
  if (node->inputs[0].dtype != DOP_I32 || count <= INT32_MAX) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_TYPE,
                  "index has %" PRId64 " elements, which i32 cannot count; it must be i64", count);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const int64_t offsets = dop_int_attribute(node, "size") + 1;
  const int64_t count = dop_element_count(&node->inputs[0]);
  const dop_dtype dtype = node->inputs[0].dtype == DOP_I32 ? DOP_I32 : DOP_I64;
  DOP_TRY(dop_node_add_output(node, dtype, 1, &count, error));
  return dop_node_add_output(node, dtype, 1, &offsets, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  DOP_TRY(dop_widen_index(node, 0, node->outputs[0].dtype, error));
  const dop_tensor *index = &node->inputs[0];
  dop_group_index_args args = {.order_stride = dop_byte_stride(&node->outputs[0], 0),
                               .offsets_stride = dop_byte_stride(&node->outputs[1], 0)};
  dop_plan_grouping(node, index, &args.indexing);
  return DOP_PREPARE_HELPER(group_index, node, &args, error);
}

DOP_DEFINE_OP(group_index, "Groups the positions of an index by their value.", attributes,
              DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(group_index));
