#include "ops/declarable/common/pieces.h"

/* Inputs tend to come in a few layouts, perhaps in turns. */
#define REMEMBERED_LAYOUTS 8

typedef struct layout_memo {
  const dop_tensor *piece[REMEMBERED_LAYOUTS];
  const dop_copy_layout *layout[REMEMBERED_LAYOUTS];
  int64_t count;
} layout_memo;

typedef struct side {
  const int64_t *strides;
  int64_t unit;
} side;

static side side_of(const dop_tensor *tensor) {
  return (side){tensor->strides, dop_stride_unit(tensor)};
}

static const dop_copy_layout *make_layout(dop_node *node, const dop_tensor *piece, side from,
                                          side to, dop_error *error) {
  const int64_t width = dop_width(piece->dtype);
  dop_dims dims;
  dop_dims_init(&dims);
  for (int32_t d = 0; d < piece->rank; d++) {
    dop_dims_add(
        &dims,
        (dop_dim){piece->shape[d],
                  {[DOP_FROM] = from.strides[d] * from.unit, [DOP_TO] = to.strides[d] * to.unit}});
  }
  dop_dims_sort(&dims, DOP_TO);
  dop_dims_merge(&dims);
  const int64_t run_bytes = dop_dims_take_run(&dims, DOP_FROM, DOP_TO, width);
  const size_t dim_bytes = (size_t)dims.rank * sizeof(dop_dim);
  dop_copy_layout *layout = dop_node_allocate(node, sizeof *layout + dim_bytes, error);
  if (!layout) return NULL;
  *layout =
      (dop_copy_layout){run_bytes, dims.count, dims.rank, memcpy(layout + 1, dims.dim, dim_bytes)};
  return layout;
}

dop_status dop_plan_whole_copy(dop_node *node, dop_copying *copying, dop_error *error) {
  const dop_tensor *from = &node->inputs[0];
  dop_copy_piece *piece = dop_node_allocate(node, sizeof *piece, error);
  if (!piece) return DOP_ERROR_MEMORY;
  piece->layout = make_layout(node, from, side_of(from), side_of(&node->outputs[0]), error);
  *copying = (dop_copying){.dtype = from->dtype,
                           .uniform = true,
                           .bytes = dop_element_count(from) * dop_width(from->dtype),
                           .piece_count = 1,
                           .pieces = piece};
  return piece->layout ? DOP_OK : DOP_ERROR_MEMORY;
}

static const dop_copy_layout *layout_of(dop_node *node, layout_memo *memo, const dop_tensor *piece,
                                        side in_whole, bool splitting, dop_error *error) {
  for (int64_t i = 0; i < dop_min(memo->count, REMEMBERED_LAYOUTS); i++) {
    if (dop_same_layout(memo->piece[i], piece)) return memo->layout[i];
  }
  const int64_t slot = memo->count++ % REMEMBERED_LAYOUTS;
  memo->piece[slot] = piece;
  memo->layout[slot] = make_layout(node, piece, splitting ? in_whole : side_of(piece),
                                   splitting ? side_of(piece) : in_whole, error);
  return memo->layout[slot];
}

dop_status dop_prepare_pieces(dop_node *node, bool splitting, dop_error *error) {
  const dop_tensor *whole = splitting ? node->inputs : node->outputs;
  const dop_tensor *tensors = splitting ? node->outputs : node->inputs;
  const int32_t count = splitting ? node->output_count : node->input_count;
  const int32_t axis = dop_axis(node, whole->rank);
  const int64_t unit = dop_stride_unit(whole);
  const dop_tad_pack *slices = NULL;
  DOP_TRY(dop_pack_along(node, whole, ~dop_axis_range(axis, 1), &slices, error));
  dop_copy_piece *pieces = dop_node_allocate(node, (size_t)count * sizeof *pieces, error);
  if (!pieces) return DOP_ERROR_MEMORY;

  dop_copying copying = {.dtype = whole->dtype,
                         .splitting = splitting,
                         .uniform = true,
                         .bytes = dop_element_count(whole) * dop_width(whole->dtype),
                         .piece_count = count,
                         .pieces = pieces};
  layout_memo memo = {.count = 0};
  int64_t slice = 0;
  for (int32_t i = 0; i < count; i++) {
    const bool one_slice = tensors[i].rank < whole->rank;
    const side in_whole = {one_slice ? slices->strides : whole->strides, unit};
    pieces[i].offset = dop_tad_pack_offset(slices, slice) * unit;
    pieces[i].layout = layout_of(node, &memo, &tensors[i], in_whole, splitting, error);
    if (!pieces[i].layout) return DOP_ERROR_MEMORY;
    copying.uniform &= pieces[i].layout == pieces[0].layout;
    slice += one_slice ? 1 : tensors[i].shape[axis];
  }
  if (copying.uniform && count > 1) copying.step = pieces[1].offset;
  return DOP_PREPARE_HELPER(copy, node, &copying, error);
}

dop_status dop_check_piece_count(int64_t count, dop_error *error) {
  if (count <= DOP_MAX_OPERANDS) return DOP_OK;
  return DOP_FAIL(error, DOP_ERROR_SHAPE, "there would be %" PRId64 " outputs; %d is the most",
                  count, DOP_MAX_OPERANDS);
}
