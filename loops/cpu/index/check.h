/* Checking a whole index without using it, and naming its first bad position. */
#ifndef DOP_LOOPS_CPU_INDEX_CHECK_H
#define DOP_LOOPS_CPU_INDEX_CHECK_H

#include "loops/cpu/common/isa.h"

typedef struct dop_index_check {
  const dop_indexing *indexing;
  bool needed; /* false if no value is bad */
  dop_bounds bounds;
  dop_dims dims; /* the distinct entries, in the index's memory order */
} dop_index_check;

void dop_index_check_prepare(dop_index_check *check, const dop_indexing *indexing);
bool dop_indices_are_good(const dop_index_check *check, dop_queue *queue, const char *index);

/* Finds the lowest bad position, once a loop has met some bad index. If another thread has put a
 * good one there since, the error says so. */
__attribute__((cold)) dop_status dop_report_bad_index(const dop_indexing *indexing,
                                                      const dop_launch *launch, int32_t input,
                                                      dop_error *error);
/* That error. Its position is -1, and its value stands for one that was not kept. */
__attribute__((cold)) dop_status dop_report_vanished_index(const dop_index_rule *rule,
                                                           const dop_launch *launch, int32_t input,
                                                           dop_error *error);

#endif
