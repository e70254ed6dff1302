/* Cuts one lane's slots into ranges with about as many entries each, so that each thread can own
 * some. The cuts are a guess from a few samples of the index. A wrong one costs only time. */
#ifndef DOP_LOOPS_CPU_INDEXED_RANGES_H
#define DOP_LOOPS_CPU_INDEXED_RANGES_H

#include "loops/cpu/indexed/pass.h"

/* Range i has the slots from begin[i] to begin[i + 1]. */
typedef struct dop_ranges {
  int64_t count;
  int64_t each; /* that one thread takes, in turns */
  bool ascend;  /* as sorted ids do, and those of batched graphs */
  int64_t begin[DOP_CPU_MAX_WORKERS + 1];
} dop_ranges;

/* Whether the pass writes along one lane, whose samples ascend evenly enough to share. */
bool dop_index_ascends(const dop_pass *pass, const char *index, int64_t threads);

/* Whether a row takes so long that it pays for each of these threads to scan the whole index. */
bool dop_rows_outweigh_a_scan(const dop_pass *pass, int64_t threads);

/* False where ranges would not pay. */
bool dop_find_ranges(const dop_pass *pass, const dop_queue *queue, const dop_entries *entries,
                     int64_t threads, dop_ranges *ranges);

#endif
