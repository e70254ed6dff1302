#include "helpers/pool_rows.h"

#include "ops/declarable/common/writing.h"

static const dop_dtype weight_dtypes[] = DOP_DTYPES_OF(DOP_FLOAT_TYPES);
static const char *const reduce_names[] = {"add", "mean", "min", "max", NULL};
static const dop_reduce reduces[] = {DOP_REDUCE_ADD, DOP_REDUCE_MEAN, DOP_REDUCE_MIN,
                                     DOP_REDUCE_MAX};

static const dop_operand_schema inputs[] = {
    {.name = "x", .doc = "Its first axis numbers the rows.", .dtypes = dop_numeric_dtypes},
    DOP_INDEX_OPERAND("index", "Of rank 1: the rows of every bag, bag after bag."),
    DOP_INDEX_OPERAND("offsets",
                      "Of the index's dtype: bag b is index[offsets[b]:offsets[b + 1]]."),
    {.name = "weights",
     .doc = "For add: one for each position in the index, and perhaps for a row's leading axes.",
     .dtypes = weight_dtypes,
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

static dop_reduce reduce_of(const dop_node *node) {
  return reduces[dop_int_attribute(node, "reduce")];
}

static dop_status validate_weights(const dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *weights = &node->inputs[DOP_WEIGHTS_INPUT];
  if (reduce_of(node) != DOP_REDUCE_ADD) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "reduce is %s, and weights are for add",
                    dop_reduce_names[reduce_of(node)]);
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
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_rank(node, DOP_INDEX_INPUT, 1, 1, error));
  DOP_TRY(dop_check_rank(node, DOP_OFFSETS_INPUT, 1, 1, error));
  DOP_TRY(dop_check_same_dtype(node, DOP_OFFSETS_INPUT, DOP_INDEX_INPUT, error));
  if (node->inputs[DOP_OFFSETS_INPUT].shape[0] == 0) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE, "offsets is empty, and B bags take B + 1 offsets");
  }
  DOP_TRY(dop_check_reduce(node, reduce_of(node), error));
  return node->input_count > DOP_WEIGHTS_INPUT ? validate_weights(node, error) : DOP_OK;
}

static dop_status infer(dop_node *node, dop_error *error) {
  dop_shape shape = {1, {node->inputs[DOP_OFFSETS_INPUT].shape[0] - 1}};
  dop_shape_append(&shape, &node->inputs[0], ~dop_axis_range(0, 1));
  return dop_node_add_output(node, node->inputs[0].dtype, shape.rank, shape.extent, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *index = &node->inputs[DOP_INDEX_INPUT];
  const dop_tensor *weights =
      node->input_count > DOP_WEIGHTS_INPUT ? &node->inputs[DOP_WEIGHTS_INPUT] : NULL;
  const dop_tad_pack *rows = NULL;
  const dop_tad_pack *bags = NULL;
  DOP_TRY(dop_pack_along(node, x, ~dop_axis_range(0, 1), &rows, error));
  DOP_TRY(dop_pack_along(node, &node->outputs[0], ~dop_axis_range(0, 1), &bags, error));
  const int64_t x_unit = dop_stride_unit(x);
  const int64_t out_unit = dop_stride_unit(&node->outputs[0]);
  dop_pool_rows_args args = {.dtype = x->dtype,
                             .reduction = dop_reduction_of(x->dtype, reduce_of(node), false),
                             .rule = dop_index_rule_of(node, index, rows->count),
                             .index_count = index->shape[0],
                             .index_stride = dop_byte_stride(index, 0),
                             .bag_count = bags->count,
                             .offsets_stride = dop_byte_stride(&node->inputs[DOP_OFFSETS_INPUT], 0),
                             .x_stride = rows->remaining_strides[0] * x_unit,
                             .out_stride = bags->remaining_strides[0] * out_unit,
                             .weight_dtype = weights ? weights->dtype : 0,
                             .weight_stride = weights ? dop_byte_stride(weights, 0) : 0};
  if (args.reduction.fold == DOP_FOLD_ADD) args.reduction.identity = 0;
  dop_dims_init(&args.row);
  for (int32_t d = 0; d < rows->rank; d++) {
    const bool weighted = weights && d + 1 < weights->rank;
    dop_dims_add(&args.row,
                 (dop_dim){rows->shape[d],
                           {[DOP_POOL_X] = rows->strides[d] * x_unit,
                            [DOP_POOL_OUT] = bags->strides[d] * out_unit,
                            [DOP_POOL_WEIGHTS] = weighted ? dop_byte_stride(weights, d + 1) : 0}});
  }
  dop_dims_sort(&args.row, DOP_POOL_OUT);
  dop_dims_merge(&args.row);
  return DOP_PREPARE_HELPER(pool_rows, node, &args, error);
}

DOP_DEFINE_OP(pool_rows, "Reduces bags of rows, without making the rows that it pulls.", attributes,
              DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(pool_rows));
