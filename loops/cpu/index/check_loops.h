/* The loop that checks a block of indices against one range. */
#ifndef DOP_LOOPS_CPU_INDEX_CHECK_LOOPS_H
#define DOP_LOOPS_CPU_INDEX_CHECK_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"

DOP_INLINE vector outside_of(const char *index, vector minus_low, vector span, int32_t width) {
  const dop_dtype type = width == 8 ? DOP_U64 : DOP_U32;
  return greater(fold_vectors(load_vector(index), minus_low, type, DOP_FOLD_ADD), span, type);
}

/* Reads so many parts of `bytes` in turns, which memory serves faster than one. */
DOP_INLINE vector outside_of_parts(const char *index, int64_t bytes, vector minus_low, vector span,
                                   int32_t width) {
  vector outside = {0};
  for (int64_t b = 0; b < bytes; b += DOP_CPU_LINE_BYTES) {
#pragma GCC unroll 8
    for (int part = 0; part < DOP_CPU_STREAMS; part++) {
      const char *line = index + part * bytes + b;
      dop_prefetch(line, DOP_CPU_AHEAD_STREAM_BYTES / DOP_CPU_STREAMS);
      for (int v = 0; v < DOP_CPU_LINE_BYTES; v += VECTOR_BYTES) {
        outside |= outside_of(line + v, minus_low, span, width);
      }
    }
  }
  return outside;
}

DOP_INLINE bool check_bounds(const dop_bounds *bounds, const dop_block *block, int32_t width) {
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
    if (step == width && columns * width >= DOP_CPU_STREAMS * DOP_CPU_STREAM_PART_BYTES) {
      /* An odd number of lines, so that the parts do not meet in the same cache sets. */
      const int64_t lines = (columns * width / DOP_CPU_STREAMS / DOP_CPU_LINE_BYTES - 1) | 1;
      outside |= outside_of_parts(index, lines * DOP_CPU_LINE_BYTES, minus_low, span, width);
      c = DOP_CPU_STREAMS * lines * DOP_CPU_LINE_BYTES / width;
    }
    for (; step == width && c + VECTOR_BYTES / width <= columns; c += VECTOR_BYTES / width) {
      dop_prefetch(index, c * width + DOP_CPU_AHEAD_STREAM_BYTES);
      outside |= outside_of(index + c * width, minus_low, span, width);
    }
    for (; c < columns; c++) {
      any |= ((dop_load_bits(index + c * step, width) - bounds->low) & all) > bounds->span;
    }
  }
  for (int i = 0; i < VECTOR_BYTES / 8; i++) any |= ((vector_u64)outside)[i];
  return any == 0;
}

#endif
