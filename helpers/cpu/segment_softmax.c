#include "helpers/segment_softmax.h"

#include "loops/cpu/index/check.h"
#include "loops/cpu/paths.h"
#include "loops/cpu/reduce/fold.h"
#include "loops/cpu/reduce/softmax.h"

/* With no grouping given, the workspace holds one, in i64. Skipped rows are a last group. */
typedef struct softmax_state {
  dop_segment_softmax_args args;
  dop_strip_job job;
  size_t groups_at;
  size_t order_at;
  size_t offsets_at;
} softmax_state;

static void reserve_grouping(softmax_state *state, dop_node *node) {
  const dop_grouping_shape *shape = &state->args.shape;
  dop_bagging *form = &state->args.bagging;
  form->index_stride = form->offsets_stride = form->rule.width = sizeof(int64_t);
  state->groups_at = dop_workspace_add(&node->workspace_bytes, shape->rows, sizeof(int64_t));
  state->order_at = dop_workspace_add(&node->workspace_bytes, shape->rows, sizeof(int64_t));
  state->offsets_at = dop_workspace_add(&node->workspace_bytes, shape->size + 1, sizeof(int64_t));
}

dop_status dop_cpu_segment_softmax_prepare(dop_node *node, const dop_segment_softmax_args *args,
                                           dop_error *error) {
  softmax_state *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  state->args = *args;
  if (args->bagging.index_input == DOP_NO_INPUT) reserve_grouping(state, node);
  state->job = dop_softmax_job(node, &state->args.bagging, args->kind);
  return DOP_OK;
}

static dop_status report_id(const dop_grouping_shape *shape, const dop_launch *launch,
                            int64_t position, int64_t id, dop_error *error) {
  return dop_launch_bad_index(launch, DOP_INDEX_INPUT, position, id,
                              dop_lowest_index(shape->size, shape->mode), shape->size, error);
}

/* A counting sort, which reads each id once. */
static dop_status group_ids(const softmax_state *state, const dop_launch *launch, dop_bags *bags,
                            dop_error *error) {
  const dop_grouping_shape shape = state->args.shape;
  const char *ids = launch->inputs[DOP_INDEX_INPUT];
  int64_t *groups = (int64_t *)((char *)launch->workspace + state->groups_at);
  int64_t *order = (int64_t *)((char *)launch->workspace + state->order_at);
  int64_t *offsets = (int64_t *)((char *)launch->workspace + state->offsets_at);
  *bags = (dop_bags){&state->args.bagging, (const char *)order, (const char *)offsets};
  memset(offsets, 0, (size_t)(shape.size + 1) * sizeof *offsets);
  for (int64_t i = 0; i < shape.rows; i++) {
    const int64_t id = dop_load_index(ids + i * shape.id_stride, shape.width);
    const int64_t slot = dop_resolve_index(id, shape.size, shape.mode);
    if (slot == DOP_SLOT_BAD) return report_id(&shape, launch, i, id, error);
    groups[i] = slot < 0 ? shape.size : slot;
    offsets[groups[i]]++;
  }
  for (int64_t g = 0; g < shape.size; g++) offsets[g + 1] += offsets[g];
  for (int64_t i = shape.rows - 1; i >= 0; i--) {
    __builtin_prefetch(order + offsets[groups[dop_max(i - 32, 0)]] - 1, 1);
    order[--offsets[groups[i]]] = i;
  }
  return DOP_OK;
}

typedef struct grouping_fault {
  int32_t input;
  int64_t position;
  int64_t value;
} grouping_fault;

static grouping_fault first_fault(const dop_grouping_shape *shape, const dop_launch *launch) {
  for (int64_t i = 0; i < shape->rows; i++) {
    int64_t value = 0;
    const int32_t input = dop_grouping_fault(shape, launch->inputs[DOP_INDEX_INPUT],
                                             launch->inputs[DOP_GROUP_OFFSETS_INPUT],
                                             launch->inputs[DOP_GROUP_ORDER_INPUT], i, &value);
    if (input) return (grouping_fault){input, i, value};
  }
  return (grouping_fault){0};
}

/* Less than dop_grouping_fault checks, but enough if it holds at every position: the order then
 * names each row once, so every id has been seen. */
DOP_INLINE bool positions_match(const dop_launch *launch, int64_t begin, int64_t end,
                                int32_t width) {
  const dop_grouping_shape shape = ((const softmax_state *)launch->node->state)->args.shape;
  const char *ids = launch->inputs[DOP_INDEX_INPUT];
  const char *offsets = launch->inputs[DOP_GROUP_OFFSETS_INPUT];
  const char *order = launch->inputs[DOP_GROUP_ORDER_INPUT];
  int64_t before = dop_load_index(order + dop_max(begin - 1, 0) * shape.order_stride, width);
  for (int64_t i = begin; i < end; i++) {
    const char *later = order + dop_min(i + DOP_CPU_AHEAD_ROWS, end - 1) * shape.order_stride;
    dop_prefetch(ids, (uint64_t)dop_load_index(later, width) * (uint64_t)shape.id_stride);
    const int64_t row = dop_load_index(order + i * shape.order_stride, width);
    if ((uint64_t)row >= (uint64_t)shape.rows) return false;
    int64_t slot = dop_load_index(ids + row * shape.id_stride, width);
    if (DOP_UNLIKELY((uint64_t)slot >= (uint64_t)shape.size)) {
      slot = dop_resolve_index(slot, shape.size, shape.mode);
      if (slot == DOP_SLOT_BAD) return false;
      if (slot == DOP_SLOT_SKIPPED) slot = shape.size;
    }
    const char *bounds = offsets + slot * shape.offsets_stride;
    if (slot < shape.size && i >= dop_load_index(bounds + shape.offsets_stride, width))
      return false;
    /* A row that does not follow the one before it must open its group. */
    const uint64_t past = (uint64_t)i - (uint64_t)dop_load_index(bounds, width);
    if (past > ((uint64_t)INT64_MAX & -(uint64_t)(before < row))) return false;
    before = row;
  }
  return true;
}

typedef struct check_tasks {
  const dop_launch *launch;
  const dop_grouping_shape *shape;
  int64_t parts;
} check_tasks;

static bool part_matches(const void *data, int64_t part) {
  const check_tasks *tasks = data;
  const int64_t begin = dop_part_begin(tasks->shape->rows, tasks->parts, part);
  const int64_t end = dop_part_begin(tasks->shape->rows, tasks->parts, part + 1);
  return tasks->shape->width == 8 ? positions_match(tasks->launch, begin, end, 8)
                                  : positions_match(tasks->launch, begin, end, 4);
}

static dop_status check_grouping(const dop_segment_softmax_args *args, const dop_bags *bags,
                                 const dop_launch *launch, dop_error *error) {
  DOP_TRY(dop_check_offsets(bags, launch, error));
  const int64_t rows = args->shape.rows;
  if (rows == 0) return DOP_OK;
  const check_tasks tasks = {launch, &args->shape,
                             dop_task_count(launch->queue, rows, dop_grain(DOP_CPU_LINE_BYTES))};
  if (dop_run_tasks(launch->queue, tasks.parts, part_matches, &tasks)) return DOP_OK;
  const grouping_fault fault = first_fault(&args->shape, launch);
  if (!fault.input)
    return dop_report_vanished_index(&args->ids.rule, launch, DOP_INDEX_INPUT, error);
  if (fault.input == DOP_INDEX_INPUT) {
    return report_id(&args->shape, launch, fault.position, fault.value, error);
  }
  return dop_launch_bad_index(launch, fault.input, fault.position, fault.value, 0, DOP_MISMATCH,
                              error);
}

/* They come last in the order. False if that has changed, and names no row. */
static bool fill_skipped_rows(const dop_bags *bags, const dop_launch *launch, uint64_t bits) {
  const dop_bagging *form = bags->form;
  if (form->row.count == 0) return true;
  for (int64_t i = dop_offset_at(bags, form->bag_count); i < form->index_count; i++) {
    const int64_t row = dop_load_index(bags->index + i * form->index_stride, form->rule.width);
    if ((uint64_t)row >= (uint64_t)form->index_count) return false;
    char *out = (char *)launch->outputs[0] + row * form->out_stride;
    for (int64_t c = 0; c < form->row.count; c++) {
      dop_store_bits(out + dop_dims_offset(&form->row, DOP_BAG_OUT, c), bits,
                     dop_width(form->dtype));
    }
  }
  return true;
}

dop_status dop_cpu_segment_softmax(const dop_launch *launch, dop_error *error) {
  const softmax_state *state = launch->node->state;
  const dop_segment_softmax_args *args = &state->args;
  const dop_bagging *form = &args->bagging;
  dop_bags bags;
  if (form->index_input == DOP_NO_INPUT) {
    dop_queue_note_route(launch->queue, "sorted");
    dop_queue_note_path(launch->queue, DOP_CPU_PATH_softmax_ungrouped);
    DOP_TRY(group_ids(state, launch, &bags, error));
  } else {
    dop_queue_note_route(launch->queue, "strips");
    dop_queue_note_path(launch->queue, DOP_CPU_PATH_softmax_grouped);
    bags = dop_bags_of(form, launch);
    DOP_TRY(check_grouping(args, &bags, launch, error));
  }
  if (dop_visit_strips(&bags, launch, &state->job) &&
      fill_skipped_rows(&bags, launch, dop_skipped_softmax(args->kind, form->dtype))) {
    return DOP_OK;
  }
  return dop_report_vanished_index(&form->rule, launch, form->index_input, error);
}
