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

/* For a T of DOP_WIDE_FLOAT_TYPES. */
#define DOP_FLOAT_FROM_BITS(T, bits) \
  _Generic((T)0, float : dop_f32_from_bits, double : dop_f64_from_bits)(bits)
#define DOP_FLOAT_BITS(T, value) _Generic((T)0, float : dop_f32_bits, double : dop_f64_bits)(value)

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
  DOP_DISPATCH_DTYPE_OR(DOP_HALF_TYPES, type, T, return bits, {
    const T element = (T)bits;
    return dop_f32_bits(DOP_LOAD(T, &element));
  });
}

DOP_INLINE uint64_t dop_plain_nan(dop_dtype type) {
#define DOP_NAN_CASE(tag, unused) \
  case DOP_##tag: return DOP_##tag##_NAN;
  switch (type) {
    DOP_FLOAT_TYPES(DOP_NAN_CASE, ~)
    default: break;
  }
#undef DOP_NAN_CASE
  return DOP_F64_NAN;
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
  DOP_DISPATCH_DTYPE_OR(DOP_WIDE_FLOAT_TYPES, dop_total_type(type), T, __builtin_unreachable(), {
    const T x = DOP_FLOAT_FROM_BITS(T, a);
    const T y = DOP_FLOAT_FROM_BITS(T, b);
    return DOP_FLOAT_BITS(T, fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
  });
}

DOP_INLINE void dop_store_total(char *dest, uint64_t total, dop_dtype type) {
  DOP_DISPATCH_DTYPE_OR(DOP_HALF_TYPES, type, T, break, {
    T element;
    DOP_STORE(T, &element, dop_f32_from_bits((uint32_t)total));
    total = element;
  });
  dop_store_bits(dest, total, dop_width(type));
  /* A store of its own, so that the next term need not wait for the test. */
  DOP_DISPATCH_DTYPE_OR(DOP_WIDE_FLOAT_TYPES, type, T, break, {
    if (DOP_UNLIKELY(__builtin_isnan(DOP_FLOAT_FROM_BITS(T, total)))) {
      __asm__("" : "+r"(dest));
      dop_store_bits(dest, dop_plain_nan(T_dtype), dop_width(T_dtype));
    }
  });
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
