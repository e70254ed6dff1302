#include "lowering.h"

#include <declops/op.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct lowering {
  const node_spec *node;
  const operand *inputs;
  dop_context *context;
  lowered *result;
  dop_error *error;
} lowering;

static dop_tensor view_of(const lowering *call, int32_t input) {
  const operand *x = &call->inputs[input];
  return (dop_tensor){.device = call->node->device,
                      .rank = (int32_t)x->rank,
                      .dtype = element_type_of(x->type).dtype,
                      .shape = x->shape};
}

static void pass_inputs(const lowering *call) {
  for (int32_t i = 0; i < call->node->input_count; i++) {
    const dop_tensor view = view_of(call, i);
    dop_context_set_input(call->context, i, &view);
  }
}

static bool is_empty(const operand *x) {
  for (size_t d = 0; d < x->rank; d++) {
    if (x->shape[d] == 0) return true;
  }
  return false;
}

static bool is_single(const operand *x) {
  for (size_t d = 0; d < x->rank; d++) {
    if (x->shape[d] != 1) return false;
  }
  return true;
}

/* The product of the extents in [from, to). That of an empty tensor may wrap. */
static int64_t count_of(const operand *x, size_t from, size_t to) {
  uint64_t count = 1;
  for (size_t d = from; d < to; d++) count *= (uint64_t)x->shape[d];
  return (int64_t)count;
}

/* The extent of an input that is broadcast to a rank. */
static int64_t broadcast_extent(const operand *x, int32_t rank, int32_t d) {
  const int32_t own = d - (rank - (int32_t)x->rank);
  return own < 0 ? 1 : x->shape[own];
}

static void broadcast_strides(const operand *x, int32_t rank, int64_t *strides) {
  int64_t step = is_empty(x) ? 0 : 1;
  for (int32_t d = rank - 1; d >= 0; d--) {
    const int64_t extent = broadcast_extent(x, rank, d);
    strides[d] = extent == 1 ? 0 : step;
    step *= extent;
  }
}

/* -1 if it is out of range, which the op reports. */
static int64_t resolve_axis(int64_t axis, const operand *x) {
  const int64_t rank = (int64_t)x->rank;
  if (axis < -rank || axis >= rank) return -1;
  return axis < 0 ? axis + rank : axis;
}

/* Beside an input with data, the host's Concat ignores an empty one of any shape. Exported models
 * lean on that for a cache that starts empty. */
static void lower_concat(const lowering *call) {
  const node_spec *node = call->node;
  dop_context_set_int(call->context, "axis", node->axis);
  pass_inputs(call);

  int32_t model = 0;
  while (model < node->input_count && is_empty(&call->inputs[model])) model++;
  if (model == node->input_count) model = 0;
  const int64_t axis = resolve_axis(node->axis, &call->inputs[model]);
  if (axis < 0) return;
  dop_tensor nothing = view_of(call, model);
  int64_t shape[DOP_MAX_RANK];
  bool is_hollow = false; /* the output is empty at any length */
  for (int32_t d = 0; d < nothing.rank; d++) {
    shape[d] = nothing.shape[d];
    is_hollow |= d != axis && shape[d] == 0;
  }
  nothing.shape = shape;
  for (int32_t i = 0; i < node->input_count; i++) {
    const operand *x = &call->inputs[i];
    if (!is_empty(x)) continue;
    shape[axis] = is_hollow && axis < (int64_t)x->rank ? x->shape[axis] : 0;
    dop_context_set_input(call->context, i, &nothing);
  }
}

static dop_status cut_evenly(const lowering *call, int64_t *sizes) {
  const node_spec *node = call->node;
  const int64_t axis = resolve_axis(node->axis, &call->inputs[0]);
  const int64_t extent = axis < 0 ? 0 : call->inputs[0].shape[axis];
  const int64_t pieces = node->output_count;
  const int64_t size = extent / pieces + (extent % pieces != 0);
  const int64_t last = extent - size * (pieces - 1);
  if (last < 0 || (last != size && !node->allows_short_last)) {
    return dop_error_set(call->error, DOP_ERROR_SHAPE,
                         "an extent of %" PRId64 " cannot be split evenly in %" PRId64, extent,
                         pieces);
  }
  for (int64_t i = 0; i < pieces; i++) sizes[i] = i + 1 < pieces ? size : last;
  return DOP_OK;
}

static dop_status lower_split(const lowering *call) {
  const node_spec *node = call->node;
  dop_context_set_int(call->context, "axis", node->axis);
  pass_inputs(call);
  const unaligned_int64 *given = node->has_sizes_input ? call->inputs[1].shape : node->list;
  const size_t count = node->has_sizes_input ? call->inputs[1].rank : node->list_length;
  if (count != 0 && count != (size_t)node->output_count) {
    return dop_error_set(call->error, DOP_ERROR_VALUE, "split lists %zu sizes for %d outputs",
                         count, node->output_count);
  }
  int64_t *sizes = calloc((size_t)node->output_count, sizeof *sizes);
  if (sizes == NULL) return dop_error_set(call->error, DOP_ERROR_MEMORY, "out of memory");
  if (count != 0) memcpy(sizes, given, count * sizeof *sizes);
  const dop_status status = count == 0 ? cut_evenly(call, sizes) : DOP_OK;
  dop_context_set_ints(call->context, "sizes", sizes, node->output_count);
  free(sizes);
  return status;
}

/* A copy of the input, viewed with its axes permuted. */
static dop_status lower_transpose(const lowering *call) {
  const node_spec *node = call->node;
  dop_tensor view = view_of(call, 0);
  if (node->list != NULL && node->list_length != (size_t)view.rank) {
    return dop_error_set(call->error, DOP_ERROR_VALUE, "perm lists %zu axes for a rank of %d",
                         node->list_length, view.rank);
  }
  int64_t dense[DOP_MAX_RANK];
  broadcast_strides(&call->inputs[0], view.rank, dense);
  int64_t shape[DOP_MAX_RANK];
  int64_t strides[DOP_MAX_RANK];
  bool used[DOP_MAX_RANK] = {false};
  for (int32_t d = 0; d < view.rank; d++) {
    const int64_t from = node->list != NULL ? node->list[d] : view.rank - 1 - d;
    if (from < 0 || from >= view.rank || used[from]) {
      return dop_error_set(call->error, DOP_ERROR_VALUE,
                           "perm[%d] is %" PRId64 ", but must be a new axis in [0, %d)", d, from,
                           view.rank);
    }
    used[from] = true;
    shape[d] = view.shape[from];
    strides[d] = dense[from];
  }
  view.shape = shape;
  view.strides = strides;
  dop_context_set_input(call->context, 0, &view);
  return DOP_OK;
}

/* One side is a scalar of any rank, unless the model's declaration was stale. Then both are
 * broadcast, and each element has a scalar of its own. */
static dop_status lower_compare(const lowering *call) {
  const bool swapped = is_single(&call->inputs[0]) && !is_single(&call->inputs[1]);
  const operand *left = &call->inputs[swapped], *right = &call->inputs[!swapped];
  const int32_t rank = (int32_t)(left->rank > right->rank ? left->rank : right->rank);
  int64_t shape[DOP_MAX_RANK];
  for (int32_t d = 0; d < rank; d++) {
    const int64_t a = broadcast_extent(left, rank, d), b = broadcast_extent(right, rank, d);
    if (a != b && a != 1 && b != 1) {
      return dop_error_set(call->error, DOP_ERROR_SHAPE,
                           "the extents %" PRId64 " and %" PRId64 " do not broadcast", a, b);
    }
    shape[d] = a == 1 ? b : a;
  }
  int64_t strides[DOP_MAX_RANK];
  dop_tensor view = view_of(call, 0);
  view.rank = rank;
  view.shape = shape;
  view.strides = strides;
  broadcast_strides(left, rank, strides);
  dop_context_set_input(call->context, 0, &view);
  broadcast_strides(right, rank, strides);
  if (is_single(right)) {
    view.rank = 0;
  } else {
    dop_context_set_ints(call->context, "along", shape, 0);
  }
  dop_context_set_input(call->context, 1, &view);
  dop_context_set_string(call->context, "op", call->node->onnx->predicates[swapped]);
  call->result->inputs = swapped ? WIRED_SWAPPED : WIRED_IN_ORDER;
  return DOP_OK;
}

/* Gives an input the axes `leading`, and then its own from `kept` on. */
static void regroup(const lowering *call, int32_t input, const int64_t *leading, int32_t count,
                    size_t kept) {
  const operand *x = &call->inputs[input];
  int64_t shape[DOP_MAX_RANK + 2];
  dop_tensor view = view_of(call, input);
  for (view.rank = 0; view.rank < count; view.rank++) shape[view.rank] = leading[view.rank];
  for (size_t d = kept; d < x->rank; d++) shape[view.rank++] = x->shape[d];
  view.shape = shape;
  dop_context_set_input(call->context, input, &view);
}

/* A tuple of length 0 names the whole tensor, as does a 0 on an added axis of one element. */
static void pass_zero_index(const lowering *call, const int64_t *shape, int32_t rank) {
  dop_tensor zeros = view_of(call, 1);
  zeros.rank = rank;
  zeros.shape = shape;
  zeros.strides = (const int64_t[]){0, 0, 0};
  dop_context_set_input(call->context, 1, &zeros);
  call->result->inputs = WIRED_ZERO_INDEX;
}

/* The host asks less than ONNX does: the tuples are dealt evenly to the batches whatever their
 * shape, and none is looked at if the output is empty. */
static void lower_gather_nd(const lowering *call) {
  const operand *x = &call->inputs[0], *index = &call->inputs[1];
  dop_context_set_int(call->context, "batch_dims", call->node->batch_dims);
  pass_inputs(call);
  const size_t batch_dims = (size_t)call->node->batch_dims;
  if (index->rank == 0 || batch_dims > x->rank) return;
  const size_t list_rank = index->rank - 1, length = (size_t)index->shape[list_rank];
  if (length > x->rank - batch_dims) return;

  lowered *out = call->result;
  for (size_t d = 0; d < list_rank; d++) out->shape[out->rank++] = index->shape[d];
  for (size_t d = batch_dims + length; d < x->rank; d++) out->shape[out->rank++] = x->shape[d];
  const bool has_output = !is_empty(&(operand){x->type, out->shape, (size_t)out->rank});
  const bool follows_onnx = length > 0 && batch_dims <= list_rank &&
                            memcmp(x->shape, index->shape, batch_dims * sizeof *x->shape) == 0;
  if (has_output && follows_onnx) return;
  const int64_t batches = count_of(x, 0, batch_dims);
  const int64_t tuples = has_output ? count_of(index, 0, list_rank) : 0;
  if (tuples != 0 && (batches <= 0 || tuples % batches != 0)) return;

  out->is_reshaped = true;
  dop_context_set_int(call->context, "batch_dims", 1);
  regroup(call, 0, (const int64_t[]){batches, 1}, length == 0 ? 2 : 1, batch_dims);
  const int64_t list[] = {batches, tuples == 0 ? 0 : tuples / batches, 1};
  if (length == 0) {
    pass_zero_index(call, list, 3);
  } else {
    regroup(call, 1, list, 2, list_rank);
  }
}

static void lower_scatter_nd(const lowering *call) {
  const operand *dest = &call->inputs[0], *index = &call->inputs[1], *src = &call->inputs[2];
  pass_inputs(call);
  if (index->rank == 0) return;
  const size_t list_rank = index->rank - 1;
  if (index->shape[list_rank] != 0 || src->rank < list_rank ||
      memcmp(src->shape, index->shape, list_rank * sizeof *src->shape) != 0) {
    return;
  }
  lowered *out = call->result;
  out->is_reshaped = true;
  for (size_t d = 0; d < dest->rank; d++) out->shape[out->rank++] = dest->shape[d];
  const int64_t list[] = {count_of(index, 0, list_rank), 1};
  regroup(call, 0, (const int64_t[]){1}, 1, 0);
  pass_zero_index(call, list, 2);
  regroup(call, 2, list, 1, list_rank);
}

dop_status node_lower(const node_spec *node, const operand *inputs, dop_context *context,
                      lowered *result, dop_error *error) {
  for (int32_t i = 0; i < node->input_count; i++) {
    if (inputs[i].rank > DOP_MAX_RANK) {
      return dop_error_set(error, DOP_ERROR_UNSUPPORTED, "input %d has rank %zu; the most is %d", i,
                           inputs[i].rank, DOP_MAX_RANK);
    }
  }
  const lowering call = {node, inputs, context, result, error};
  *result = (lowered){.inputs = WIRED_IN_ORDER};
  if (operator_has_index(node->onnx)) dop_context_set_string(context, "index_mode", "signed");
  if (operator_writes_by_index(node->onnx)) {
    dop_context_set_string(context, "reduce", node->reduction);
  }
  switch (node->onnx->form) {
    case FORM_CONCAT: lower_concat(&call); return DOP_OK;
    case FORM_SPLIT: return lower_split(&call);
    case FORM_TRANSPOSE: return lower_transpose(&call);
    case FORM_COMPARE: return lower_compare(&call);
    case FORM_GATHER:
    case FORM_SCATTER: dop_context_set_int(context, "axis", node->axis); break;
    case FORM_GATHER_ND: lower_gather_nd(&call); return DOP_OK;
    case FORM_SCATTER_ND: lower_scatter_nd(&call); return DOP_OK;
    case FORM_WHERE: break;
  }
  pass_inputs(&call);
  return DOP_OK;
}
