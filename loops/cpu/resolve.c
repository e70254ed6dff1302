#include "loops/cpu/resolve.h"

const dop_lookup dop_offset_lookup = {DOP_INDEX_SKIP, 8, INT64_MAX, 1};

/* The offset of a row's first lane, and the steps from lane to lane and from slot to slot. */
typedef struct placing {
  int64_t lane;
  int64_t lane_step;
  int64_t stride;
} placing;

/* In one pass, if every index is a plain slot. Else false. */
DOP_INLINE bool resolve_plain(const dop_index_rule *rule, const char *index, int64_t step,
                              int64_t count, placing place, int64_t *restrict offsets,
                              int32_t width, int32_t depth) {
  const int64_t component_stride = rule->component_stride;
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i++) {
    int64_t slot = 0;
    dop_prefetch(index, (i + DOP_CPU_BATCH) * step);
    for (int32_t c = 0; c < depth; c++) {
      const int64_t part = dop_load_index(index + i * step + c * component_stride, width);
      if (DOP_UNLIKELY((uint64_t)part >= (uint64_t)rule->extent[c])) return false;
      slot = slot * rule->extent[c] + part;
    }
    offsets[i] = place.lane + i * place.lane_step + slot * place.stride;
  }
  return true;
}

DOP_INLINE bool resolve_plain_by_depth(const dop_index_rule *rule, const char *index, int64_t step,
                                       int64_t count, placing place, int64_t *offsets,
                                       int32_t width) {
  switch (rule->depth) {
    case 1: return resolve_plain(rule, index, step, count, place, offsets, width, 1);
    case 2: return resolve_plain(rule, index, step, count, place, offsets, width, 2);
    default: return resolve_plain(rule, index, step, count, place, offsets, width, rule->depth);
  }
}

static bool resolve_row(const dop_resolver *resolver, const char *index, const dop_block *batch,
                        int64_t row, int64_t *offsets) {
  const int64_t count = batch->columns;
  const int64_t step = batch->column_step[DOP_INDEX];
  index += batch->at[DOP_INDEX] + row * batch->row_step[DOP_INDEX];
  const dop_index_rule *rule = resolver->rule;
  const placing place = {resolver->bias + batch->at[DOP_TABLE] + row * batch->row_step[DOP_TABLE],
                         batch->column_step[DOP_TABLE],
                         dop_columns_of(resolver->slots)->stride[DOP_TABLE]};
  const bool scattered = resolver->slots->rank > 1;
  if (!scattered &&
      (rule->width == 8 ? resolve_plain_by_depth(rule, index, step, count, place, offsets, 8)
                        : resolve_plain_by_depth(rule, index, step, count, place, offsets, 4))) {
    return true;
  }
  for (int64_t i = 0; i < count; i++) {
    int32_t bad = 0;
    const int64_t slot = dop_resolve_entry(rule, index + i * step, &bad);
    if (slot == DOP_SLOT_BAD) return false;
    offsets[i] = slot == DOP_SLOT_SKIPPED ? slot
                                          : place.lane + i * place.lane_step +
                                                dop_dims_offset(resolver->slots, DOP_TABLE, slot);
  }
  return true;
}

bool dop_resolve_block(const dop_resolver *resolver, const char *index, const dop_block *block,
                       dop_batch_loop *loop, const void *data) {
  int64_t offsets[DOP_CPU_BATCH];
  const int64_t most_rows = block->rows == 1 ? 1 : dop_max(DOP_CPU_BATCH / block->columns, 1);
  dop_block batch = *block;
  for (int64_t r = 0; r < block->rows; r += most_rows) {
    for (int64_t c = 0; c < block->columns; c += DOP_CPU_BATCH) {
      batch.rows = dop_min(most_rows, block->rows - r);
      batch.columns = dop_min(DOP_CPU_BATCH, block->columns - c);
      dop_block_offsets(block, r, c, batch.at);
      for (int64_t row = 0; row < batch.rows; row++) {
        if (!resolve_row(resolver, index, &batch, row, offsets + row * batch.columns)) return false;
      }
      if (loop && !loop(data, &batch, offsets)) return false;
    }
  }
  return true;
}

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
    dop_queue_note_kernel(queue, DOP_CPU_KERNEL_check_indices);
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
  const int64_t *down = block->row_step;
  const int64_t *step = block->column_step;
  for (int64_t r = 0; r < block->rows; r++) {
    for (int64_t c = 0; c < block->columns; c++) {
      const int64_t position =
          block->at[DOP_POSITION] + r * down[DOP_POSITION] + c * step[DOP_POSITION];
      if (position > search->found->position) break;
      const char *entry =
          search->index + block->at[DOP_INDEX] + r * down[DOP_INDEX] + c * step[DOP_INDEX];
      int32_t bad = 0;
      if (dop_resolve_entry(rule, entry, &bad) != DOP_SLOT_BAD) continue;
      *search->found = (first_bad){
          position + bad, dop_load_index(entry + bad * rule->component_stride, rule->width),
          rule->extent[bad]};
    }
  }
  return true;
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
  return dop_launch_bad_index(launch, input, found.position, found.value,
                              dop_lowest_index(found.extent, indexing->rule.mode), found.extent,
                              error);
}
