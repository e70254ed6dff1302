#include "helpers/pool_matches.h"

#include "loops/cpu/common/isa.h"
#include "loops/cpu/reduce/strips.h"

dop_status dop_cpu_pool_matches_prepare(dop_node *node, const dop_pool_matches_args *args,
                                        dop_error *error) {
  dop_pool_matches_args *state = node->state = dop_node_allocate(node, sizeof *state, error);
  if (!state) return DOP_ERROR_MEMORY;
  *state = *args;
  return DOP_OK;
}

static void match(const dop_strip *strip, const dop_term_list *list, char *kept) {
  const dop_reduction sum = dop_reduction_of(strip->bags.form->dtype, DOP_REDUCE_ADD, false);
  dop_find_later_pages(strip, list, DOP_BAG_X);
  if (strip->choice) dop_find_later_pages(strip, list, DOP_BAG_VALUES);
  dop_loops_for(strip->queue)->match_strips[dop_fold_number(&sum)](strip, list, kept);
}

static void take_list(const dop_strip *strip, const dop_term_list *list) {
  match(strip, list, NULL);
}

/* Its sums are in order, so there is no scratch, and only one part. */
static bool take_long_bag(const dop_strip *strip, dop_stretch left, int64_t parts) {
  (void)parts;
  char kept[DOP_KEPT_MATCH_BYTES] = {0};
  dop_term_list list;
  do {
    if (!dop_list_stretch(&strip->bags, dop_take_terms(&left, DOP_CPU_LISTED_TERMS), &list)) {
      return false;
    }
    match(strip, &list, kept);
  } while (left.first < left.last);
  return true;
}

dop_status dop_cpu_pool_matches(const dop_launch *launch, dop_error *error) {
  static const dop_strip_loops loops = {take_list, take_long_bag, INT64_MAX, true};
  const dop_pool_matches_args *args = launch->node->state;
  const dop_strip_job job = {.loops = &loops,
                             .choice = args->has_values,
                             .extra = launch->inputs[DOP_MATCH_KEYS],
                             .values = args->has_values ? launch->inputs[DOP_MATCH_VALUES] : NULL};
  dop_queue_note_path(launch->queue, DOP_CPU_PATH_matches);
  return dop_run_strips(&args->bagging, launch, &job, error);
}
