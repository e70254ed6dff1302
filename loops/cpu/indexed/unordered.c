#include "loops/cpu/indexed/unordered.h"

#include "loops/cpu/reduce/fold.h"

void dop_partials_prepare(dop_partials *partials, const dop_lane_walk *walk, int64_t table_bytes,
                          int64_t indices) {
  const dop_reduction *reduction = &walk->access.reduction;
  *partials =
      (dop_partials){walk, table_bytes, 0, dop_round_up(table_bytes, DOP_WORKSPACE_ALIGNMENT)};
  if (walk->listed || reduction->ordered || reduction->to_bool || !reduction->include_self) return;
  partials->most_workers = dop_min(
      dop_min(indices / walk->grain, indices / dop_ceil_div(table_bytes, DOP_CPU_PARTIAL_BYTES)),
      DOP_CPU_MAX_WORKERS);
}

DOP_INLINE bool has_nan(const char *table, int64_t bytes, dop_dtype type) {
  int found = 0;
  for (int64_t b = 0; b < bytes; b += dop_width(type))
    found |= dop_is_nan(dop_load_bits(table + b, dop_width(type)), type);
  return found;
}

bool dop_partials_suit(const dop_partials *partials, const char *table) {
  switch (partials->walk->access.reduction.type) {
    case DOP_F16: return !has_nan(table, partials->table_bytes, DOP_F16);
    case DOP_BF16: return !has_nan(table, partials->table_bytes, DOP_BF16);
    case DOP_F32: return !has_nan(table, partials->table_bytes, DOP_F32);
    case DOP_F64: return !has_nan(table, partials->table_bytes, DOP_F64);
    default: return true;
  }
}

typedef struct partial_tasks {
  const dop_partials *partials;
  const dop_cpu_loops *loops;
  const dop_entries *entries;
  char *scratch;
  int64_t workers;
} partial_tasks;

static const dop_row_pair whole_table = {0, 0};

static bool reduce_stretch(const void *data, int64_t worker) {
  const partial_tasks *tasks = data;
  const dop_lane_walk *walk = tasks->partials->walk;
  dop_access access = walk->access;
  const dop_entries entries = {&walk->lookup, &access,
                               tasks->scratch + worker * tasks->partials->worker_bytes,
                               tasks->entries->index, tasks->entries->values};
  if (access.reduction.fold == DOP_FOLD_ADD) {
    /* What is to be subtracted is summed here. */
    access.reduction.dest_mask = 0;
    access.fill = (dop_pattern){{0, 0}};
  }
  access.run_bytes = tasks->partials->table_bytes;
  tasks->loops->fill_rows(&entries, &whole_table, 1);
  const dop_visit visit = {walk->dims.dim, walk->dims.rank, walk->element_loop, &entries};
  return dop_visit_range(&visit, dop_part_begin(walk->dims.count, tasks->workers, worker),
                         dop_part_begin(walk->dims.count, tasks->workers, worker + 1));
}

static void merge_elements(void *data, int64_t begin, int64_t end) {
  const partial_tasks *tasks = data;
  dop_access access = tasks->partials->walk->access;
  const int32_t width = dop_width(access.reduction.type);
  access.run_bytes = (end - begin) * width;
  for (int64_t worker = 0; worker < tasks->workers; worker++) {
    const dop_entries entries = {
        NULL, &access, tasks->entries->table + begin * width, NULL,
        tasks->scratch + worker * tasks->partials->worker_bytes + begin * width};
    tasks->loops->fold_rows[dop_fold_number(&access.reduction)](&entries, &whole_table, 1);
  }
}

bool dop_reduce_partials(const dop_partials *partials, dop_queue *queue, char *scratch,
                         const dop_entries *entries) {
  const int32_t width = dop_width(partials->walk->access.reduction.type);
  partial_tasks tasks = {partials, dop_loops_for(queue), entries, scratch,
                         dop_min(partials->most_workers, dop_parallel_threads(queue))};
  dop_queue_note_kernel(queue, DOP_CPU_KERNEL_partials);
  if (!dop_run_tasks(queue, tasks.workers, reduce_stretch, &tasks)) return false;
  dop_parallel_for(queue, partials->table_bytes / width, dop_grain(width * tasks.workers),
                   merge_elements, &tasks);
  return true;
}
