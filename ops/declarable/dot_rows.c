#include "helpers/dot_rows.h"

#include "ops/declarable/common/index_map.h"

enum { A, A_INDEX, B, B_INDEX };

static const dop_operand_schema inputs[] = {
    [A] = {.name = "a",
           .doc = "Of rank 2 or more. Its first axis numbers the rows.",
           .dtypes = dop_float_dtypes},
    [A_INDEX] = DOP_INDEX_OPERAND("a_index", "Of rank 1: each entry's row of a."),
    [B] = {.name = "b", .doc = "With a's dtype and shape of row.", .dtypes = dop_float_dtypes},
    [B_INDEX] = DOP_INDEX_OPERAND("b_index", "Of that length: each entry's row of b."),
};
static const dop_operand_schema outputs[] = {
    {.name = "out",
     .doc = "For each entry, the products summed in order over the last axis; 0 if it is skipped.",
     .dtypes = dop_float_dtypes},
};
static const dop_attribute_schema attributes[] = {DOP_INDEX_MODE_ATTRIBUTE};

static dop_status validate(const dop_node *node, dop_error *error) {
  const dop_tensor *a = &node->inputs[A];
  DOP_TRY(dop_check_rank(node, A, 2, DOP_MAX_RANK, error));
  DOP_TRY(dop_check_rank(node, B, a->rank, a->rank, error));
  DOP_TRY(dop_check_same_dtype(node, B, A, error));
  dop_shape shape = {1, {node->inputs[B].shape[0]}};
  dop_shape_append(&shape, a, ~dop_axis_range(0, 1));
  DOP_TRY(dop_check_shape(node, B, shape.rank, shape.extent, error));
  DOP_TRY(dop_check_rank(node, A_INDEX, 1, 1, error));
  return dop_check_shape(node, B_INDEX, 1, node->inputs[A_INDEX].shape, error);
}

static dop_status infer(dop_node *node, dop_error *error) {
  const dop_tensor *a = &node->inputs[A];
  dop_shape shape = {1, {node->inputs[A_INDEX].shape[0]}};
  dop_shape_append(&shape, a, dop_axis_range(1, a->rank - 2));
  return dop_node_add_output(node, a->dtype, shape.rank, shape.extent, error);
}

static dop_dot_side side_of(const dop_tensor *table, const dop_tensor *index) {
  return (dop_dot_side){.rows = table->shape[0],
                        .row_stride = dop_byte_stride(table, 0),
                        .term_stride = dop_byte_stride(table, table->rank - 1),
                        .index_stride = dop_byte_stride(index, 0),
                        .index_width = dop_width(index->dtype)};
}

static dop_status prepare(dop_node *node, dop_error *error) {
  const dop_tensor *in = node->inputs;
  DOP_TRY(dop_widen_index(node, A_INDEX, dop_roomy_dtype(in[A_INDEX].dtype), error));
  DOP_TRY(dop_widen_index(node, B_INDEX, dop_roomy_dtype(in[B_INDEX].dtype), error));
  const dop_tensor *out = &node->outputs[0];
  dop_dot_rows_args args = {.dtype = out->dtype,
                            .mode = (dop_index_mode)dop_int_attribute(node, "index_mode"),
                            .side = {side_of(&in[A], &in[A_INDEX]), side_of(&in[B], &in[B_INDEX])},
                            .entries = out->shape[0],
                            .terms = in[A].shape[in[A].rank - 1],
                            .out_stride = dop_byte_stride(out, 0)};
  dop_dims_init(&args.heads);
  for (int32_t d = 1; d < out->rank; d++) {
    dop_dims_add(&args.heads, (dop_dim){out->shape[d],
                                        {[DOP_DOT_A] = dop_byte_stride(&in[A], d),
                                         [DOP_DOT_B] = dop_byte_stride(&in[B], d),
                                         [DOP_DOT_OUT] = dop_byte_stride(out, d)}});
  }
  dop_dims_sort(&args.heads, DOP_DOT_OUT);
  dop_dims_merge(&args.heads);
  return DOP_PREPARE_HELPER(dot_rows, node, &args, error);
}

DOP_DEFINE_OP(dot_rows, "The dot products of pairs of rows, without making the rows that it pulls.",
              attributes, DOP_COUNT_OF(attributes), .validate = validate, .infer = infer,
              DOP_HELPER_KERNELS(dot_rows));
