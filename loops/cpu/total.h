/* One element at a time: loads, stores, and the steps of a reduction. A total is held as the bits
 * of its accumulator, which is f32 for the half types and the type itself otherwise. */
#ifndef DOP_LOOPS_CPU_TOTAL_H
#define DOP_LOOPS_CPU_TOTAL_H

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

/* Without branches, which random data would defeat. Equal floats differ at most in a zero's sign,
 * so ANDing them gives +0; all ones is a NaN. */
#define DOP_FLOAT_MAX(a, b, x, y)                                      \
  ((((a) | -(uint64_t)((x) < (y))) & ((b) | -(uint64_t)((x) > (y)))) | \
   -(uint64_t)__builtin_isunordered(x, y))

DOP_INLINE uint64_t dop_fold_total(uint64_t a, uint64_t b, dop_dtype type, dop_fold fold) {
  if (!dop_is_float(type)) {
    return fold == DOP_FOLD_ADD ? a + b : fold == DOP_FOLD_MUL ? a * b : a > b ? a : b;
  }
  if (type == DOP_F64) {
    const double x = dop_f64_from_bits(a);
    const double y = dop_f64_from_bits(b);
    if (fold == DOP_FOLD_MAX) return DOP_FLOAT_MAX(a, b, x, y);
    return dop_f64_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
  }
  const float x = dop_f32_from_bits((uint32_t)a);
  const float y = dop_f32_from_bits((uint32_t)b);
  if (fold == DOP_FOLD_MAX) return DOP_FLOAT_MAX(a, b, x, y);
  return dop_f32_bits(fold == DOP_FOLD_ADD ? x + y : fold == DOP_FOLD_MUL ? x * y : x / y);
}

DOP_INLINE void dop_store_total(char *dest, uint64_t total, uint64_t dest_mask, bool to_bool,
                                dop_dtype type) {
  total ^= dop_is_half(type) ? dest_mask << 16 : dest_mask;
  const float single = dop_f32_from_bits((uint32_t)total);
  if (type == DOP_U8 && to_bool) total = (uint8_t)total != 0;
  if (type == DOP_F16) total = dop_f32_to_f16(single);
  if (type == DOP_BF16) total = dop_f32_to_bf16(single);
  dop_store_bits(dest, total, dop_width(type));
  /* Stores of their own, so that the next term need not wait for the test. */
  if (type == DOP_F32 && DOP_UNLIKELY(__builtin_isnan(single))) {
    *(volatile uint32_t *)dest = DOP_F32_NAN;
  }
  if (type == DOP_F64 && DOP_UNLIKELY(__builtin_isnan(dop_f64_from_bits(total)))) {
    *(volatile uint64_t *)dest = DOP_F64_NAN;
  }
}

#endif
