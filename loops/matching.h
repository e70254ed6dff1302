/* The inputs of pool_matches. In its bagging, EXTRA is the keys. */
#ifndef DOP_LOOPS_MATCHING_H
#define DOP_LOOPS_MATCHING_H

#include "loops/bagging.h"

enum { DOP_MATCH_X, DOP_MATCH_INDEX, DOP_MATCH_OFFSETS, DOP_MATCH_KEYS, DOP_MATCH_VALUES };

#endif
