#include "loops/cpu/index/bags.h"

#include "loops/cpu/index/check.h"

dop_bags dop_bags_of(const dop_bagging *form, const dop_launch *launch) {
  return (dop_bags){form,
                    form->index_input == DOP_NO_INPUT ? NULL : launch->inputs[form->index_input],
                    launch->inputs[form->offsets_input]};
}

typedef struct offset_tasks {
  const dop_bags *bags;
  int64_t parts;
} offset_tasks;

static bool part_ascends(const void *data, int64_t part) {
  const offset_tasks *tasks = data;
  const dop_bags *bags = tasks->bags;
  const int64_t end = dop_part_begin(bags->form->bag_count, tasks->parts, part + 1);
  int64_t bag = dop_part_begin(bags->form->bag_count, tasks->parts, part);
  int64_t previous = 0;
  for (; bag <= end; bag++) {
    const int64_t offset = dop_raw_offset_at(bags, bag);
    if (offset < previous) return false;
    previous = offset;
  }
  return previous <= bags->form->index_count;
}

dop_status dop_check_offsets(const dop_bags *bags, const dop_launch *launch, dop_error *error) {
  const dop_bagging *form = bags->form;
  const int64_t last = form->offsets_stride ? form->bag_count : 0;
  const offset_tasks tasks = {bags, dop_task_count(launch->queue, last, DOP_CPU_CHECK_GRAIN)};
  if (tasks.parts > 1 && dop_run_tasks(launch->queue, tasks.parts, part_ascends, &tasks)) {
    return DOP_OK;
  }
  for (int64_t i = 0, previous = 0; i <= last; i++) {
    const int64_t offset = dop_raw_offset_at(bags, i);
    if (offset < previous || offset > form->index_count) {
      return dop_launch_bad_index(launch, form->offsets_input, i, offset, previous,
                                  form->index_count + 1, error);
    }
    previous = offset;
  }
  return DOP_OK;
}

dop_status dop_check_bagged_indices(const dop_bags *bags, const dop_launch *launch,
                                    dop_error *error) {
  const dop_bagging *form = bags->form;
  const dop_index_rule *rule = &form->rule;
  if (!bags->index) return DOP_OK;
  const int64_t end = dop_offset_at(bags, form->bag_count);
  for (int64_t i = dop_offset_at(bags, 0); i < end; i++) {
    const int64_t value = dop_load_index(bags->index + i * form->index_stride, rule->width);
    if (dop_resolve_index(value, rule->extent[0], rule->mode) == DOP_SLOT_BAD) {
      return dop_launch_bad_index(launch, form->index_input, i, value,
                                  dop_lowest_index(rule->extent[0], rule->mode), rule->extent[0],
                                  error);
    }
    if (form->index_stride == 0) break;
  }
  return DOP_OK;
}

dop_status dop_report_bagged_index(const dop_bags *bags, const dop_launch *launch,
                                   dop_error *error) {
  DOP_TRY(dop_check_bagged_indices(bags, launch, error));
  return dop_report_vanished_index(&bags->form->rule, launch, bags->form->index_input, error);
}

int64_t dop_bag_work(const dop_bags *bags) {
  const int64_t count = bags->form->bag_count;
  return count + dop_max(dop_offset_at(bags, count) - dop_offset_at(bags, 0), 0);
}

void dop_share_bags(const dop_bags *bags, int64_t work, int64_t shares, int64_t *first_bag) {
  first_bag[0] = 0;
  first_bag[shares] = bags->form->bag_count;
  for (int64_t share = 1; share < shares; share++) {
    const int64_t work_before = dop_offset_at(bags, 0) + dop_part_begin(work, shares, share);
    int64_t low = first_bag[share - 1];
    for (int64_t high = bags->form->bag_count; low < high;) {
      const int64_t middle = high - (high - low) / 2;
      if (dop_offset_at(bags, middle) + middle <= work_before) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    first_bag[share] = low;
  }
}

void dop_find_heavy_bags(const dop_bags *bags, int64_t threads, int64_t least,
                         dop_heavy_bags *heavy) {
  heavy->count = 0;
  if (threads == 1) return;
  /* Such a bag cannot lie inside one of these shares, so it opens one. */
  const int64_t shares = 2 * threads;
  const int64_t work = dop_bag_work(bags);
  int64_t first_bag[2 * DOP_CPU_MAX_WORKERS + 1];
  dop_share_bags(bags, work, shares, first_bag);
  for (int64_t share = 0; share < shares; share++) {
    const int64_t bag = first_bag[share];
    if (bag == first_bag[share + 1]) continue;
    const dop_stretch whole = {bag, dop_offset_at(bags, bag), dop_offset_at(bags, bag + 1)};
    const int64_t terms = whole.last - whole.first;
    if (terms >= least && terms > work / shares) heavy->bag[heavy->count++] = whole;
  }
}

bool dop_take_light_bags(const dop_heavy_bags *heavy, int64_t begin, int64_t end,
                         bool (*take)(const void *data, int64_t part, int64_t begin, int64_t end),
                         const void *data, int64_t part) {
  for (int64_t i = 0; i < heavy->count; i++) {
    const int64_t bag = heavy->bag[i].bag;
    if (bag < begin || bag >= end) continue;
    if (!take(data, part, begin, bag)) return false;
    begin = bag + 1;
  }
  return take(data, part, begin, end);
}
