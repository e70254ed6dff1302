/* Every element as an i64 key, the largest of which is the extreme that is sought. */
#ifndef DOP_LOOPS_RANKING_H
#define DOP_LOOPS_RANKING_H

#include "loops/bagging.h"
#include "loops/casting.h"

/* The two zeros tie, and so do all NaNs, which beat everything else. */
DOP_INLINE int64_t dop_rank_key(uint64_t bits, dop_dtype dtype, bool seeks_min) {
  const int64_t reverse = -(int64_t)seeks_min;
  const int32_t width = dop_width(dtype);
  if (dtype == DOP_BOOL) return (bits != 0) ^ reverse;
  if (dop_is_signed(dtype)) return dop_sign_extend(bits, width) ^ reverse;
  if (dop_is_unsigned(dtype)) return (int64_t)bits ^ INT64_MIN ^ reverse;
  const int64_t infinity = (int64_t)dop_round_f64(INFINITY, dtype, false);
  const int64_t magnitude = (int64_t)(bits & UINT64_MAX >> (65 - 8 * width));
  const int64_t key = (int64_t)bits == magnitude ? magnitude : -magnitude;
  return magnitude > infinity ? INT64_MAX : key ^ reverse;
}

#endif
