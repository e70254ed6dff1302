/* Indices and offsets that crowd their destinations in set ways, for the branches that a GPU
 * chooses by what it finds in them. */
#ifndef TESTS_SAMPLES_CROWDS_H
#define TESTS_SAMPLES_CROWDS_H

#include "samples/draw.h"

/* Key k comes as often as the k-th of 1, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17 ..., for as long as the
 * index has room, in random order. The keys after those share what is left. */
void crowd_by_powers(draw *d, const array *index, int64_t limit);
/* Bags of those lengths, the longest last, after empty ones. */
void bag_by_powers(const array *offsets, int64_t index_count);
/* The quarters of each lane: any key; key 0 half the time; key 1 half the time; keys below 8. */
void crowd_in_phases(draw *d, const array *index, int64_t limit);
/* Keys that leap about, and are as common in one stretch of the slots as in another. */
void spread_evenly(const array *index, int64_t limit);
/* Keys that a hash by the golden ratio puts in the lowest 256th of its range, each in turn. */
void crowd_one_hash(const array *index, int64_t limit);
/* Keys that ascend from 0 to the limit, with repeats. */
void crowd_in_order(draw *d, const array *index, int64_t limit);
/* Sets about one in 100 to any value from `lowest` on. All are at odd positions, so samples that
 * are an even number apart miss them. */
void add_strays(draw *d, const array *index, int64_t lowest, int64_t limit);
/* Sets the second quarter and the last fifth of the index to -1. */
void skip_stretches(const array *index);

#endif
