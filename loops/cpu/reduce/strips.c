#include "loops/cpu/reduce/strips.h"

#include "loops/cpu/paths.h"

typedef struct strip_tasks {
  dop_strip model;
  const dop_strip_loops *loops;
  dop_dims runs; /* of contiguous columns */
  int64_t run_columns;
  const int64_t *first_bag;
  int64_t parts; /* of every row, when there are too few bags to share */
  const dop_heavy_bags *heavy;
} strip_tasks;

/* The columns [begin, end) of a row, strip by strip. */
typedef struct column_walk {
  int64_t begin;
  int64_t end;
  int64_t most;
} column_walk;

static bool next_strip(const strip_tasks *tasks, column_walk *walk, dop_strip *strip) {
  if (walk->begin == walk->end) return false;
  const int64_t width = dop_width(strip->bags.form->dtype);
  const int64_t step[] = {width, width, strip->extra_step, strip->values_step};
  const int64_t run = walk->begin / tasks->run_columns;
  const int64_t done = walk->begin % tasks->run_columns;
  for (int s = DOP_BAG_X; s <= DOP_BAG_VALUES; s++) {
    strip->rows[s].at = dop_dims_offset(&tasks->runs, s, run) + done * step[s];
  }
  const int64_t left =
      dop_min(dop_min(tasks->run_columns - done, walk->end - walk->begin), walk->most);
  strip->columns = left >= 8 ? left / 8 * 8 : left >= 4 ? 4 : 1;
  walk->begin += strip->columns;
  return true;
}

static bool visit_long_bag(const strip_tasks *tasks, column_walk columns, dop_stretch bag,
                           int64_t parts) {
  for (dop_strip strip = tasks->model; next_strip(tasks, &columns, &strip);) {
    if (!tasks->loops->take_long_bag(&strip, bag, parts)) return false;
  }
  return true;
}

static void visit_list(const strip_tasks *tasks, column_walk columns, const dop_term_list *list) {
  columns.most = dop_min(columns.most, tasks->loops->term_cells / dop_max(list->count, 1));
  for (dop_strip strip = tasks->model; next_strip(tasks, &columns, &strip);) {
    tasks->loops->take_list(&strip, list);
  }
}

static int64_t part_begin(const strip_tasks *tasks, int64_t part) {
  const int64_t columns = tasks->model.bags.form->row.count;
  const int64_t units = dop_ceil_div(columns, DOP_CPU_PART_COLUMNS);
  return dop_min(dop_part_begin(units, tasks->parts, part) * DOP_CPU_PART_COLUMNS, columns);
}

static int64_t widest_strip(const strip_tasks *tasks) {
  return dop_min(tasks->run_columns, DOP_CPU_STRIP_COLUMNS);
}

static bool visit_bags(const void *data, int64_t part, int64_t begin, int64_t end) {
  const strip_tasks *tasks = data;
  const dop_bags *bags = &tasks->model.bags;
  const int64_t widest = widest_strip(tasks);
  const column_walk columns = {part_begin(tasks, part), part_begin(tasks, part + 1), widest};
  dop_bag_walk walk = {begin,
                       end,
                       dop_offset_at(bags, begin),
                       dop_offset_at(bags, end),
                       dop_min(DOP_CPU_BAG_CELLS / widest, DOP_CPU_LISTED_TERMS),
                       dop_min(tasks->loops->term_cells / widest, DOP_CPU_LISTED_TERMS),
                       tasks->loops->writes_bags};
  walk.limit = dop_max(walk.limit, walk.first);
  dop_term_list list;
  while (walk.bag < walk.end) {
    const int64_t next = walk.bag;
    if (!dop_list_bags(bags, &walk, &list)) return false;
    if (list.bag_count > 0) visit_list(tasks, columns, &list);
    if (walk.bag > next) continue;
    const dop_stretch bag = {next, walk.first, dop_bag_end(bags, next, walk.first, walk.limit)};
    if (!visit_long_bag(tasks, columns, bag, 1)) return false;
    walk.bag++;
    walk.first = bag.last;
  }
  return true;
}

static bool visit_share(const void *data, int64_t task) {
  const strip_tasks *tasks = data;
  const int64_t *share = tasks->first_bag + task / tasks->parts;
  return dop_take_light_bags(tasks->heavy, share[0], share[1], visit_bags, tasks,
                             task % tasks->parts);
}

dop_strip_scratch dop_reserve_strip_scratch(dop_node *node, const dop_bagging *form, size_t bytes) {
  size_t total = node->workspace_bytes;
  const size_t at = dop_workspace_add(&total, 1, bytes);
  if (form->row.count == 0 || form->index_count < dop_least_heavy_terms(form->row.count) ||
      total > node->workspace_limit) {
    return (dop_strip_scratch){0};
  }
  node->workspace_bytes = total;
  return (dop_strip_scratch){at, bytes};
}

static dop_strip model_strip(const dop_bags *bags, const dop_launch *launch,
                             const dop_strip_job *job) {
  const dop_bagging *form = bags->form;
  return (dop_strip){
      .queue = launch->queue,
      .bags = *bags,
      .choice = job->choice,
      .rows = {{(char *)launch->inputs[0], 0, form->x_stride},
               {launch->outputs[0], 0, form->out_stride},
               {(char *)job->extra, 0, form->extra_stride},
               {(char *)job->values, 0, form->values_stride}},
      .scratch = job->scratch.bytes > 0 ? (char *)launch->workspace + job->scratch.at : NULL};
}

bool dop_visit_strips(const dop_bags *bags, const dop_launch *launch, const dop_strip_job *job) {
  const dop_bagging *form = bags->form;
  dop_queue *queue = launch->queue;
  if (form->bag_count == 0 || form->row.count == 0) return true;
  int64_t first_bag[DOP_CPU_MOST_SHARES + 1];
  dop_heavy_bags heavy;
  strip_tasks tasks = {
      model_strip(bags, launch, job), job->loops, form->row, 1, first_bag, 1, &heavy};
  const int64_t *step = dop_columns_of(&form->row)->stride;
  if (step[DOP_BAG_X] == dop_width(form->dtype) && step[DOP_BAG_OUT] == step[DOP_BAG_X]) {
    tasks.model.extra_step = step[DOP_BAG_EXTRA];
    tasks.model.values_step = step[DOP_BAG_VALUES];
    tasks.run_columns = dop_dims_remove(&tasks.runs, tasks.runs.rank - 1).extent;
  }
  const int64_t work = dop_bag_work(bags);
  const int64_t elements = dop_min(work, INT64_MAX / form->row.count) * form->row.count;
  const int64_t wanted = dop_task_count(queue, elements, dop_grain(DOP_CPU_STRIP_ELEMENT_BYTES));
  const int64_t shares = dop_min(wanted, dop_min(form->bag_count, DOP_CPU_MOST_SHARES));
  const int64_t threads =
      wanted > 1 ? dop_min(dop_min(wanted, dop_parallel_threads(queue)), DOP_CPU_MAX_WORKERS) : 1;
  tasks.parts = dop_min(wanted / shares, dop_ceil_div(form->row.count, DOP_CPU_PART_COLUMNS));
  /* Where the parts of a row can occupy the threads, no bag holds them up. */
  const bool may_share = tasks.model.scratch && tasks.parts < threads;
  dop_find_heavy_bags(bags, may_share ? threads : 1, dop_least_heavy_terms(tasks.run_columns),
                      &heavy);
  dop_share_bags(bags, work, shares, first_bag);
  if (tasks.parts > 1) dop_queue_note_path(queue, DOP_CPU_PATH_strips_of_cut_rows);
  if (heavy.count > 0) dop_queue_note_path(queue, DOP_CPU_PATH_shared_bag);
  if (!dop_run_tasks(queue, shares * tasks.parts, visit_share, &tasks)) return false;
  const column_walk whole_row = {0, form->row.count, widest_strip(&tasks)};
  for (int64_t i = 0; i < heavy.count; i++) {
    if (!visit_long_bag(&tasks, whole_row, heavy.bag[i], threads)) return false;
  }
  return true;
}

dop_status dop_run_strips(const dop_bagging *form, const dop_launch *launch,
                          const dop_strip_job *job, dop_error *error) {
  const dop_bags bags = dop_bags_of(form, launch);
  dop_queue_note_route(launch->queue, "strips");
  DOP_TRY(dop_check_offsets(&bags, launch, error));
  if (form->row.count == 0) return dop_check_bagged_indices(&bags, launch, error);
  if (dop_visit_strips(&bags, launch, job)) return DOP_OK;
  return dop_report_bagged_index(&bags, launch, error);
}

void dop_find_later_pages(const dop_strip *strip, const dop_term_list *list, int operand) {
  const dop_strip_rows rows = strip->rows[operand];
  const int64_t bytes = strip->columns * dop_width(strip->bags.form->dtype);
  if (!strip->bags.index || bytes <= 2 * DOP_CPU_LINE_BYTES) return;
  for (int64_t i = 0; i < list->count; i++) {
    dop_prefetch(rows.first, dop_strip_offset(rows, list->row[i + DOP_CPU_AHEAD_SHORT_ROWS]));
  }
}
