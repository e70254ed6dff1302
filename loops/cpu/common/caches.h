/* Working with the caches: prefetching what is to be read, and streaming what is written. */
#ifndef DOP_LOOPS_CPU_COMMON_CACHES_H
#define DOP_LOOPS_CPU_COMMON_CACHES_H

#include "loops/cpu/tuning.h"
#include "runtime/base.h"

/* How many rows of this size to prefetch ahead. */
static inline int64_t dop_rows_ahead(int64_t run_bytes) {
  return dop_min(dop_ceil_div(DOP_CPU_AHEAD_BYTES, dop_max(run_bytes, 1)), DOP_CPU_AHEAD_ROWS);
}

/* The address need not be valid, so it is not formed as a pointer. */
DOP_INLINE void dop_prefetch(const char *base, uint64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)base + offset));
}

/* Into the second cache, so as to leave the first to the work in hand. */
DOP_INLINE void dop_prefetch_for_later(const char *base, uint64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 2);
}

DOP_INLINE void dop_prefetch_run(const char *base, uint64_t offset, int64_t bytes) {
  const int64_t last = dop_min(bytes, DOP_CPU_PREFETCH_BYTES) - 1;
  for (int64_t b = 0; b < last; b += DOP_CPU_LINE_BYTES) dop_prefetch(base, offset + b);
  dop_prefetch(base, offset + last);
}

/* Which writes go past the caches. Part of a cache line may only if the rest of it follows. */
typedef enum dop_stream { DOP_STREAM_NOTHING, DOP_STREAM_LINES, DOP_STREAM_PACKED } dop_stream;

/* For a large output whose runs are written `step` bytes apart. */
static inline dop_stream dop_stream_for(int64_t run_bytes, int64_t step) {
  if (step == run_bytes && run_bytes % 16 == 0 && run_bytes > 16) return DOP_STREAM_PACKED;
  return run_bytes >= DOP_CPU_STREAM_RUN_BYTES ? DOP_STREAM_LINES : DOP_STREAM_NOTHING;
}

/* Orders the calling thread's streamed writes before whatever follows. */
static inline void dop_end_streaming(void) {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

#endif
