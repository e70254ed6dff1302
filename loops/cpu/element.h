/* One element at a time: loads, stores, and the steps of a reduction. A total is held as the bits
 * of its accumulator, which is f32 for the half types and the type itself otherwise. */
#ifndef DOP_LOOPS_CPU_ELEMENT_H
#define DOP_LOOPS_CPU_ELEMENT_H

#include "loops/reduction.h"
#include "shape/float_bits.h"

DOP_INLINE uint64_t dop_load_bits(const char *address, int32_t width) {
  switch (width) {
    case 1: return *(const uint8_t *)address;
    case 2: return *(const uint16_t *)address;
    case 4: return *(const uint32_t *)address;
    default: return *(const uint64_t *)address;
  }
}

DOP_INLINE void dop_store_bits(char *address, uint64_t bits, int32_t width) {
  switch (width) {
    case 1: *(uint8_t *)address = (uint8_t)bits; break;
    case 2: *(uint16_t *)address = (uint16_t)bits; break;
    case 4: *(uint32_t *)address = (uint32_t)bits; break;
    default: *(uint64_t *)address = bits;
  }
}

DOP_INLINE dop_dtype dop_total_type(dop_dtype type) { return dop_is_half(type) ? DOP_F32 : type; }

DOP_INLINE bool dop_is_float(dop_dtype type) {
  return dop_total_type(type) == DOP_F32 || type == DOP_F64;
}

DOP_INLINE uint64_t dop_widen(uint64_t bits, dop_dtype type) {
  if (type == DOP_F16) return dop_f32_bits(dop_f16_to_f32((uint16_t)bits));
  return type == DOP_BF16 ? bits << 16 : bits;
}

DOP_INLINE double dop_total_value(uint64_t total, dop_dtype type) {
  return type == DOP_F64 ? dop_f64_from_bits(total) : dop_f32_from_bits((uint32_t)total);
}

/* Without branches, which random data would defeat. Equal floats differ at most in a zero's sign,
 * so ANDing them gives +0; all ones is a NaN. */
DOP_INLINE uint64_t dop_float_max(uint64_t a, uint64_t b, dop_dtype type) {
  const double x = dop_total_value(a, type);
  const double y = dop_total_value(b, type);
  return ((a | -(uint64_t)(x < y)) & (b | -(uint64_t)(x > y))) |
         -(uint64_t)__builtin_isunordered(x, y);
}

DOP_INLINE uint64_t dop_fold_total(uint64_t a, uint64_t b, dop_dtype type, dop_fold fold) {
  if (!dop_is_float(type)) {
    return fold == DOP_FOLD_ADD ? a + b : fold == DOP_FOLD_MUL ? a * b : a > b ? a : b;
  }
  if (fold == DOP_FOLD_MAX) return dop_float_max(a, b, type);
  if (type == DOP_F64) {
    const double x = dop_f64_from_bits(a);
    const double y = dop_f64_from_bits(b);
    return dop_f64_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
  }
  const float x = dop_f32_from_bits((uint32_t)a);
  const float y = dop_f32_from_bits((uint32_t)b);
  return dop_f32_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
}

/* The total that an element starts from. */
DOP_INLINE uint64_t dop_open_total(const dop_reduction *reduction, const char *dest,
                                   dop_dtype type) {
  if (!reduction->include_self) return dop_widen(reduction->identity, type);
  return dop_widen(dop_load_bits(dest, dop_width(type)) ^ reduction->dest_mask, type);
}

DOP_INLINE uint64_t dop_mean_of(uint64_t total, int64_t terms, dop_dtype type) {
  const double mean = dop_total_value(total, type) / (double)terms;
  return type == DOP_F64 ? dop_f64_bits(mean) : dop_f32_bits((float)mean);
}

/* The bits to store for a total. */
DOP_INLINE uint64_t dop_close_total(uint64_t total, uint64_t dest_mask, bool to_bool,
                                    dop_dtype type) {
  total ^= dop_is_half(type) ? dest_mask << 16 : dest_mask;
  if (type == DOP_U8) return to_bool ? (uint8_t)total != 0 : total;
  if (type == DOP_F16) return dop_f32_to_f16(dop_f32_from_bits((uint32_t)total));
  if (type == DOP_BF16) return dop_f32_to_bf16(dop_f32_from_bits((uint32_t)total));
  if (dop_is_float(type) && DOP_UNLIKELY(__builtin_isnan(dop_total_value(total, type)))) {
    return type == DOP_F64 ? DOP_F64_NAN : DOP_F32_NAN;
  }
  return total;
}

/* Stores the total of `terms` terms, not counting dest's own. */
DOP_INLINE void dop_store_total(const dop_reduction *reduction, char *dest, uint64_t total,
                                int64_t terms, dop_dtype type) {
  if (dop_is_float(type) && reduction->mean) {
    total = dop_mean_of(total, terms + reduction->include_self, type);
  }
  dop_store_bits(dest, dop_close_total(total, reduction->dest_mask, reduction->to_bool, type),
                 dop_width(type));
}

#endif
