#include "loops/cpu/indexed/unordered.h"

#include "loops/cpu/reduce/fold.h"

void dop_unordered_prepare(dop_unordered *unordered, const dop_pass *pass, int64_t table_bytes,
                           int64_t indices) {
  const dop_reduction *reduction = &pass->access.reduction;
  *unordered =
      (dop_unordered){pass, table_bytes, 0, dop_round_up(table_bytes, DOP_WORKSPACE_ALIGNMENT)};
  if (pass->listed || reduction->ordered || reduction->to_bool || !reduction->include_self) return;
  unordered->most_workers = dop_min(
      dop_min(indices / pass->grain, indices / dop_ceil_div(table_bytes, DOP_CPU_PARTIAL_BYTES)),
      DOP_CPU_MAX_WORKERS);
}

DOP_INLINE bool has_nan(const char *table, int64_t bytes, dop_dtype type) {
  int found = 0;
  for (int64_t b = 0; b < bytes; b += dop_width(type))
    found |= dop_is_nan(dop_load_bits(table + b, dop_width(type)), type);
  return found;
}

bool dop_unordered_suit(const dop_unordered *unordered, const char *table) {
  switch (unordered->pass->access.reduction.type) {
    case DOP_F16: return !has_nan(table, unordered->table_bytes, DOP_F16);
    case DOP_BF16: return !has_nan(table, unordered->table_bytes, DOP_BF16);
    case DOP_F32: return !has_nan(table, unordered->table_bytes, DOP_F32);
    case DOP_F64: return !has_nan(table, unordered->table_bytes, DOP_F64);
    default: return true;
  }
}

typedef struct unordered_tasks {
  const dop_unordered *unordered;
  const dop_cpu_loops *loops;
  const dop_entries *entries;
  char *scratch;
  int64_t workers;
} unordered_tasks;

static const dop_row_pair whole_table = {0, 0};

static bool reduce_stretch(const void *data, int64_t worker) {
  const unordered_tasks *tasks = data;
  const dop_pass *pass = tasks->unordered->pass;
  dop_access access = pass->access;
  const dop_entries entries = {&pass->lookup, &access,
                               tasks->scratch + worker * tasks->unordered->worker_bytes,
                               tasks->entries->index, tasks->entries->values};
  if (access.reduction.fold == DOP_FOLD_ADD) {
    /* What is to be subtracted is summed here. */
    access.reduction.dest_mask = 0;
    access.fill = (dop_pattern){{0, 0}};
  }
  access.run_bytes = tasks->unordered->table_bytes;
  tasks->loops->fill_rows(&entries, &whole_table, 1);
  const dop_visit visit = {pass->dims.dim, pass->dims.rank, pass->element_loop, &entries};
  return dop_visit_range(&visit, dop_part_begin(pass->dims.count, tasks->workers, worker),
                         dop_part_begin(pass->dims.count, tasks->workers, worker + 1));
}

static void merge_elements(void *data, int64_t begin, int64_t end) {
  const unordered_tasks *tasks = data;
  dop_access access = tasks->unordered->pass->access;
  const int32_t width = dop_width(access.reduction.type);
  access.run_bytes = (end - begin) * width;
  for (int64_t worker = 0; worker < tasks->workers; worker++) {
    const dop_entries entries = {
        NULL, &access, tasks->entries->table + begin * width, NULL,
        tasks->scratch + worker * tasks->unordered->worker_bytes + begin * width};
    tasks->loops->fold_rows[dop_fold_number(&access.reduction)](&entries, &whole_table, 1);
  }
}

bool dop_run_unordered(const dop_unordered *unordered, dop_queue *queue, char *scratch,
                       const dop_entries *entries) {
  const int32_t width = dop_width(unordered->pass->access.reduction.type);
  unordered_tasks tasks = {unordered, dop_loops_for(queue), entries, scratch,
                           dop_min(unordered->most_workers, dop_parallel_threads(queue))};
  dop_queue_note_path(queue, DOP_CPU_PATH_partials);
  if (!dop_run_tasks(queue, tasks.workers, reduce_stretch, &tasks)) return false;
  dop_parallel_for(queue, unordered->table_bytes / width, dop_grain(width * tasks.workers),
                   merge_elements, &tasks);
  return true;
}
