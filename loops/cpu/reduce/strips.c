#include "loops/cpu/reduce/strips.h"

/* About the bytes that could be copied while a loop works on one element. */
enum { ELEMENT_WORK = 16 };
/* Threads that share a row have a cache line or more each. */
enum { PART_COLUMNS = 64 };

typedef struct strip_tasks {
  dop_strip model;
  dop_column_loop *loop;
  dop_dims runs; /* of contiguous columns */
  int64_t run_columns;
  const int64_t *first_bag;
  int64_t parts; /* of every row, when there are too few bags to share */
} strip_tasks;

static int64_t strip_columns(int64_t left) {
  return left >= 8 ? dop_min(left / 8 * 8, DOP_STRIP_COLUMNS) : left >= 4 ? 4 : 1;
}

/* The columns [begin, end) of the strip's bag. */
static bool visit_bag(const strip_tasks *tasks, dop_strip *strip, int64_t begin, int64_t end) {
  const int64_t width = dop_width(strip->bags.form->dtype);
  const int64_t step[] = {width, width, strip->extra_step, strip->values_step};
  int64_t run = begin > 0 ? begin / tasks->run_columns : 0;
  for (int64_t done = begin - run * tasks->run_columns; begin < end; begin += strip->columns) {
    for (int s = DOP_BAG_X; s <= DOP_BAG_VALUES; s++) {
      strip->at[s] = dop_dims_offset(&tasks->runs, s, run) + done * step[s];
    }
    strip->columns = strip_columns(dop_min(tasks->run_columns - done, end - begin));
    if (!tasks->loop(strip)) return false;
    done += strip->columns;
    if (done == tasks->run_columns) {
      run++;
      done = 0;
    }
  }
  return true;
}

static int64_t part_begin(const strip_tasks *tasks, int64_t part) {
  const int64_t columns = tasks->model.bags.form->row.count;
  const int64_t units = dop_ceil_div(columns, PART_COLUMNS);
  return dop_min(dop_part_begin(units, tasks->parts, part) * PART_COLUMNS, columns);
}

static bool visit_share(const void *data, int64_t task) {
  const strip_tasks *tasks = data;
  const int64_t share = task / tasks->parts;
  const int64_t first_column = part_begin(tasks, task % tasks->parts);
  const int64_t last_column = part_begin(tasks, task % tasks->parts + 1);
  dop_strip strip = tasks->model;
  const int64_t end = tasks->first_bag[share + 1];
  const int64_t limit = dop_offset_at(&strip.bags, end);
  strip.last = dop_offset_at(&strip.bags, tasks->first_bag[share]);
  for (strip.bag = tasks->first_bag[share]; strip.bag < end; strip.bag++) {
    strip.first = strip.last;
    strip.last = dop_bag_end(&strip.bags, strip.bag, strip.first, limit);
    if (!visit_bag(tasks, &strip, first_column, last_column)) return false;
  }
  return true;
}

bool dop_visit_strips(const dop_bags *bags, const dop_launch *launch, dop_column_loop *loop,
                      int choice) {
  const dop_bagging *form = bags->form;
  if (form->bag_count == 0 || form->row.count == 0) return true;
  int64_t first_bag[DOP_CPU_MOST_SHARES + 1];
  strip_tasks tasks = {
      {.launch = launch, .bags = *bags, .choice = choice}, loop, form->row, 1, first_bag, 1};
  const int64_t *step = dop_columns_of(&form->row)->stride;
  if (step[DOP_BAG_X] == dop_width(form->dtype) && step[DOP_BAG_OUT] == step[DOP_BAG_X]) {
    tasks.model.extra_step = step[DOP_BAG_EXTRA];
    tasks.model.values_step = step[DOP_BAG_VALUES];
    tasks.run_columns = dop_dims_remove(&tasks.runs, tasks.runs.rank - 1).extent;
  }
  const int64_t work = dop_bag_work(bags);
  const int64_t elements = dop_min(work, INT64_MAX / form->row.count) * form->row.count;
  const int64_t wanted = dop_task_count(launch->queue, elements, dop_grain(ELEMENT_WORK));
  const int64_t shares = dop_min(wanted, dop_min(form->bag_count, DOP_CPU_MOST_SHARES));
  tasks.parts = dop_min(wanted / shares, dop_ceil_div(form->row.count, PART_COLUMNS));
  dop_share_bags(bags, work, shares, first_bag);
  return dop_run_tasks(launch->queue, shares * tasks.parts, visit_share, &tasks);
}

dop_status dop_run_strips(const dop_bagging *form, const dop_launch *launch, dop_column_loop *loop,
                          int choice, dop_error *error) {
  const dop_bags bags = dop_bags_of(form, launch);
  dop_queue_note_route(launch->queue, "strips");
  DOP_TRY(dop_check_offsets(&bags, launch, error));
  if (form->row.count == 0) return dop_check_bagged_indices(&bags, launch, error);
  if (dop_visit_strips(&bags, launch, loop, choice)) return DOP_OK;
  return dop_report_bagged_index(&bags, launch, error);
}
