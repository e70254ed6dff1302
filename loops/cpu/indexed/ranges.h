/* An index that ascends, as sorted ids and those of batched graphs do, lets each thread own a range
 * of slots and pass quickly over the entries of the others.
 *
 * That it ascends is a guess from a few samples. A wrong one costs only time. */
#ifndef DOP_LOOPS_CPU_INDEXED_RANGES_H
#define DOP_LOOPS_CPU_INDEXED_RANGES_H

#include "loops/cpu/indexed/pass.h"

/* Owner i has the slots from begin[i] to begin[i + 1], and there is at least one. */
typedef struct dop_ranges {
  int64_t begin[DOP_CPU_MAX_WORKERS + 1];
} dop_ranges;

/* False unless the pass writes along one lane, whose samples ascend evenly enough to share. */
bool dop_find_ranges(const dop_pass *pass, const char *index, int64_t owners, dop_ranges *ranges);

typedef enum dop_ownership { DOP_OWNS_NONE, DOP_OWNS_SOME, DOP_OWNS_ALL } dop_ownership;

/* Of a block's entries. With any index that is not a plain slot, it is SOME. */
dop_ownership dop_ownership_of(const dop_pass *pass, const dop_cpu_loops *loops, const char *index,
                               const dop_block *block, const dop_ranges *ranges, int64_t owner);

#endif
