/* The loops of scalar_bool. */
#ifndef DOP_LOOPS_CPU_ELEMENTWISE_PREDICATE_H
#define DOP_LOOPS_CPU_ELEMENTWISE_PREDICATE_H

#include "loops/cpu/common/vector.h"

/* dop_range_test in the element's own width, which decides how many fit a vector. */
#define IN_RANGE(type, signed_type)                                                       \
  ((type)(((type)(bits & keep) ^                                                          \
           ((type)((signed_type)(bits & keep) >> (8 * sizeof(type) - 1)) & (type)flip)) - \
          (type)low) <= (type)span)

DOP_INLINE bool in_range(uint64_t bits, uint64_t keep, uint64_t flip, uint64_t low, uint64_t span,
                         int32_t width) {
  switch (width) {
    case 1: return (uint8_t)((uint8_t)bits - (uint8_t)low) <= (uint8_t)span;
    case 2: return IN_RANGE(uint16_t, int16_t);
    case 4: return IN_RANGE(uint32_t, int32_t);
    default: return IN_RANGE(uint64_t, int64_t);
  }
}

/* For strided results and very short runs, which the compiler's vector code would only slow. */
DOP_INLINE void test_run(char *restrict results, int64_t result_step, const char *restrict tested,
                         int64_t tested_step, int64_t count, const dop_comparison *comparison,
                         dop_range range, int32_t width) {
  const uint64_t keep = comparison->keep;
  const uint64_t flip = comparison->flip;
  for (int64_t i = 0; i < count; i++) {
    __asm__("" : "+r"(i));
    const uint64_t bits = dop_load_bits(tested + i * tested_step, width);
    results[i * result_step] =
        (char)(in_range(bits, keep, flip, range.low, range.span, width) ^ range.invert);
  }
}

/* All ones in each element that is out of the range, whose ends are moved by half the elements'
 * range so that a signed comparison serves. */
DOP_INLINE vector out_of_range(vector bits, vector keep, vector flip, vector low, vector span,
                               bool is_float, int32_t width) {
#define OUT_OF_RANGE(type)                                                                      \
  {                                                                                             \
    typedef u##type unsigned_numbers __attribute__((vector_size(VECTOR_BYTES)));                \
    typedef type numbers __attribute__((vector_size(VECTOR_BYTES)));                            \
    if (is_float) bits = (bits & keep) ^ ((vector)((numbers)(bits & keep) < 0) & flip);         \
    return (vector)((numbers)((unsigned_numbers)bits - (unsigned_numbers)low) > (numbers)span); \
  }
  switch (width) {
    case 1: OUT_OF_RANGE(int8_t)
    case 2: OUT_OF_RANGE(int16_t)
    case 4: OUT_OF_RANGE(int32_t)
    default: OUT_OF_RANGE(int64_t)
  }
}

/* Halves the elements of two masks, span by span. */
DOP_INLINE vector pack_masks(vector a, vector b) {
#if DOP_AVX2
  return (vector)_mm256_packs_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
  return (vector)_mm_packs_epi16((__m128i)a, (__m128i)b);
#else
  vector packed = {0};
  for (int i = 0; i < VECTOR_BYTES; i++)
    packed[i] = i < VECTOR_BYTES / 2 ? a[2 * i] : b[2 * i - VECTOR_BYTES];
  return packed;
#endif
}

/* Puts in order the bytes that were packed from `width` vectors, whose spans they alternate. */
DOP_INLINE vector join_spans(vector packed, int32_t width) {
#if DOP_AVX2
  const __m256i bytes = (__m256i)packed;
  if (width == 1) return packed;
  if (width == 4) {
    return (vector)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
  const __m256i halves = _mm256_permute4x64_epi64(bytes, 0xd8);
  if (width == 2) return (vector)halves;
  const __m128i pairs = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
  return (vector)_mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(pairs));
#else
  (void)width;
  return packed;
#endif
}

/* A vector of results, from `width` vectors of elements. None starts after byte `last`. */
DOP_INLINE vector test_vector(const char *tested, int64_t last, const dop_comparison *comparison,
                              dop_range range, bool is_float, int32_t width) {
  const vector keep = splat(comparison->keep, width);
  const vector flip = splat(comparison->flip, width);
  const vector low = splat(range.low ^ comparison->sign, width);
  const vector span = splat(range.span ^ comparison->sign, width);
  vector masks[15]; /* a tree: the elements' masks, then each pair's packed */
#pragma GCC unroll 8
  for (int v = 0; v < width; v++) {
    const vector bits = load_vector(tested + dop_min(v * VECTOR_BYTES, last));
    masks[v] = out_of_range(bits, keep, flip, low, span, is_float, width);
  }
#pragma GCC unroll 8
  for (int v = 1; v < width; v++) {
    masks[width + v - 1] = pack_masks(masks[2 * v - 2], masks[2 * v - 1]);
  }
  return (join_spans(masks[2 * width - 2], width) & 1) ^ splat(!range.invert, 1);
}

DOP_INLINE void test_at(char *results, const char *tested, const dop_comparison *comparison,
                        dop_range range, bool is_float, int32_t width) {
  dop_prefetch(results, DOP_CPU_AHEAD_STREAM_BYTES / width);
  for (int b = 0; b < width * VECTOR_BYTES; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(tested, b + DOP_CPU_AHEAD_STREAM_BYTES);
  }
  store_vector(results, test_vector(tested, INT64_MAX, comparison, range, is_float, width));
}

/* For at least a vector of results. The last one overlaps the one before. */
DOP_INLINE void test_vectors(char *results, const char *tested, int64_t count,
                             const dop_comparison *comparison, dop_range range, bool is_float,
                             int32_t width) {
  const int64_t last = count - VECTOR_BYTES;
  for (int64_t i = 0; i < last; i += VECTOR_BYTES) {
    test_at(results + i, tested + i * width, comparison, range, is_float, width);
  }
  test_at(results + last, tested + last * width, comparison, range, is_float, width);
}

/* For less than a vector of results, but at least one of elements. */
DOP_INLINE void test_few_vectors(char *results, const char *tested, int64_t count,
                                 const dop_comparison *comparison, dop_range range, bool is_float,
                                 int32_t width) {
  const int64_t each = VECTOR_BYTES / width;
  const vector all =
      test_vector(tested, (count - each) * width, comparison, range, is_float, width);
#pragma GCC unroll 8
  for (int v = 0; v < width; v++) {
    memcpy(results + dop_min(v * each, count - each), (const char *)&all + v * each, each);
  }
}

/* For at least a vector of results, from strided elements, which are packed first. */
DOP_INLINE void test_packed(char *results, const char *tested, int64_t step, int64_t count,
                            const dop_comparison *comparison, dop_range range, bool is_float,
                            int32_t width) {
  char packed[2][VECTOR_BYTES * 8];
  const int64_t last = count - VECTOR_BYTES;
  /* Each is read a turn after it was written, as a load cannot take its bytes from many stores. */
  for (int64_t next = 0, turn = 0; next < count + VECTOR_BYTES; next += VECTOR_BYTES, turn ^= 1) {
    const char *from = tested + dop_min(next, last) * step;
    for (int i = 0; next < count && i < VECTOR_BYTES; i += 4) {
      dop_prefetch(from, (i + DOP_CPU_AHEAD_ENTRIES) * step);
      for (int k = i; k < i + 4; k++) memcpy(packed[turn] + k * width, from + k * step, width);
    }
    if (next == 0) continue;
    store_vector(results + dop_min(next - VECTOR_BYTES, last),
                 test_vector(packed[turn ^ 1], INT64_MAX, comparison, range, is_float, width));
  }
}

/* One range for each of a batch of columns. */
typedef struct column_ranges {
  uint64_t low[DOP_CPU_BATCH]; /* these two are packed to the element's width */
  uint64_t span[DOP_CPU_BATCH];
  bool invert[DOP_CPU_BATCH];
} column_ranges;

DOP_INLINE void test_run_by_column(char *restrict results, int64_t result_step,
                                   const char *restrict tested, int64_t tested_step, int64_t count,
                                   const dop_comparison *comparison, const column_ranges *ranges,
                                   int32_t width) {
  const uint64_t keep = comparison->keep;
  const uint64_t flip = comparison->flip;
  for (int64_t i = 0; i < count; i++) {
    const bool inside =
        in_range(dop_load_bits(tested + i * tested_step, width), keep, flip,
                 dop_load_bits((const char *)ranges->low + i * width, width),
                 dop_load_bits((const char *)ranges->span + i * width, width), width);
    results[i * result_step] = (char)(inside ^ ((const char *)ranges->invert)[i]);
  }
}

DOP_INLINE void test_by_column(const dop_tests *tests, const dop_block *block, int32_t width) {
  const dop_comparison *comparison = &tests->testing->comparison;
  const int64_t *down = block->strip_step;
  const int64_t *step = block->column_step;
  column_ranges ranges;
  for (int64_t c = 0; c < block->columns; c += DOP_CPU_BATCH) {
    const int64_t count = dop_min(DOP_CPU_BATCH, block->columns - c);
    for (int64_t r = 0; r < block->strips; r++) {
      int64_t at[DOP_DIM_STRIDES];
      dop_block_offsets(block, r, c, at);
      for (int64_t i = 0; (r == 0 || down[DOP_SCALARS] != 0) && i < count; i++) {
        const dop_range range = dop_range_of_element(
            comparison,
            dop_load_bits(tests->scalars + at[DOP_SCALARS] + i * step[DOP_SCALARS], width));
        dop_store_bits((char *)ranges.low + i * width, range.low, width);
        dop_store_bits((char *)ranges.span + i * width, range.span, width);
        ranges.invert[i] = range.invert;
      }
      char *results = tests->results + at[DOP_RESULT];
      const char *tested = tests->tested + at[DOP_TESTED];
      if (step[DOP_RESULT] == 1 && step[DOP_TESTED] == width) {
        const int64_t ahead = dop_rows_ahead(count * width);
        for (int64_t b = 0; b < count * width; b += DOP_CPU_LINE_BYTES) {
          dop_prefetch(tested, ahead * down[DOP_TESTED] + b);
        }
        dop_prefetch_run(results, ahead * down[DOP_RESULT], count);
        test_run_by_column(results, 1, tested, width, count, comparison, &ranges, width);
      } else {
        test_run_by_column(results, step[DOP_RESULT], tested, step[DOP_TESTED], count, comparison,
                           &ranges, width);
      }
    }
  }
}

DOP_INLINE void test_by_strip(const dop_tests *tests, const dop_block *block, bool is_float,
                              int32_t width) {
  const dop_testing *testing = tests->testing;
  /* With what is known here as constants, a strip's range takes few instructions. */
  dop_comparison comparison = testing->comparison;
  comparison.sign = (uint64_t)1 << (8 * width - 1);
  comparison.flip = is_float ? comparison.sign - 1 : 0;
  if (is_float) comparison.kind = DOP_KIND_FLOAT;
  const int64_t *down = block->strip_step;
  const int64_t result_step = block->column_step[DOP_RESULT];
  const int64_t tested_step = block->column_step[DOP_TESTED];
  const bool dense = result_step == 1 && tested_step == width;
  const bool packed =
      down[DOP_RESULT] == block->columns && down[DOP_TESTED] == block->columns * width;
  const bool each_strip = down[DOP_SCALARS] != 0;
  const char *scalars = tests->scalars;
  dop_range range = testing->range;
  for (int64_t r = 0; r < block->strips; r++) {
    if (scalars && (r == 0 || each_strip)) {
      range = dop_range_of_element(
          &comparison,
          dop_load_bits(scalars + block->at[DOP_SCALARS] + r * down[DOP_SCALARS], width));
    }
    char *results = tests->results + block->at[DOP_RESULT] + r * down[DOP_RESULT];
    const char *tested = tests->tested + block->at[DOP_TESTED] + r * down[DOP_TESTED];
    /* A short strip may run on into the strips that follow it, which then write their own results.
     */
    const int64_t room = packed ? (block->strips - r) * block->columns : block->columns;
    if (dense && room >= VECTOR_BYTES) {
      test_vectors(results, tested, dop_max(block->columns, VECTOR_BYTES), &comparison, range,
                   is_float, width);
    } else if (dense && block->columns * width >= VECTOR_BYTES) {
      test_few_vectors(results, tested, block->columns, &comparison, range, is_float, width);
    } else if (result_step == 1 && block->columns >= VECTOR_BYTES) {
      test_packed(results, tested, tested_step, block->columns, &comparison, range, is_float,
                  width);
    } else {
      test_run(results, result_step, tested, tested_step, block->columns, &comparison, range,
               width);
    }
  }
}

/* Floats from +0 up are in the order of their bits, so a range among them, as for x > 0.5, is
 * tested as one of integers. */
DOP_INLINE bool needs_float_order(const dop_tests *tests, int32_t width) {
  const dop_comparison *comparison = &tests->testing->comparison;
  if (width == 1 || comparison->kind != DOP_KIND_FLOAT) return false;
  const dop_range range = tests->testing->range;
  const uint64_t sign = comparison->sign;
  return tests->scalars || !(comparison->keep & sign) || range.low >= sign ||
         range.span >= sign - range.low;
}

DOP_INLINE bool test_block(const dop_tests *tests, const dop_block *block, int32_t width) {
  if (tests->scalars && block->column_step[DOP_SCALARS] != 0) {
    test_by_column(tests, block, width);
  } else if (needs_float_order(tests, width)) {
    test_by_strip(tests, block, true, width);
  } else {
    test_by_strip(tests, block, false, width);
  }
  return true;
}

#endif
