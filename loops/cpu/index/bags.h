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

/* Some terms of a bag. */
typedef struct dop_stretch {
  int64_t bag;
  int64_t first;
  int64_t last;
} dop_stretch;

static inline dop_stretch dop_part_of(dop_stretch whole, int64_t parts, int64_t part) {
  const int64_t count = whole.last - whole.first;
  return (dop_stretch){whole.bag, whole.first + dop_part_begin(count, parts, part),
                       whole.first + dop_part_begin(count, parts, part + 1)};
}

/* Cuts off the first terms. */
static inline dop_stretch dop_take_terms(dop_stretch *left, int64_t most) {
  const int64_t first = left->first;
  left->first += dop_min(left->last - first, most);
  return (dop_stretch){left->bag, first, left->first};
}

/* The bags that have over half of one thread's work each, and would hold the others up. */
typedef struct dop_heavy_bags {
  int64_t count;
  dop_stretch bag[2 * DOP_CPU_MAX_WORKERS];
} dop_heavy_bags;

/* Of a bag that is worth tasks of its own, where a loop takes so many columns. */
static inline int64_t dop_least_heavy_terms(int64_t columns) {
  return dop_max(DOP_CPU_HEAVY_BAG_ELEMENTS / dop_min(columns, DOP_CPU_STRIP_COLUMNS),
                 DOP_CPU_LISTED_TERMS + 1);
}

/* For up to DOP_CPU_MAX_WORKERS threads. There are none for one, and none of under `least` terms.
 */
void dop_find_heavy_bags(const dop_bags *bags, int64_t threads, int64_t least,
                         dop_heavy_bags *heavy);
/* Takes the bags [begin, end) but for the heavy ones, a range at a time, while `take` is true. */
bool dop_take_light_bags(const dop_heavy_bags *heavy, int64_t begin, int64_t end,
                         bool (*take)(const void *data, int64_t part, int64_t begin, int64_t end),
                         const void *data, int64_t part);

#endif
