/* The terms of a few bags as one flat list. A loop over that has no branch that depends on a bag's
 * length, which the CPU would guess wrong once a bag, and it reads no index. */
#ifndef DOP_LOOPS_CPU_INDEX_TERMS_H
#define DOP_LOOPS_CPU_INDEX_TERMS_H

#include "loops/cpu/index/bags.h"

typedef struct dop_term_list {
  int64_t count; /* of terms, without those that are skipped */
  int64_t bag_count;
  /* Of each term. Those of some later terms follow, which are not bounded: only prefetch them. */
  int64_t row[DOP_CPU_LISTED_TERMS + DOP_CPU_AHEAD_SHORT_ROWS];
  uint16_t place[DOP_CPU_LISTED_TERMS + 1]; /* of each term's bag, in `bag` */
  int64_t bag[DOP_CPU_LISTED_TERMS];
} dop_term_list;

/* A walk over some bags whose offsets were checked, and how much of it goes in one list. */
typedef struct dop_bag_walk {
  int64_t bag;
  int64_t end;
  int64_t first; /* term of `bag` */
  int64_t limit; /* the term that follows the last bag */
  int64_t most_bags;
  int64_t most_terms; /* but for one bag, which may have up to DOP_CPU_LISTED_TERMS */
  bool lists_empty_bags;
} dop_bag_walk;

/* Lists the next bags, and moves on. It stops short of one that is too long for a list, so it may
 * stay where it is. False on a bad index. */
bool dop_list_bags(const dop_bags *bags, dop_bag_walk *walk, dop_term_list *list);

/* Lists a stretch of one bag, which must fit. False on a bad index. */
bool dop_list_stretch(const dop_bags *bags, dop_stretch stretch, dop_term_list *list);

#endif
