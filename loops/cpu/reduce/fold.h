/* One element at a time: loads, stores, and the steps of a reduction. A total is held as the bits
 * of its accumulator, which is f32 for the half types and the type itself otherwise. */
#ifndef DOP_LOOPS_CPU_REDUCE_FOLD_H
#define DOP_LOOPS_CPU_REDUCE_FOLD_H

#include "loops/reduction.h"

/* An operand may lie at any address. */
typedef uint16_t dop_unaligned_u16 __attribute__((aligned(1)));
typedef uint32_t dop_unaligned_u32 __attribute__((aligned(1)));
typedef uint64_t dop_unaligned_u64 __attribute__((aligned(1)));

DOP_INLINE uint64_t dop_load_bits(const char *address, int32_t width) {
  switch (width) {
    case 1: return *(const uint8_t *)address;
    case 2: return *(const dop_unaligned_u16 *)address;
    case 4: return *(const dop_unaligned_u32 *)address;
    default: return *(const dop_unaligned_u64 *)address;
  }
}

DOP_INLINE void dop_store_bits(char *address, uint64_t bits, int32_t width) {
  switch (width) {
    case 1: *(uint8_t *)address = (uint8_t)bits; break;
    case 2: *(dop_unaligned_u16 *)address = (uint16_t)bits; break;
    case 4: *(dop_unaligned_u32 *)address = (uint32_t)bits; break;
    default: *(dop_unaligned_u64 *)address = bits;
  }
}

DOP_INLINE dop_dtype dop_total_type(dop_dtype type) { return dop_is_half(type) ? DOP_F32 : type; }

DOP_INLINE bool dop_is_float(dop_dtype type) {
  return dop_total_type(type) == DOP_F32 || type == DOP_F64;
}

/* A reduction's masks, as constants where the fold never has one. */
DOP_INLINE uint64_t dop_dest_mask(const dop_reduction *reduction, dop_dtype type, dop_fold fold) {
  const bool used = fold == DOP_FOLD_MAX || (fold == DOP_FOLD_ADD && !dop_is_float(type));
  return used ? reduction->dest_mask : 0;
}

DOP_INLINE uint64_t dop_term_mask(const dop_reduction *reduction, dop_dtype type, dop_fold fold) {
  const bool used = fold == DOP_FOLD_MAX || (fold == DOP_FOLD_ADD && dop_is_float(type));
  return used ? reduction->term_mask : 0;
}

DOP_INLINE uint64_t dop_widen(uint64_t bits, dop_dtype type) {
  if (type == DOP_F16) return dop_f32_bits(dop_f16_to_f32((uint16_t)bits));
  return type == DOP_BF16 ? bits << 16 : bits;
}

DOP_INLINE uint64_t dop_plain_nan(dop_dtype type) {
  return type == DOP_F16    ? DOP_F16_NAN
         : type == DOP_BF16 ? DOP_BF16_NAN
         : type == DOP_F32  ? DOP_F32_NAN
                            : DOP_F64_NAN;
}

DOP_INLINE bool dop_is_nan(uint64_t bits, dop_dtype type) {
  const uint64_t infinity = dop_plain_nan(type) & (dop_plain_nan(type) - 1);
  return (bits & (uint64_t)INT64_MAX >> (64 - 8 * dop_width(type))) > infinity;
}

/* The larger of two floats under a sign mask, by their bits. They are in the order of signed
 * integers, reversed if both are negative, so no branch depends on which is larger. */
DOP_INLINE uint64_t dop_float_max(uint64_t a, uint64_t b, uint64_t mask, dop_dtype type) {
  const int32_t unused = 64 - 8 * dop_width(type);
  if (DOP_UNLIKELY(dop_is_nan(a, type) || dop_is_nan(b, type))) return dop_plain_nan(type);
  const int64_t x = (int64_t)((a ^ mask) << unused) >> unused;
  const int64_t y = (int64_t)((b ^ mask) << unused) >> unused;
  const int64_t reverse = (x & y) >> 63;
  return (uint64_t)(dop_max(x ^ reverse, y ^ reverse) ^ reverse) ^ mask;
}

/* Any fold but a float's maximum. */
DOP_INLINE uint64_t dop_fold_total(uint64_t a, uint64_t b, dop_dtype type, dop_fold fold) {
  if (!dop_is_float(type)) {
    return fold == DOP_FOLD_ADD ? a + b : fold == DOP_FOLD_MUL ? a * b : a > b ? a : b;
  }
  if (type == DOP_F64) {
    const double x = dop_f64_from_bits(a);
    const double y = dop_f64_from_bits(b);
    return dop_f64_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
  }
  const float x = dop_f32_from_bits((uint32_t)a);
  const float y = dop_f32_from_bits((uint32_t)b);
  return dop_f32_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
}

DOP_INLINE void dop_store_total(char *dest, uint64_t total, dop_dtype type) {
  const float single = dop_f32_from_bits((uint32_t)total);

  if (type == DOP_F16) total = dop_f32_to_f16(single);
  if (type == DOP_BF16) total = dop_f32_to_bf16(single);
  dop_store_bits(dest, total, dop_width(type));
  /* Stores of their own, so that the next term need not wait for the test. */
  if (type == DOP_F32 && DOP_UNLIKELY(__builtin_isnan(single))) {
    *(volatile dop_unaligned_u32 *)dest = DOP_F32_NAN;
  }
  if (type == DOP_F64 && DOP_UNLIKELY(__builtin_isnan(dop_f64_from_bits(total)))) {
    *(volatile dop_unaligned_u64 *)dest = DOP_F64_NAN;
  }
}

/* A mean's total is the bits of an f64, whatever the type. */
DOP_INLINE uint64_t dop_widen_to_f64(uint64_t bits, dop_dtype type) {
  if (type == DOP_F64) return bits;
  return dop_f64_bits(dop_f32_from_bits((uint32_t)dop_widen(bits, type)));
}

/* The mean, as a total for dop_store_total. */
DOP_INLINE uint64_t dop_mean_of(uint64_t sum, int64_t terms, dop_dtype type) {
  const double mean = dop_f64_from_bits(sum) / (double)terms;
  if (type == DOP_F64) return dop_f64_bits(mean);
  return dop_f32_bits(type == DOP_F32 ? (float)mean : dop_f64_to_odd_f32(mean));
}

#endif
