#include "helpers/pool_matches.h"

#include "ops/declarable/common/bags.h"

static const dop_operand_schema inputs[] = {
    [DOP_MATCH_X] = {.name = "x",
                     .doc = "Its first axis numbers the rows.",
                     .dtypes = dop_float_dtypes},
    [DOP_MATCH_INDEX] =
        DOP_INDEX_OPERAND("index", "Of rank 1: the rows of every bag, bag after bag."),
    [DOP_MATCH_OFFSETS] =
        DOP_INDEX_OPERAND("offsets", "Bag b is index[offsets[b]:offsets[b + 1]]."),
    [DOP_MATCH_KEYS] = {.name = "keys",
                        .doc =
                            "Of x's dtype: for each bag, the row that its rows are compared with.",
                        .dtypes = dop_float_dtypes},
    [DOP_MATCH_VALUES] = {.name = "values",
                          .doc =
                              "With x's dtype and shape: what each element counts for, if not 1.",
                          .dtypes = dop_float_dtypes,
                          .flags = DOP_OPERAND_OPTIONAL},
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "For each bag, the sum in index order of (x == keys) * values.",
     .dtypes = dop_float_dtypes},
};
static const dop_attribute_schema attributes[] = {DOP_INDEX_MODE_ATTRIBUTE};

static bool has_values(const dop_node *node) { return node->input_count > DOP_MATCH_VALUES; }

/* That an input has so many rows, each like one of x. */
static dop_status check_rows(const dop_node *node, int32_t input, int64_t rows, dop_error *error) {
  DOP_TRY(dop_check_same_dtype(node, input, DOP_MATCH_X, error));
  dop_shape shape = {1, {rows}};
  dop_shape_append(&shape, &node->inputs[DOP_MATCH_X], ~dop_axis_range(0, 1));
  return dop_check_shape(node, input, shape.rank, shape.extent, error);
}

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *in = node->inputs;
  DOP_TRY(dop_check_bags(node, DOP_MATCH_INDEX, DOP_MATCH_OFFSETS, error));
  DOP_TRY(check_rows(node, DOP_MATCH_KEYS, in[DOP_MATCH_OFFSETS].shape[0] - 1, error));
  if (!has_values(node)) return DOP_OK;
  return check_rows(node, DOP_MATCH_VALUES, in[DOP_MATCH_X].shape[0], error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  return dop_add_bag_output(node, DOP_MATCH_OFFSETS, node->inputs[DOP_MATCH_X].dtype, error);
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *in = node->inputs;
  dop_pool_matches_args args = {.has_values = has_values(node)};
  DOP_TRY(dop_plan_bags_with_values(node, DOP_MATCH_INDEX, DOP_MATCH_OFFSETS, &in[DOP_MATCH_KEYS],
                                    args.has_values ? &in[DOP_MATCH_VALUES] : NULL, &args.bagging,
                                    error));
  return DOP_PREPARE_HELPER(pool_matches, node, &args, error);
}

DOP_DEFINE_OP(pool_matches,
              "Counts the elements of each bag that equal its key, or sums their values.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(pool_matches));
