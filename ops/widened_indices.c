#include "ops/widened_indices.h"

#include "helpers/cast.h"
#include "helpers/large_index.h"
#include "ops/schema.h"
#include "runtime/large_index.h"
#include "runtime/queue.h"
#include "shape/shape_info.h"

typedef struct widened_index {
  struct widened_index *next;
  dop_given_index given;
  size_t workspace_at;
  dop_node_memory cast; /* the node as the cast's helper left it */
} widened_index;

/* The workspace holds the indices, and then the op's own. */
typedef struct dop_widening {
  widened_index *first;
  size_t bytes;
  const dop_tensor *given_inputs;
  size_t given_limit;
  dop_node_memory op; /* the node as the op left it */
  dop_kernel *op_kernel;
} dop_widening;

static dop_status begin_widening(dop_owned_node *owned, dop_error *error) {
  const dop_node *node = &owned->node;
  dop_widening *widening = dop_node_allocate(&owned->node, sizeof *widening, error);
  if (!widening) return DOP_ERROR_MEMORY;
  widening->given_inputs = dop_arena_copy(&owned->arena, node->inputs, (size_t)node->input_count,
                                          sizeof(dop_tensor), error);
  if (!widening->given_inputs) return DOP_ERROR_MEMORY;
  widening->given_limit = node->workspace_limit;
  owned->widening = widening;
  return DOP_OK;
}

/* Row-major and dense, except that an axis which only repeats stays so. */
static dop_status describe_copy(dop_node *node, int32_t input, dop_tensor *copy, dop_error *error) {
  int64_t strides[DOP_MAX_RANK];
  int64_t count = 1;
  for (int32_t d = copy->rank - 1; d >= 0; d--) {
    strides[d] = copy->strides[d] ? count : 0;
    if (strides[d]) count *= copy->shape[d];
  }
  dop_tensor layout = *copy;
  layout.strides = strides;
  int64_t checked[DOP_MAX_RANK];
  DOP_TRY(dop_tensor_check(&layout, node->schema->inputs[input].name, checked, error));
  int64_t *info =
      dop_node_allocate(node, dop_shape_info_words_at_rank(copy->rank) * sizeof *info, error);
  if (!info) return DOP_ERROR_MEMORY;
  dop_shape_info_fill(&layout, DOP_ORDER_C, 0, info);
  copy->shape = dop_shape_info_shape(info);
  copy->strides = dop_shape_info_strides(info);
  return DOP_OK;
}

static dop_status plan_cast(dop_node *node, const dop_tensor *given, const dop_tensor *copy,
                            widened_index *index, dop_error *error) {
  dop_cast_args args = {
      .from = given->dtype, .to = copy->dtype, .saturate = given->dtype == DOP_U64};
  dop_dims_init(&args.dims);
  dop_dims_init(&index->given.dims);
  for (int32_t d = 0; d < given->rank; d++) {
    const int64_t stride = dop_byte_stride(given, d);
    dop_dims_add(&index->given.dims, (dop_dim){given->shape[d], {stride}});
    if (stride == 0 && given->shape[d] > 0) continue;
    dop_dims_add(&args.dims,
                 (dop_dim){given->shape[d],
                           {[DOP_CAST_X] = stride, [DOP_CAST_OUT] = dop_byte_stride(copy, d)}});
  }
  dop_dims_merge(&args.dims);
  dop_owned_node *owned = (dop_owned_node *)node;
  index->workspace_at =
      dop_workspace_add(&owned->widening->bytes, args.dims.count, (size_t)dop_width(copy->dtype));
  const dop_cpu_habits habits = owned->habits;
  const dop_status status = DOP_PREPARE_HELPER(cast, node, &args, error);
  index->cast = (dop_node_memory){*node, owned->arena, owned->habits};
  owned->habits = habits;
  node->state = NULL;
  return status;
}

dop_status dop_widen_index(dop_node *node, int32_t input, dop_dtype dtype, dop_error *error) {
  dop_owned_node *owned = (dop_owned_node *)node;
  if (node->inputs[input].dtype == dtype) return DOP_OK;
  if (!owned->widening) DOP_TRY(begin_widening(owned, error));
  dop_widening *widening = owned->widening;
  widened_index *index = dop_node_allocate(node, sizeof *index, error);
  if (!index) return DOP_ERROR_MEMORY;
  dop_tensor copy = node->inputs[input];
  copy.dtype = dtype;
  DOP_TRY(describe_copy(node, input, &copy, error));
  DOP_TRY(plan_cast(node, &node->inputs[input], &copy, index, error));
  ((dop_tensor *)node->inputs)[input] = copy;
  index->given.input = input;
  index->next = widening->first;
  widening->first = index;
  const size_t limit = widening->given_limit;
  if (limit != SIZE_MAX)
    node->workspace_limit = limit > widening->bytes ? limit - widening->bytes : 0;
  return DOP_OK;
}

static bool holds_indices(const dop_node *node, int32_t input) {
  return node->schema->inputs[input].flags & DOP_OPERAND_INDICES;
}

dop_status dop_widen_indices(dop_node *node, dop_error *error) {
  dop_dtype common = DOP_I32;
  for (int32_t i = 0; i < node->input_count; i++) {
    if (holds_indices(node, i) && dop_roomy_dtype(node->inputs[i].dtype) == DOP_I64)
      common = DOP_I64;
  }
  for (int32_t i = 0; i < node->input_count; i++) {
    if (holds_indices(node, i)) DOP_TRY(dop_widen_index(node, i, common, error));
  }
  return DOP_OK;
}

static dop_status run_cast(const dop_launch *launch, const widened_index *index, void *copy,
                           dop_error *error) {
  static const dop_op twins = {DOP_HELPER_KERNELS(cast)};
  dop_launch cast = *launch;
  cast.node = &index->cast.node;
  cast.inputs = &launch->inputs[index->given.input];
  cast.outputs = &copy;
  return dop_kernel_for(&twins, launch->node->device)(&cast, error);
}

/* Takes the status of the op's own kernel, and returns that of the run. */
static dop_status name_true_value(const dop_launch *launch, const dop_given_index *index,
                                  dop_status status, dop_error *error) {
#if DOP_HAS_CUDA
  if (launch->node->device.type == DOP_DEVICE_CUDA) {
    const bool may_report = status == DOP_OK && !launch->node->never_reports;
    return may_report ? dop_cuda_note_large_index(launch, index, error) : status;
  }
#endif
  if (status == DOP_ERROR_INDEX && error->input == index->input) {
    dop_name_large_index(error, dop_u64_at(index, launch->inputs[index->input], error->position));
  }
  return status;
}

static dop_status run_widened(const dop_launch *launch, dop_error *error) {
  const dop_node *node = launch->node;
  const dop_widening *widening = ((const dop_owned_node *)node)->widening;
  char *workspace = launch->workspace;
  const void *inputs[DOP_MOST_DECLARED]; /* no op that has an index is variadic */
  for (int32_t i = 0; i < node->input_count; i++) inputs[i] = launch->inputs[i];
  for (const widened_index *index = widening->first; index; index = index->next) {
    if (index->given.dims.count == 0) continue;
    inputs[index->given.input] = workspace + index->workspace_at;
    DOP_TRY(run_cast(launch, index, workspace + index->workspace_at, error));
  }
  dop_launch op = *launch;
  op.node = &widening->op.node;
  op.inputs = inputs;
  op.workspace = widening->bytes > 0 ? workspace + widening->bytes : workspace;
  dop_queue *queue = launch->queue;
  queue->offers_workspace = false; /* growing it would lose the indices */
  queue->workspace_used = op.node->workspace_bytes;
  dop_status status = widening->op_kernel(&op, error);
  queue->workspace_used += widening->bytes;
  for (const widened_index *index = widening->first; index; index = index->next) {
    if (node->inputs[index->given.input].dtype != DOP_U64) continue;
    status = name_true_value(launch, &index->given, status, error);
  }
  return status;
}

void dop_finish_widening(dop_owned_node *node) {
  dop_widening *widening = node->widening;
  widening->op = (dop_node_memory){node->node, node->arena, node->habits};
  widening->op_kernel = node->kernel;
  node->kernel = run_widened;
  node->habits.takes_workspace_itself = false;
  node->node.inputs = widening->given_inputs;
  node->node.workspace_limit = widening->given_limit;
  if (__builtin_add_overflow(node->node.workspace_bytes, widening->bytes,
                             &node->node.workspace_bytes)) {
    node->node.workspace_bytes = SIZE_MAX;
  }
}
