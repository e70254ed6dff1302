/* The loop that checks a block of indices against one range. */
#ifndef DOP_LOOPS_CPU_INDEX_CHECK_LOOPS_H
#define DOP_LOOPS_CPU_INDEX_CHECK_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"

DOP_INLINE bool check_bounds(const dop_bounds *bounds, const dop_block *block, int32_t width) {
  const dop_dtype type = width == 8 ? DOP_U64 : DOP_U32;
  const uint64_t all = width == 8 ? UINT64_MAX : UINT32_MAX;
  const vector minus_low = splat(-bounds->low, width);
  const vector span = splat(bounds->span, width);
  const int64_t step = block->column_step[DOP_INDEX];
  const int64_t columns = block->columns;
  vector outside = {0};
  uint64_t any = 0;
  for (int64_t r = 0; r < block->strips; r++) {
    const char *index = bounds->index + block->at[DOP_INDEX] + r * block->strip_step[DOP_INDEX];
    int64_t c = 0;
    for (; step == width && c + VECTOR_BYTES / width <= columns; c += VECTOR_BYTES / width) {
      dop_prefetch(index, c * width + DOP_CPU_AHEAD_STREAM_BYTES);
      const vector moved =
          fold_vectors(load_vector(index + c * width), minus_low, type, DOP_FOLD_ADD);
      outside |= greater(moved, span, type);
    }
    for (; c < columns; c++) {
      any |= ((dop_load_bits(index + c * step, width) - bounds->low) & all) > bounds->span;
    }
  }
  for (int i = 0; i < VECTOR_BYTES / 8; i++) any |= ((vector_u64)outside)[i];
  return any == 0;
}

#endif
