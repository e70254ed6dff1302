/* The bags that offsets and an index describe: checking both, and sharing the bags among threads.
 */
#ifndef DOP_LOOPS_CPU_INDEX_BAGS_H
#define DOP_LOOPS_CPU_INDEX_BAGS_H

#include "loops/bagging.h"
#include "loops/cpu/common/blocks.h"

typedef struct dop_bags {
  const dop_bagging *form;
  const char *index; /* NULL if a position names its own row */
  const char *offsets;
} dop_bags;

dop_bags dop_bags_of(const dop_bagging *form, const dop_launch *launch);

dop_status dop_check_offsets(const dop_bags *bags, const dop_launch *launch, dop_error *error);
dop_status dop_check_bagged_indices(const dop_bags *bags, const dop_launch *launch,
                                    dop_error *error);
/* The error, once a loop has met some bad index. */
dop_status dop_report_bagged_index(const dop_bags *bags, const dop_launch *launch,
                                   dop_error *error);

static inline int64_t dop_raw_offset_at(const dop_bags *bags, int64_t bag) {
  return dop_load_index(bags->offsets + bag * bags->form->offsets_stride, bags->form->rule.width);
}

/* The offsets were checked, but another thread may have changed them since. */
static inline int64_t dop_bag_end(const dop_bags *bags, int64_t bag, int64_t first, int64_t limit) {
  return dop_min(dop_max(dop_raw_offset_at(bags, bag + 1), first), limit);
}

static inline int64_t dop_offset_at(const dop_bags *bags, int64_t bag) {
  return dop_min(dop_max(dop_raw_offset_at(bags, bag), 0), bags->form->index_count);
}

/* The work is one row for each term and one for each bag. */
int64_t dop_bag_work(const dop_bags *bags);
/* Gives the first bag of each share, and then the end. It is done once for all the tasks, so that
 * each bag is in one share even if the offsets change. */
void dop_share_bags(const dop_bags *bags, int64_t work, int64_t shares, int64_t *first_bag);

#endif
