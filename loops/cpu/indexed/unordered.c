#include "loops/cpu/indexed/unordered.h"

#include "loops/cpu/reduce/fold.h"

DOP_INLINE bool has_nan(const char *table, int64_t bytes, dop_dtype type) {
  int found = 0;
  for (int64_t b = 0; b < bytes; b += dop_width(type))
    found |= dop_is_nan(dop_load_bits(table + b, dop_width(type)), type);
  return found;
}

bool dop_has_nan(const char *table, int64_t bytes, dop_dtype type) {
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, type, T, break, return has_nan(table, bytes, T_dtype));
  return false;
}

typedef struct unordered_tasks {
  const dop_pass *pass;
  int64_t table_bytes;
  const dop_cpu_loops *loops;
  const dop_entries *entries;
  char *scratch;
  int64_t workers;
} unordered_tasks;

static const dop_row_pair whole_table = {0, 0};

static bool reduce_stretch(const void *data, int64_t worker) {
  const unordered_tasks *tasks = data;
  const dop_pass *pass = tasks->pass;
  dop_access access = pass->access;
  const dop_entries entries = {&pass->lookup, &access,
                               tasks->scratch + worker * dop_own_table_bytes(tasks->table_bytes),
                               tasks->entries->index, tasks->entries->values};
  if (access.reduction.fold == DOP_FOLD_ADD) {
    /* What is to be subtracted is summed here. */
    access.reduction.dest_mask = 0;
    access.fill = (dop_pattern){{0, 0}};
  }
  access.run_bytes = tasks->table_bytes;
  tasks->loops->fill_rows(&entries, &whole_table, 1);
  const dop_visit visit = {pass->dims.dim, pass->dims.rank, pass->element_loop, &entries};
  return dop_visit_range(&visit, dop_part_begin(pass->dims.count, tasks->workers, worker),
                         dop_part_begin(pass->dims.count, tasks->workers, worker + 1));
}

static void merge_elements(void *data, int64_t begin, int64_t end) {
  const unordered_tasks *tasks = data;
  dop_access access = tasks->pass->access;
  const int32_t width = dop_width(access.reduction.type);
  access.run_bytes = (end - begin) * width;
  for (int64_t worker = 0; worker < tasks->workers; worker++) {
    const dop_entries entries = {
        NULL, &access, tasks->entries->table + begin * width, NULL,
        tasks->scratch + worker * dop_own_table_bytes(tasks->table_bytes) + begin * width};
    tasks->loops->fold_rows[dop_fold_number(&access.reduction)](&entries, &whole_table, 1);
  }
}

bool dop_run_unordered(const dop_pass *pass, int64_t table_bytes, int64_t workers, dop_queue *queue,
                       char *scratch, const dop_entries *entries) {
  const int32_t width = dop_width(pass->access.reduction.type);
  unordered_tasks tasks = {pass, table_bytes, dop_loops_for(queue), entries, scratch, workers};
  dop_queue_note_path(queue, DOP_CPU_PATH_partials);
  if (!dop_run_tasks(queue, tasks.workers, reduce_stretch, &tasks)) return false;
  dop_parallel_for(queue, table_bytes / width, dop_grain(width * tasks.workers), merge_elements,
                   &tasks);
  return true;
}
