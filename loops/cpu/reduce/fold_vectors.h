/* The steps of a reduction, as in fold.h, on a vector of elements. */
#ifndef DOP_LOOPS_CPU_REDUCE_FOLD_VECTORS_H
#define DOP_LOOPS_CPU_REDUCE_FOLD_VECTORS_H

#include "loops/cpu/common/vector.h"

/* The totals of a half type fill both parts, in whichever order is quickest to convert. */
typedef struct totals {
  vector part[2];
} totals;

/* All ones where either is a NaN. */
DOP_INLINE vector unordered(vector a, vector b, dop_dtype type) {
#if DOP_AVX2
  if (type == DOP_F64) return (vector)_mm256_cmp_pd((__m256d)a, (__m256d)b, _CMP_UNORD_Q);
  return (vector)_mm256_cmp_ps((__m256)a, (__m256)b, _CMP_UNORD_Q);
#else
  if (type == DOP_F64) {
    return ~(vector)(((vector_f64)a <= (vector_f64)b) | ((vector_f64)a > (vector_f64)b));
  }
  return ~(vector)(((vector_f32)a <= (vector_f32)b) | ((vector_f32)a > (vector_f32)b));
#endif
}

/* Runs the body with `numbers` as a vector of the type's totals. */
#define TOTAL_TYPES(X, ...) DOP_UNSIGNED_TYPES(X, __VA_ARGS__) DOP_WIDE_FLOAT_TYPES(X, __VA_ARGS__)
#define WITH_NUMBERS(type, ...)                                                        \
  DOP_DISPATCH_DTYPE_OR(TOTAL_TYPES, dop_total_type(type), T, __builtin_unreachable(), \
                        typedef T numbers __attribute__((vector_size(VECTOR_BYTES)));  \
                        __VA_ARGS__)

DOP_INLINE vector greater(vector a, vector b, dop_dtype type) {
  WITH_NUMBERS(type, return (vector)((numbers)a > (numbers)b));
}

DOP_INLINE vector fold_vectors(vector a, vector b, dop_dtype type, dop_fold fold) {
  if (fold == DOP_FOLD_MAX) {
    if (!dop_is_float(type)) return select_bits(greater(a, b, type), a, b);
    return ((a | greater(b, a, type)) & (b | greater(a, b, type))) | unordered(a, b, type);
  }
  WITH_NUMBERS(type, return (vector)(fold == DOP_FOLD_ADD   ? (numbers)a + (numbers)b
                                     : fold == DOP_FOLD_MUL ? (numbers)a * (numbers)b
                                                            : (numbers)a / (numbers)b));
}

DOP_INLINE totals fold_totals(totals a, totals b, dop_dtype type, dop_fold fold) {
  a.part[0] = fold_vectors(a.part[0], b.part[0], type, fold);
  if (dop_is_half(type)) a.part[1] = fold_vectors(a.part[1], b.part[1], type, fold);
  return a;
}

#if DOP_AVX2
DOP_INLINE totals widen_f16(vector elements) {
  return (totals){{(vector)_mm256_cvtph_ps(_mm256_castsi256_si128((__m256i)elements)),
                   (vector)_mm256_cvtph_ps(_mm256_extracti128_si256((__m256i)elements, 1))}};
}

DOP_INLINE vector narrow_f16(totals wide) {
  return (vector)_mm256_set_m128i(_mm256_cvtps_ph((__m256)wide.part[1], _MM_FROUND_TO_NEAREST_INT),
                                  _mm256_cvtps_ph((__m256)wide.part[0], _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__aarch64__)
DOP_INLINE totals widen_f16(vector elements) {
  return (totals){{(vector)vcvt_f32_f16(vget_low_f16((float16x8_t)elements)),
                   (vector)vcvt_high_f32_f16((float16x8_t)elements)}};
}

DOP_INLINE vector narrow_f16(totals wide) {
  return (vector)vcvt_high_f16_f32(vcvt_f16_f32((float32x4_t)wide.part[0]),
                                   (float32x4_t)wide.part[1]);
}
#else
static __attribute__((noinline)) totals widen_f16(vector elements) {
  float wide[VECTOR_BYTES / 2];
  for (int i = 0; i < VECTOR_BYTES / 2; i++) wide[i] = dop_f16_to_f32(((vector_u16)elements)[i]);
  return (totals){{load_vector(wide), load_vector(wide + VECTOR_BYTES / 4)}};
}

static __attribute__((noinline)) vector narrow_f16(totals wide) {
  vector_u16 elements = {0};
  for (int i = 0; i < VECTOR_BYTES / 2; i++) {
    elements[i] = dop_f32_to_f16(((vector_f32)wide.part[i / 4])[i % 4]);
  }
  return (vector)elements;
}
#endif

/* From memory. Short of registers, GCC would build it again at each use, in three steps. */
#define CONSTANT_BITS(name, bits)                                                         \
  static const uint32_t name##_bits[] = {bits, bits, bits, bits, bits, bits, bits, bits}; \
  const vector name = load_vector(address_of((const char *)name##_bits, 0))

DOP_INLINE totals widen(vector elements, dop_dtype type) {
  if (type == DOP_F16) return widen_f16(elements);
  if (type != DOP_BF16) return (totals){{elements, elements}};
  CONSTANT_BITS(upper, 0xffff0000U);
  return (totals){{(vector)((vector_u32)elements << 16), elements & upper}};
}

/* A vector's worth of elements. AVX2 converts f16 as it loads, which saves splitting the vector. */
DOP_INLINE totals load_widened(const char *from, dop_dtype type) {
#if DOP_AVX2
  if (type == DOP_F16) {
    const __m128i_u *halves = (const __m128i_u *)from;
    return (totals){{(vector)_mm256_cvtph_ps(_mm_loadu_si128(halves)),
                     (vector)_mm256_cvtph_ps(_mm_loadu_si128(halves + 1))}};
  }
#endif
  return widen(load_vector(from), type);
}

/* The upper halves of `odd`'s numbers, beside the lower halves of `even`'s. */
DOP_INLINE vector_u16 join_halves(vector_u32 even, vector_u32 odd) {
#if DOP_AVX2
  return (vector_u16)_mm256_blend_epi16((__m256i)even, (__m256i)odd, 0xaa);
#else
  return (vector_u16)((even & 0xffffU) | (odd & ~0xffffU));
#endif
}

/* Rounds both parts at once, in lanes of 16 bits. A tie goes up from an odd number. */
DOP_INLINE vector narrow_bf16(totals wide) {
  const vector_u32 even = (vector_u32)wide.part[0];
  const vector_u32 odd = (vector_u32)wide.part[1];
  const vector_u16 kept = join_halves(even >> 16, odd);
  CONSTANT_BITS(one, 0x00010001U);
  CONSTANT_BITS(half, 0x80008000U);
  const vector dropped = (vector)join_halves(even, odd << 16) | ((vector)kept & one);
  typedef int16_t numbers __attribute__((vector_size(VECTOR_BYTES)));
  return (vector)(kept - (vector_u16)((numbers)(dropped ^ half) > 0));
}

DOP_INLINE bool is_any_set(vector mask) {
#if DOP_AVX2
  return _mm256_movemask_epi8((__m256i)mask) != 0;
#else
  return (((vector_u64)mask)[0] | ((vector_u64)mask)[1]) != 0;
#endif
}

DOP_INLINE vector plain_nans(vector wide, dop_dtype type) {
  const vector nan = type == DOP_F64 ? splat(DOP_F64_NAN, 8) : splat(DOP_F32_NAN, 4);
  const vector is_nan = unordered(wide, wide, type);
#if DOP_AVX2
  return (vector)_mm256_blendv_ps((__m256)wide, (__m256)nan, (__m256)is_nan);
#else
  return select_bits(is_nan, nan, wide);
#endif
}

/* The elements to store. `dest_mask` is in every element of its vector. */
DOP_INLINE vector narrow(totals wide, vector dest_mask, bool to_bool, dop_dtype type) {
  if (!dop_is_half(type)) {
    const vector elements = wide.part[0] ^ dest_mask;
    if (type == DOP_U8 && to_bool) return (vector)(elements != 0) & 1;
    return dop_is_float(type) ? plain_nans(elements, type) : elements;
  }
  const vector sign = (vector)((vector_u32)dest_mask << 16);
  wide = (totals){{wide.part[0] ^ sign, wide.part[1] ^ sign}};
  if (DOP_UNLIKELY(is_any_set(unordered(wide.part[0], wide.part[1], type)))) {
    wide = (totals){{plain_nans(wide.part[0], type), plain_nans(wide.part[1], type)}};
  }
  return type == DOP_F16 ? narrow_f16(wide) : narrow_bf16(wide);
}

/* A vector of f32 as two of f64, in which means are summed. */
DOP_INLINE totals to_doubles(vector singles) {
#if DOP_AVX2
  return (totals){{(vector)_mm256_cvtps_pd(_mm256_castps256_ps128((__m256)singles)),
                   (vector)_mm256_cvtps_pd(_mm256_extractf128_ps((__m256)singles, 1))}};
#else
  const vector_f32 from = (vector_f32)singles;
  return (totals){{(vector)(vector_f64){from[0], from[1]}, (vector)(vector_f64){from[2], from[3]}}};
#endif
}

/* AVX2 converts as it loads, which saves splitting the vector. */
DOP_INLINE totals load_doubles(const char *singles) {
#if DOP_AVX2
  return (totals){
      {(vector)_mm256_cvtps_pd((__m128)_mm_loadu_si128((const __m128i_u *)singles)),
       (vector)_mm256_cvtps_pd((__m128)_mm_loadu_si128((const __m128i_u *)singles + 1))}};
#else
  return to_doubles(load_vector(singles));
#endif
}

DOP_INLINE totals add_doubles(totals sums, totals terms) {
  return (totals){{fold_vectors(sums.part[0], terms.part[0], DOP_F64, DOP_FOLD_ADD),
                   fold_vectors(sums.part[1], terms.part[1], DOP_F64, DOP_FOLD_ADD)}};
}

/* As dop_mean_of, from two vectors of f64 to one of f32. */
DOP_INLINE vector mean_of_doubles(totals sums, double terms, dop_dtype type) {
  vector_f64 means[2];
  for (int p = 0; p < 2; p++) {
    means[p] = (vector_f64)sums.part[p] / terms;
    if (!dop_is_half(type)) continue;
    const vector_u64 bits = (vector_u64)means[p];
    const vector_u64 sticky = (bits & DOP_PAST_HALF_BITS) + DOP_PAST_HALF_BITS;
    means[p] = (vector_f64)((bits | sticky) & ~DOP_PAST_HALF_BITS);
  }
#if DOP_AVX2
  return (vector)_mm256_set_m128(_mm256_cvtpd_ps(means[1]), _mm256_cvtpd_ps(means[0]));
#else
  return (vector)(vector_f32){(float)means[0][0], (float)means[0][1], (float)means[1][0],
                              (float)means[1][1]};
#endif
}

#endif
