/* Small tools for every layer, valid in C and in CUDA. */
#ifndef DOP_RUNTIME_BASE_H
#define DOP_RUNTIME_BASE_H

#include <declops/dispatch.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define DOP_BEGIN_C extern "C" {
#define DOP_END_C }
#else
#define DOP_BEGIN_C
#define DOP_END_C
#endif

#define DOP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define DOP_COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

#define DOP_TRY(call)                                        \
  do {                                                       \
    const dop_status dop_tried = (call);                     \
    if (DOP_UNLIKELY(dop_tried != DOP_OK)) return dop_tried; \
  } while (0)

DOP_INLINE int64_t dop_min(int64_t a, int64_t b) { return a < b ? a : b; }
DOP_INLINE int64_t dop_max(int64_t a, int64_t b) { return a > b ? a : b; }
DOP_INLINE int64_t dop_abs(int64_t a) { return a < 0 ? -a : a; }
/* For a >= 0 and b > 0. */
DOP_INLINE int64_t dop_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
/* For a >= 0 and b >= 0. */
DOP_INLINE int64_t dop_gcd(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}
DOP_INLINE size_t dop_round_up(size_t bytes, size_t step) {
  return (bytes + step - 1) / step * step;
}

/* Adds an aligned array to a workspace of *total bytes, and returns its offset. A total that
 * would overflow sticks at SIZE_MAX, which planning refuses. */
static inline size_t dop_workspace_add(size_t *total, int64_t count, size_t item_bytes) {
  const size_t offset = *total;
  size_t bytes = 0;
  if (__builtin_mul_overflow((size_t)count, item_bytes, &bytes) || bytes > SIZE_MAX / 4 ||
      offset > SIZE_MAX / 4) {
    *total = SIZE_MAX;
  } else {
    *total += dop_round_up(bytes, DOP_WORKSPACE_ALIGNMENT);
  }
  return offset;
}

#endif
