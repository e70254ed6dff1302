#include "loops/cpu/index/check.h"

#include <stdio.h>

#include "loops/cpu/index/resolve.h"

/* The lanes and the walk, less the dimensions along which the index only repeats itself. */
static void distinct_entries(dop_dims *dims, const dop_indexing *indexing) {
  *dims = indexing->lanes;
  dop_dims_add_all(dims, &indexing->walk);
  for (int32_t d = dims->rank - 1; d >= 0 && dims->count > 0; d--) {
    if (dims->dim[d].stride[DOP_INDEX] == 0) dop_dims_remove(dims, d);
  }
}

void dop_index_check_prepare(dop_index_check *check, const dop_indexing *indexing) {
  const dop_index_rule *rule = &indexing->rule;
  const int64_t least = rule->width == 8 ? INT64_MIN : INT32_MIN;
  const int64_t most = rule->width == 8 ? INT64_MAX : INT32_MAX;
  const int64_t lowest = rule->mode == DOP_INDEX_PADDED
                             ? least
                             : dop_max(dop_lowest_index(rule->extent[0], rule->mode), least);
  check->indexing = indexing;
  check->needed =
      rule->mode != DOP_INDEX_SKIP && (rule->mode != DOP_INDEX_CLAMP || indexing->slots.count == 0);
  check->bounds.low = (uint64_t)lowest;
  check->bounds.span = (uint64_t)dop_min(rule->extent[0] - 1, most) - (uint64_t)lowest;
  distinct_entries(&check->dims, indexing);
  for (int32_t d = 0; d < check->dims.rank; d++) {
    dop_dim *dim = &check->dims.dim[d];
    *dim = (dop_dim){dim->extent, {[DOP_INDEX] = dim->stride[DOP_INDEX]}};
  }
  dop_dims_sort(&check->dims, DOP_INDEX);
  dop_dims_merge(&check->dims);
}

typedef struct tuple_check {
  dop_resolver resolver;
  const char *index;
} tuple_check;

static bool check_tuples(const void *data, const dop_block *block) {
  const tuple_check *check = data;
  return dop_resolve_block(&check->resolver, check->index, block, NULL, NULL);
}

bool dop_indices_are_good(const dop_index_check *check, dop_queue *queue, const char *index) {
  if (!check->needed) return true;
  const dop_indexing *indexing = check->indexing;
  const dop_index_rule *rule = &indexing->rule;
  const dop_bounds bounds = {index, check->bounds.low, check->bounds.span};
  const tuple_check tuples = {{rule, &indexing->slots, 0}, index};
  dop_visit visit = {check->dims.dim, check->dims.rank, check_tuples, &tuples};
  if (rule->depth == 1 && rule->extent[0] > 0) {
    dop_queue_note_path(queue, DOP_CPU_PATH_check_indices);
    visit.loop = dop_loops_for(queue)->check[rule->width == 8];
    visit.data = &bounds;
  }
  return dop_visit_all(queue, &visit, check->dims.count, DOP_CPU_CHECK_GRAIN);
}

typedef struct first_bad {
  int64_t position;
  int64_t value;
  int64_t extent;
} first_bad;

typedef struct bad_search {
  const dop_index_rule *rule;
  const char *index;
  first_bad *found;
} bad_search;

static bool search_block(const void *data, const dop_block *block) {
  const bad_search *search = data;
  const dop_index_rule *rule = search->rule;
  const int64_t *down = block->strip_step;
  const int64_t *step = block->column_step;
  for (int64_t r = 0; r < block->strips; r++) {
    for (int64_t c = 0; c < block->columns; c++) {
      const int64_t position =
          block->at[DOP_POSITION] + r * down[DOP_POSITION] + c * step[DOP_POSITION];
      if (position > search->found->position) break;
      const char *entry =
          search->index + block->at[DOP_INDEX] + r * down[DOP_INDEX] + c * step[DOP_INDEX];
      for (int32_t part = 0; part < rule->depth; part++) {
        const int64_t value = dop_load_index(entry + part * rule->component_stride, rule->width);
        if (dop_resolve_index(value, rule->extent[part], rule->mode) != DOP_SLOT_BAD) continue;
        *search->found = (first_bad){position + part, value, rule->extent[part]};
        break;
      }
    }
  }
  return true;
}

dop_status dop_report_vanished_index(const dop_index_rule *rule, const dop_launch *launch,
                                     int32_t input, dop_error *error) {
  const int64_t extent = rule->extent[0];
  dop_launch_bad_index(launch, input, -1, extent, dop_lowest_index(extent, rule->mode), extent,
                       error);
  (void)snprintf(error->message, sizeof error->message,
                 "%s changed during the call, and for a time held a value out of range",
                 launch->node->schema->inputs[input].name);
  return DOP_ERROR_INDEX;
}

dop_status dop_report_bad_index(const dop_indexing *indexing, const dop_launch *launch,
                                int32_t input, dop_error *error) {
  dop_dims dims;
  distinct_entries(&dims, indexing);
  dop_dims_sort(&dims, DOP_POSITION);
  first_bad found = {INT64_MAX, 0, 0};
  const bad_search search = {&indexing->rule, launch->inputs[input], &found};
  const dop_visit visit = {dims.dim, dims.rank, search_block, &search};
  dop_visit_whole(&visit, dims.count);
  if (found.position == INT64_MAX) {
    return dop_report_vanished_index(&indexing->rule, launch, input, error);
  }
  return dop_launch_bad_index(launch, input, found.position, found.value,
                              dop_lowest_index(found.extent, indexing->rule.mode), found.extent,
                              error);
}
