#include "helpers/pool_rows.h"

#include "ops/declarable/common/bags.h"
#include "ops/declarable/common/writing.h"

static const char *const reduce_names[] = {"add", "mean", "min",  "max",
                                           "sum", "amin", "amax", NULL};

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "Its first axis numbers the rows.", .dtypes = dop_numeric_dtypes},
    DOP_INDEX_OPERAND("index", "Of rank 1: the rows of every bag, bag after bag."),
    DOP_INDEX_OPERAND("offsets", "Bag b is index[offsets[b]:offsets[b + 1]]."),
    {.name = "weights",
     .doc = "For add: one for each position in the index, and perhaps for a row's leading axes.",
     .dtypes = dop_float_dtypes,
     .flags = DOP_OPERAND_OPTIONAL},
};
static const dop_operand_schema outputs[] = {
    {.name = "out", .doc = "A row for each bag; 0 if it is empty.", .dtypes = dop_numeric_dtypes},
};
static const dop_attribute_schema attributes[] = {
    {.name = "reduce",
     .doc = "How a bag's rows combine, in index order.",
     .type = DOP_VALUE_STRING,
     .choices = reduce_names,
     .default_value = {.type = DOP_VALUE_STRING, .string = "add"}},
    DOP_INDEX_MODE_ATTRIBUTE,
};

static dop_status validate_weights(const dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *weights = &node->inputs[DOP_WEIGHTS_INPUT];
  if (dop_reduce_attribute(node) != DOP_REDUCE_ADD) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "reduce is %s, and weights are for add",
                    dop_reduce_names[dop_reduce_attribute(node)]);
  }
  if (weights->dtype != x->dtype && !(dop_is_half(x->dtype) && weights->dtype == DOP_F32)) {
    return DOP_FAIL(error, DOP_ERROR_TYPE,
                    "weights has dtype %s and x has %s; weights need a float x, and its dtype, or "
                    "f32 for a half type",
                    dop_dtype_name(weights->dtype), dop_dtype_name(x->dtype));
  }
  DOP_TRY(dop_check_rank(node, DOP_WEIGHTS_INPUT, 1, x->rank, error));
  dop_shape shape = {1, {node->inputs[DOP_INDEX_INPUT].shape[0]}};
  dop_shape_append(&shape, x, dop_axis_range(1, weights->rank - 1));
  return dop_check_shape(node, DOP_WEIGHTS_INPUT, shape.rank, shape.extent, error);
}

static dop_status validate(const dop_node *node, dop_error *error) {
  DOP_TRY(dop_check_bags(node, DOP_INDEX_INPUT, DOP_OFFSETS_INPUT, error));
  DOP_TRY(dop_check_reduce(node, dop_reduce_attribute(node), error));
  return node->input_count > DOP_WEIGHTS_INPUT ? validate_weights(node, error) : DOP_OK;
}

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_add_bag_output(node, DOP_OFFSETS_INPUT, node->inputs[0].dtype, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *weights =
      node->input_count > DOP_WEIGHTS_INPUT ? &node->inputs[DOP_WEIGHTS_INPUT] : NULL;
  dop_pool_rows_args args = {.reduction = dop_bag_reduction(node, dop_reduce_attribute(node)),
                             .weight_dtype = weights ? weights->dtype : 0};
  DOP_TRY(dop_plan_bags(node, DOP_INDEX_INPUT, DOP_OFFSETS_INPUT, weights, &args.bagging, error));
  return DOP_PREPARE_HELPER(pool_rows, node, &args, error);
}

DOP_DEFINE_OP(pool_rows, "Reduces bags of rows, without making the rows that it pulls.", attributes,
              DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(pool_rows));
