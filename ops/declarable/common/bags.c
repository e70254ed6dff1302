#include "ops/declarable/common/bags.h"

dop_status dop_check_bags(const dop_node *node, int32_t index_input, int32_t offsets_input,
                          dop_error *error) {
  const bool has_index = index_input < node->input_count;
  DOP_TRY(dop_check_rank(node, 0, 1, DOP_MAX_RANK, error));
  if (has_index) DOP_TRY(dop_check_rank(node, index_input, 1, 1, error));
  DOP_TRY(dop_check_rank(node, offsets_input, 1, 1, error));
  if (node->inputs[offsets_input].shape[0] > 0) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_SHAPE, "offsets is empty, and B bags take B + 1 offsets");
}

dop_status dop_add_bag_output(dop_node *node, int32_t offsets_input, dop_dtype dtype,
                              dop_error *error) {
  dop_shape shape = {1, {node->inputs[offsets_input].shape[0] - 1}};
  dop_shape_append(&shape, &node->inputs[0], ~dop_axis_range(0, 1));
  return dop_node_add_output(node, dtype, shape.rank, shape.extent, error);
}

dop_status dop_plan_bags(dop_node *node, int32_t index_input, int32_t offsets_input,
                         const dop_tensor *extra, dop_bagging *bagging, dop_error *error) {
  return dop_plan_bags_with_values(node, index_input, offsets_input, extra, NULL, bagging, error);
}

dop_status dop_plan_bags_with_values(dop_node *node, int32_t index_input, int32_t offsets_input,
                                     const dop_tensor *extra, const dop_tensor *values,
                                     dop_bagging *bagging, dop_error *error) {
  DOP_TRY(dop_widen_indices(node, error));
  const dop_tensor *x = &node->inputs[0];
  const dop_tensor *index = index_input < node->input_count ? &node->inputs[index_input] : NULL;
  const dop_tensor *offsets =
      offsets_input < node->input_count ? &node->inputs[offsets_input] : NULL;
  const dop_tad_pack *rows = NULL;
  const dop_tad_pack *results = NULL;
  DOP_TRY(dop_pack_along(node, x, ~dop_axis_range(0, 1), &rows, error));
  DOP_TRY(dop_pack_along(node, &node->outputs[0], ~dop_axis_range(0, 1), &results, error));
  const int64_t x_unit = dop_stride_unit(x);
  const int64_t out_unit = dop_stride_unit(&node->outputs[0]);
  /* Input 1 is an index or offsets in every such op, and by now those all have one dtype. */
  *bagging = (dop_bagging){.dtype = x->dtype,
                           .rule = dop_index_rule_of(node, &node->inputs[1], rows->count),
                           .index_input = index ? index_input : DOP_NO_INPUT,
                           .offsets_input = offsets ? offsets_input : DOP_NO_INPUT,
                           .index_count = index ? index->shape[0] : rows->count,
                           .index_stride = index ? dop_byte_stride(index, 0) : 0,
                           .bag_count = offsets ? offsets->shape[0] - 1 : 0,
                           .offsets_stride = offsets ? dop_byte_stride(offsets, 0) : 0,
                           .x_stride = rows->remaining_strides[0] * x_unit,
                           .out_stride = results->remaining_strides[0] * out_unit,
                           .extra_stride = extra ? dop_byte_stride(extra, 0) : 0,
                           .values_stride = values ? dop_byte_stride(values, 0) : 0};
  dop_dims_init(&bagging->row);
  for (int32_t d = 0; d < rows->rank; d++) {
    const bool has_extra = extra && d + 1 < extra->rank;
    dop_dims_add(&bagging->row,
                 (dop_dim){rows->shape[d],
                           {[DOP_BAG_X] = rows->strides[d] * x_unit,
                            [DOP_BAG_OUT] = results->strides[d] * out_unit,
                            [DOP_BAG_EXTRA] = has_extra ? dop_byte_stride(extra, d + 1) : 0,
                            [DOP_BAG_VALUES] = values ? dop_byte_stride(values, d + 1) : 0}});
  }
  dop_dims_sort(&bagging->row, DOP_BAG_OUT);
  dop_dims_merge(&bagging->row);
  return DOP_OK;
}

dop_reduction dop_bag_reduction(const dop_node *node, dop_reduce reduce) {
  dop_reduction reduction = dop_reduction_of(node->inputs[0].dtype, reduce, false);
  if (reduction.fold == DOP_FOLD_ADD) reduction.identity = 0;
  return reduction;
}

dop_status dop_check_group_count(const dop_node *node, dop_error *error) {
  const int64_t size = dop_int_attribute(node, "size");
  if (size < 0 || size >= DOP_MAX_TENSOR_BYTES) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "size is %" PRId64 ", outside [0, 2^61)", size);
  }
  return DOP_OK;
}

void dop_plan_grouping(const dop_node *node, const dop_tensor *index, dop_indexing *indexing) {
  const int64_t size = dop_int_attribute(node, "size");
  *indexing = (dop_indexing){.dtype = index->dtype, .rule = dop_index_rule_of(node, index, size)};
  dop_dims_init(&indexing->lanes);
  dop_dims_init(&indexing->walk);
  dop_dims_init(&indexing->row);
  dop_dims_init(&indexing->slots);
  int64_t positions[DOP_MAX_RANK];
  dop_contiguous_strides(index->rank, index->shape, positions);
  for (int32_t d = 0; d < index->rank; d++) {
    dop_dims_add(
        &indexing->walk,
        (dop_dim){index->shape[d],
                  {[DOP_INDEX] = dop_byte_stride(index, d), [DOP_POSITION] = positions[d]}});
  }
  dop_dims_merge(&indexing->walk);
  dop_dims_add(&indexing->slots, (dop_dim){.extent = size});
}
