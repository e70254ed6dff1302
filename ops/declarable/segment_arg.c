#include "helpers/segment_arg.h"

#include "ops/declarable/common/bags.h"
#include "ops/declarable/common/writing.h"

static const char *const reduce_names[] = {"max", "min", "amax", "amin", NULL};
static const dop_dtype row_dtypes[] = {DOP_I64, 0};

static const dop_operand_schema inputs[] = DOP_SEGMENT_INPUTS;
static const dop_operand_schema outputs[] = {
    {.name = "values",
     .doc = "A row for each segment; 0 if it is empty.",
     .dtypes = dop_numeric_dtypes},
    {.name = "rows",
     .doc = "For each of those elements, the row of x that gave it; -1 if none did.",
     .dtypes = row_dtypes},
};
static const dop_attribute_schema attributes[] = {
    {.name = "reduce",
     .doc = "Which extreme. The first in the segment wins a tie, and the first NaN wins.",
     .type = DOP_VALUE_STRING,
     .choices = reduce_names,
     .default_value = {.type = DOP_VALUE_STRING, .string = "max"}},
    DOP_INDEX_MODE_ATTRIBUTE,
};

static dop_status validate(const dop_node *node, dop_error *error) {
  return dop_check_bags(node, DOP_SEGMENT_ORDER, DOP_SEGMENT_OFFSETS, error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  DOP_TRY(dop_add_bag_output(node, DOP_SEGMENT_OFFSETS, node->inputs[0].dtype, error));
  return dop_add_bag_output(node, DOP_SEGMENT_OFFSETS, DOP_I64, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  dop_segment_arg_args args = {.seeks_min = dop_reduce_attribute(node) == DOP_REDUCE_MIN};
  DOP_TRY(dop_plan_bags(node, DOP_SEGMENT_ORDER, DOP_SEGMENT_OFFSETS, &node->outputs[1],
                        &args.bagging, error));
  return DOP_PREPARE_HELPER(segment_arg, node, &args, error);
}

DOP_DEFINE_OP(segment_arg,
              "Finds the extremes of each segment of rows, and the rows that hold them.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(segment_arg));
