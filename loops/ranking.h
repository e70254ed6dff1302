/* Every element as a signed key, the largest of which is the extreme that is sought. The two zeros
 * tie, and so do all NaNs, which beat everything else. */
#ifndef DOP_LOOPS_RANKING_H
#define DOP_LOOPS_RANKING_H

#include "loops/bagging.h"
#include "loops/casting.h"

/* All that tells the dtypes of one width apart, so that a key takes no branch. Each number is for
 * an element in the top bits of 64. */
typedef struct dop_ranking {
  uint64_t flip;
  int64_t magnitudes_below; /* which are negated, as a float keeps its sign apart */
  uint64_t bias;            /* makes -inf the least key, so that the NaNs under it wrap around */
  int64_t ceiling;
  bool is_bool;
} dop_ranking;

DOP_INLINE dop_ranking dop_ranking_of(dop_dtype dtype, bool seeks_min) {
  const uint64_t sign = UINT64_C(1) << 63;
  dop_ranking ranking = {-(uint64_t)seeks_min, INT64_MIN, 0, INT64_MAX, dtype == DOP_BOOL};
  if (ranking.is_bool || dop_is_signed(dtype)) return ranking;
  if (dop_is_unsigned(dtype)) {
    ranking.flip ^= sign;
    return ranking;
  }
  const int32_t unused = 64 - 8 * dop_width(dtype);
  const uint64_t infinity = dop_round_f64(INFINITY, dtype, false) << unused;
  ranking.flip &= sign;
  ranking.magnitudes_below = 0;
  ranking.bias = sign + infinity;
  ranking.ceiling = (int64_t)(ranking.bias + infinity + (UINT64_C(1) << unused));
  return ranking;
}

DOP_INLINE int64_t dop_wide_key(uint64_t bits, int32_t width, dop_ranking by) {
  uint64_t key = (width == 1 && by.is_bool ? bits != 0 : bits) << (64 - 8 * width) ^ by.flip;
  key = (int64_t)key < by.magnitudes_below ? (uint64_t)INT64_MIN - key : key;
  return dop_min((int64_t)(key + by.bias), by.ceiling);
}

/* Its top half, for elements of up to 32 bits. */
DOP_INLINE int32_t dop_narrow_key(uint32_t bits, int32_t width, dop_ranking by) {
  const int32_t ceiling = (int32_t)(by.ceiling >> 32);
  uint32_t key = (width == 1 && by.is_bool ? bits != 0 : bits) << (32 - 8 * width);
  key ^= (uint32_t)(by.flip >> 32);
  key = (int32_t)key < (int32_t)(by.magnitudes_below >> 32) ? (uint32_t)INT32_MIN - key : key;
  key += (uint32_t)(by.bias >> 32);
  return (int32_t)key < ceiling ? (int32_t)key : ceiling;
}

#endif
