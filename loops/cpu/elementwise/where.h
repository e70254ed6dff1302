/* The loop of where. */
#ifndef DOP_LOOPS_CPU_ELEMENTWISE_WHERE_H
#define DOP_LOOPS_CPU_ELEMENTWISE_WHERE_H

#include "loops/cpu/copy/move_loops.h"

/* All ones in each element whose condition byte is 0. */
DOP_INLINE vector false_elements(const char *condition, int32_t width) {
  vector bytes = {0};
  memcpy(&bytes, condition, VECTOR_BYTES / width);
#if DOP_AVX2
  __m128i low = _mm_setzero_si128();
  if (width > 1) memcpy(&low, condition, VECTOR_BYTES / width);
  if (width == 2) return (vector)((vector_u16)_mm256_cvtepu8_epi16(low) == 0);
  if (width == 4) return (vector)((vector_u32)_mm256_cvtepu8_epi32(low) == 0);
  if (width == 8) return (vector)((vector_u64)_mm256_cvtepu8_epi64(low) == 0);
#else
  for (int32_t w = 1; w < width; w *= 2) bytes = zip(bytes, bytes, false, w);
#endif
  return (vector)(bytes == 0);
}

DOP_INLINE vector load_or_splat(const char *from, int64_t step, int64_t i, vector repeated) {
  return step ? load_vector(from + i * step) : repeated;
}

/* Each element is read before it is written, since the output may be either choice. */
DOP_INLINE bool choose_block(const dop_choices *choices, const dop_block *block, int32_t width) {
  const int64_t *down = block->strip_step;
  const int64_t condition_step = block->column_step[DOP_CONDITION];
  const int64_t true_step = block->column_step[DOP_IF_TRUE];
  const int64_t false_step = block->column_step[DOP_IF_FALSE];
  const int64_t chosen_step = block->column_step[DOP_CHOSEN];
  const int64_t columns = block->columns;
  const bool dense = dop_choice_is_dense(block->column_step, width);
  for (int64_t r = 0; r < block->strips; r++) {
    const char *condition = choices->condition + block->at[DOP_CONDITION] + r * down[DOP_CONDITION];
    const char *if_true = choices->if_true + block->at[DOP_IF_TRUE] + r * down[DOP_IF_TRUE];
    const char *if_false = choices->if_false + block->at[DOP_IF_FALSE] + r * down[DOP_IF_FALSE];
    char *chosen = choices->chosen + block->at[DOP_CHOSEN] + r * down[DOP_CHOSEN];
    int64_t c = 0;
    if (width <= 8 && dense) {
      const vector all_true = splat(load_word(if_true, width), width);
      const vector all_false = splat(load_word(if_false, width), width);
      const vector all_masks = splat(*condition ? 0 : 0xff, 1);
      for (; c + VECTOR_BYTES / width <= columns; c += VECTOR_BYTES / width) {
        dop_prefetch(if_true, (c + DOP_CPU_AHEAD_STREAM_BYTES / width) * true_step);
        dop_prefetch(if_false, (c + DOP_CPU_AHEAD_STREAM_BYTES / width) * false_step);
        dop_prefetch(chosen, c * width + DOP_CPU_AHEAD_STREAM_BYTES);
        const vector mask = condition_step ? false_elements(condition + c, width) : all_masks;
        store_vector(chosen + c * width,
                     select_bits(mask, load_or_splat(if_false, false_step, c, all_false),
                                 load_or_splat(if_true, true_step, c, all_true)));
      }
    }
    for (; c < columns; c++) {
      const char *const either[2] = {if_false + c * false_step, if_true + c * true_step};
      memmove(chosen + c * chosen_step, either[condition[c * condition_step] != 0], width);
    }
  }
  return true;
}

#endif
