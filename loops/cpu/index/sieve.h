/* Picks out of one lane's index, in order, the entries that name a range of slots. */
#ifndef DOP_LOOPS_CPU_INDEX_SIEVE_H
#define DOP_LOOPS_CPU_INDEX_SIEVE_H

#include "loops/cpu/common/isa.h"

/* The lane has at most INT32_MAX entries, and as many slots. */
typedef struct dop_sieve {
  const dop_lookup *lookup;
  const char *index;
  int64_t index_step;
  const char *carried; /* NULL, or four contiguous bytes for each entry */
  int64_t first_slot;
  int64_t slots;
} dop_sieve;

/* Adds to `kept` its entries among [begin, end). It may overwrite as many places as there are
 * entries. False on a bad index. */
bool dop_sift(const dop_sieve *sieve, const dop_queue *queue, int64_t begin, int64_t end,
              dop_sifted *kept);

#endif
