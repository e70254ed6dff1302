#include "ops/declarable/common/reading.h"

#include "shape/scalar.h"

static dop_status read_fill(const dop_node *node, dop_pattern *fill, dop_error *error) {
  const dop_value *value = dop_node_attribute(node, "fill");
  *fill = (dop_pattern){0};
  if (!value->is_given) return DOP_OK;
  return dop_scalar_store(value, "fill", node->inputs[0].dtype, fill, error);
}

dop_status dop_infer_read(dop_node *node, dop_index_mapper *mapper, dop_error *error) {
  dop_index_map map;
  dop_pattern fill;
  DOP_TRY(mapper(node, &map, error));
  DOP_TRY(read_fill(node, &fill, error));
  return dop_node_add_output(node, node->inputs[0].dtype, map.values.rank, map.values.extent,
                             error);
}

dop_status dop_prepare_read(dop_node *node, dop_index_mapper *mapper, dop_error *error) {
  dop_index_map map;
  dop_gather_args args;
  DOP_TRY(mapper(node, &map, error));
  const dop_tensor *out = &node->outputs[0];
  if (!dop_has_shape(out, map.values.rank, map.values.extent)) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE, "out has shape %s, and must have %s",
                    dop_shape_text(out).chars,
                    dop_text_of_ints(map.values.extent, map.values.rank).chars);
  }
  DOP_TRY(read_fill(node, &args.fill, error));
  DOP_TRY(dop_plan_indexing(node, &map, &node->inputs[0], out, &args.indexing, error));
  return DOP_PREPARE_HELPER(gather, node, &args, error);
}

/* Lays some of the values' extents on some of a shape's axes, in order from the last. Those left
 * over join the first, and axes left over keep their extent of 1. False if there is no axis. */
static bool lay_extents(const dop_shape *values, dop_axes from, dop_shape *shape, dop_axes onto) {
  onto &= dop_axis_range(0, shape->rank);
  for (int32_t d = values->rank - 1; d >= 0; d--) {
    if (!(from >> d & 1)) continue;
    if (!onto) {
      if (values->extent[d] != 1) return false;
      continue;
    }
    const int32_t last = 63 - __builtin_clzll(onto);
    shape->extent[last] *= values->extent[d];
    if (onto & (onto - 1)) onto ^= (dop_axes)1 << last;
  }
  return true;
}

dop_status dop_infer_read_into_tads(dop_node *node, const dop_value *along, dop_error *error) {
  dop_index_map map;
  dop_pattern fill;
  DOP_TRY(dop_map_rows(node, &map, error));
  DOP_TRY(read_fill(node, &fill, error));
  int64_t rank = node->inputs[DOP_INDEX_INPUT].rank + along->count;
  for (int64_t i = 0; i < along->count; i++) {
    rank = dop_max(
        rank, dop_min(along->ints[i] < 0 ? ~along->ints[i] : along->ints[i], DOP_MAX_RANK) + 1);
  }
  dop_shape shape = {.rank = (int32_t)dop_min(rank, DOP_MAX_RANK)};
  dop_axes spanned = 0;
  DOP_TRY(dop_resolve_axes(along->ints, along->count, shape.rank, &spanned, error));
  for (int32_t d = 0; d < shape.rank; d++) shape.extent[d] = 1;
  if (!lay_extents(&map.values, map.values_row, &shape, spanned) ||
      !lay_extents(&map.values, ~map.values_row, &shape, ~spanned)) {
    return DOP_FAIL(error, DOP_ERROR_VALUE,
                    "out_along is %s, which leaves no axis for the rows or for the index",
                    dop_text_of_ints(along->ints, along->count).chars);
  }
  return dop_node_add_output(node, node->inputs[0].dtype, shape.rank, shape.extent, error);
}

static dop_dims values_dims(int32_t rank, const int64_t *shape, const int64_t *strides,
                            int64_t unit) {
  dop_dims dims;
  dop_dims_init(&dims);
  for (int32_t d = 0; d < rank; d++)
    dop_dims_add(&dims, (dop_dim){shape[d], {[DOP_VALUES] = strides[d] * unit}});
  dop_dims_merge(&dims);
  return dims;
}

dop_status dop_prepare_read_into_tads(dop_node *node, const dop_value *along, dop_error *error) {
  const dop_tensor *out = &node->outputs[0];
  dop_index_map map;
  dop_gather_args args;
  dop_indexing *indexing = &args.indexing;
  const dop_tad_pack *tads = NULL;
  DOP_TRY(dop_map_rows(node, &map, error));
  DOP_TRY(read_fill(node, &args.fill, error));
  DOP_TRY(dop_node_tad_pack(node, out, along->ints, (int32_t)along->count, &tads, error));
  /* With no values, the walk and the row stay in row-major order. */
  DOP_TRY(dop_plan_indexing(node, &map, &node->inputs[0], NULL, indexing, error));
  const int64_t unit = dop_stride_unit(out);
  const dop_dims walk =
      values_dims(tads->remaining_rank, tads->remaining_shape, tads->remaining_strides, unit);
  const dop_dims row = values_dims(tads->rank, tads->shape, tads->strides, unit);
  if (walk.count != indexing->walk.count || row.count != indexing->row.count) {
    return DOP_FAIL(error, DOP_ERROR_SHAPE,
                    "out has shape %s, so %" PRId64 " TADs of %" PRId64
                    " elements along %s, and must have %" PRId64 " of %" PRId64,
                    dop_shape_text(out).chars, walk.count, row.count,
                    dop_text_of_ints(along->ints, along->count).chars, indexing->walk.count,
                    indexing->row.count);
  }
  if (!dop_dims_zip(&indexing->walk, &walk, DOP_VALUES) ||
      !dop_dims_zip(&indexing->row, &row, DOP_VALUES)) {
    return DOP_FAIL(
        error, DOP_ERROR_UNSUPPORTED,
        "out has shape %s, whose TADs break at other places than the rows or the index do; "
        "pass an out with contiguous TADs, or of the inferred shape",
        dop_shape_text(out).chars);
  }
  dop_dims_sort(&indexing->row, DOP_VALUES);
  dop_dims_merge(&indexing->row);
  dop_dims_merge(&indexing->walk);
  return DOP_PREPARE_HELPER(gather, node, &args, error);
}
