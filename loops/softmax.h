/* The steps of a softmax over one column of one segment: its peak, then the sum of the weights
 * exp(x - peak), in order and in f64, and then the results. */
#ifndef DOP_LOOPS_SOFTMAX_H
#define DOP_LOOPS_SOFTMAX_H

#include "loops/bagging.h"
#include "loops/casting.h"
#include "loops/exp_log.h"

/* A logsumexp writes a row for each bag, and the others one for each term. */
typedef enum dop_softmax_kind { DOP_LOGSUMEXP, DOP_SOFTMAX, DOP_LOG_SOFTMAX } dop_softmax_kind;

/* The larger, or a NaN. */
#define DOP_PEAK(peak, x) ((((x) > (peak)) | ((x) != (x))) ? (x) : (peak))

/* With an infinite or NaN peak every weight is 0, and these give what the column should have. */
DOP_INLINE double dop_logsumexp(double peak, double sum) {
  return isfinite(peak) ? peak + dop_log_f64(sum) : peak;
}

/* A softmax is the weight times this. */
DOP_INLINE double dop_softmax_scale(double peak, double sum) {
  return isfinite(peak) ? 1 / sum : peak < 0 ? 0 : NAN;
}

/* Its log is x less the first of these, less the second. */
DOP_INLINE double dop_log_softmax_base(double peak) { return isfinite(peak) ? peak : 0; }
DOP_INLINE double dop_log_softmax_shift(double peak, double sum) {
  return isfinite(peak) ? dop_log_f64(sum) : peak < 0 ? 0 : NAN;
}

/* What a skipped row holds. */
DOP_INLINE uint64_t dop_skipped_softmax(dop_softmax_kind kind, dop_dtype dtype) {
  return dop_round_f64(kind == DOP_SOFTMAX ? 0 : -INFINITY, dtype, false);
}

#endif
