/* The steps of a reduction, as in element.h, on a vector of totals. */
#ifndef DOP_LOOPS_CPU_ISA_TOTALS_H
#define DOP_LOOPS_CPU_ISA_TOTALS_H

#include "loops/cpu/isa/vector.h"

typedef uint16_t vector_of_halves __attribute__((vector_size(VECTOR_BYTES / 2)));

/* The bytes of elements whose totals fill a vector. */
DOP_INLINE int64_t step_bytes(dop_dtype type) {
  return dop_is_half(type) ? VECTOR_BYTES / 2 : VECTOR_BYTES;
}

/* One element's bits, as a total in every place. */
DOP_INLINE vector splat_total(uint64_t bits, dop_dtype type) {
  return splat(dop_widen(bits, type), dop_width(dop_total_type(type)));
}

DOP_INLINE vector load_totals(const char *from, dop_dtype type) {
  if (!dop_is_half(type)) return load_vector(from);
  vector_of_halves halves;
  memcpy(&halves, from, sizeof halves);
#if DOP_AVX2
  if (type == DOP_F16) return (vector)_mm256_cvtph_ps((__m128i)halves);
  return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32((__m128i)halves), 16);
#elif defined(__aarch64__)
  if (type == DOP_F16) return (vector)vcvt_f32_f16((float16x4_t)halves);
  return (vector)vshll_n_u16((uint16x4_t)halves, 16);
#else
  vector_u32 totals = {0};
  for (int i = 0; i < VECTOR_BYTES / 4; i++) totals[i] = (uint32_t)dop_widen(halves[i], type);
  return (vector)totals;
#endif
}

DOP_INLINE vector select_bits(vector mask, vector if_set, vector if_clear) {
  return (mask & if_set) | (~mask & if_clear);
}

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

DOP_INLINE vector greater(vector a, vector b, dop_dtype type) {
  switch (dop_total_type(type)) {
    case DOP_U8: return (vector)(a > b);
    case DOP_U16: return (vector)((vector_u16)a > (vector_u16)b);
    case DOP_U32: return (vector)((vector_u32)a > (vector_u32)b);
    case DOP_U64: return (vector)((vector_u64)a > (vector_u64)b);
    case DOP_F32: return (vector)((vector_f32)a > (vector_f32)b);
    default: return (vector)((vector_f64)a > (vector_f64)b);
  }
}

#define ARITHMETIC(lanes, a, b, fold)                         \
  (vector)((fold) == DOP_FOLD_ADD   ? (lanes)(a) + (lanes)(b) \
           : (fold) == DOP_FOLD_MUL ? (lanes)(a) * (lanes)(b) \
                                    : (lanes)(a) / (lanes)(b))

DOP_INLINE vector fold_totals(vector a, vector b, dop_dtype type, dop_fold fold) {
  if (fold == DOP_FOLD_MAX) {
    if (!dop_is_float(type)) return select_bits(greater(a, b, type), a, b);
    return ((a | greater(b, a, type)) & (b | greater(a, b, type))) | unordered(a, b, type);
  }
  switch (dop_total_type(type)) {
    case DOP_U8: return ARITHMETIC(vector, a, b, fold);
    case DOP_U16: return ARITHMETIC(vector_u16, a, b, fold);
    case DOP_U32: return ARITHMETIC(vector_u32, a, b, fold);
    case DOP_U64: return ARITHMETIC(vector_u64, a, b, fold);
    case DOP_F32: return ARITHMETIC(vector_f32, a, b, fold);
    default: return ARITHMETIC(vector_f64, a, b, fold);
  }
}

/* For totals whose NaNs are plain already. */
DOP_INLINE vector_of_halves narrow_totals(vector totals, dop_dtype type) {
  const vector_u32 bits = (vector_u32)totals;
  const vector_u32 bf16 = (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
#if DOP_AVX2
  if (type == DOP_F16) {
    return (vector_of_halves)_mm256_cvtps_ph((__m256)totals, _MM_FROUND_TO_NEAREST_INT);
  }
  return (vector_of_halves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)bf16),
                                            _mm256_extracti128_si256((__m256i)bf16, 1));
#else
  vector_of_halves halves = __builtin_convertvector(bf16, vector_of_halves);
  for (int i = 0; type == DOP_F16 && i < VECTOR_BYTES / 4; i++) {
    halves[i] = dop_f32_to_f16(dop_f32_from_bits(bits[i]));
  }
  return halves;
#endif
}

/* For totals that have had dest_mask undone. */
DOP_INLINE void store_totals(char *to, vector totals, bool to_bool, dop_dtype type) {
  if (type == DOP_U8 && to_bool) totals = (vector)(totals != 0) & 1;
  if (dop_is_float(type)) {
    const vector nan = type == DOP_F64 ? splat(DOP_F64_NAN, 8) : splat(DOP_F32_NAN, 4);
    totals = select_bits(unordered(totals, totals, type), nan, totals);
  }
  if (dop_is_half(type)) {
    const vector_of_halves halves = narrow_totals(totals, type);
    memcpy(to, &halves, sizeof halves);
  } else {
    store_vector(to, totals);
  }
}

#endif
