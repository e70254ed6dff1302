#include "lowering.h"

#include <declops/op.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct lowering {
  const node_spec *node;
  const operand *inputs;
  dop_context *context;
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

  int32_t filled = 0;
  while (filled < node->input_count && is_empty(&call->inputs[filled])) filled++;
  if (filled == node->input_count) return;
  const int64_t axis = resolve_axis(node->axis, &call->inputs[filled]);
  if (axis < 0) return;
  dop_tensor nothing = view_of(call, filled);
  int64_t shape[DOP_MAX_RANK];
  for (int32_t d = 0; d < nothing.rank; d++) shape[d] = d == axis ? 0 : nothing.shape[d];
  nothing.shape = shape;
  for (int32_t i = 0; i < node->input_count; i++) {
    if (is_empty(&call->inputs[i])) dop_context_set_input(call->context, i, &nothing);
  }
}

static dop_status set_equal_sizes(const lowering *call) {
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
  int64_t *sizes = calloc((size_t)pieces, sizeof *sizes);
  if (sizes == NULL) return dop_error_set(call->error, DOP_ERROR_MEMORY, "out of memory");
  for (int64_t i = 0; i < pieces; i++) sizes[i] = i + 1 < pieces ? size : last;
  dop_context_set_ints(call->context, "sizes", sizes, pieces);
  free(sizes);
  return DOP_OK;
}

static dop_status lower_split(const lowering *call) {
  const node_spec *node = call->node;
  dop_context_set_int(call->context, "axis", node->axis);
  pass_inputs(call);
  const int64_t *sizes = node->has_sizes_input ? call->inputs[1].shape : node->list;
  const size_t count = node->has_sizes_input ? call->inputs[1].rank : node->list_length;
  if (count == 0) return set_equal_sizes(call);
  if (count != (size_t)node->output_count) {
    return dop_error_set(call->error, DOP_ERROR_VALUE, "split lists %zu sizes for %d outputs",
                         count, node->output_count);
  }
  dop_context_set_ints(call->context, "sizes", sizes, (int64_t)count);
  return DOP_OK;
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
  int64_t step = is_empty(&call->inputs[0]) ? 0 : 1; /* an empty shape's product may overflow */
  for (int32_t d = view.rank - 1; d >= 0; d--) {
    dense[d] = step;
    step *= view.shape[d];
  }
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

/* The scalar may have any rank. Broadcasting then gives the other side leading ones. */
static dop_status lower_compare(const lowering *call, bool *swapped) {
  *swapped = !is_single(&call->inputs[1]);
  if (*swapped && !is_single(&call->inputs[0])) {
    return dop_error_set(call->error, DOP_ERROR_SHAPE,
                         "the model declares one side a scalar, but neither is");
  }
  dop_tensor x = view_of(call, *swapped ? 1 : 0);
  dop_tensor scalar = view_of(call, *swapped ? 0 : 1);
  const int32_t added = scalar.rank > x.rank ? scalar.rank - x.rank : 0;
  int64_t shape[DOP_MAX_RANK];
  for (int32_t d = 0; d < added + x.rank; d++) shape[d] = d < added ? 1 : x.shape[d - added];
  x.rank += added;
  x.shape = shape;
  scalar.rank = 0;
  dop_context_set_string(call->context, "op", call->node->onnx->predicates[*swapped]);
  dop_context_set_input(call->context, 0, &x);
  dop_context_set_input(call->context, 1, &scalar);
  return DOP_OK;
}

dop_status node_lower(const node_spec *node, const operand *inputs, dop_context *context,
                      bool *swapped, dop_error *error) {
  for (int32_t i = 0; i < node->input_count; i++) {
    if (inputs[i].rank > DOP_MAX_RANK) {
      return dop_error_set(error, DOP_ERROR_UNSUPPORTED, "input %d has rank %zu; the most is %d", i,
                           inputs[i].rank, DOP_MAX_RANK);
    }
  }
  const lowering call = {node, inputs, context, error};
  *swapped = false;
  if (operator_has_index(node->onnx)) dop_context_set_string(context, "index_mode", "signed");
  if (operator_writes_by_index(node->onnx)) {
    dop_context_set_string(context, "reduce", node->reduction);
  }
  switch (node->onnx->form) {
    case FORM_CONCAT: lower_concat(&call); return DOP_OK;
    case FORM_SPLIT: return lower_split(&call);
    case FORM_TRANSPOSE: return lower_transpose(&call);
    case FORM_COMPARE: return lower_compare(&call, swapped);
    case FORM_GATHER:
    case FORM_SCATTER: dop_context_set_int(context, "axis", node->axis); break;
    case FORM_GATHER_ND: dop_context_set_int(context, "batch_dims", node->batch_dims); break;
    case FORM_SCATTER_ND:
    case FORM_WHERE: break;
  }
  pass_inputs(&call);
  return DOP_OK;
}
