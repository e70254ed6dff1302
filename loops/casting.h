/* Converting an element to another real dtype, the same on every device. It goes by way of a
 * carrier, one of five dtypes that holds it exactly, so it is rounded once. */
#ifndef DOP_LOOPS_CASTING_H
#define DOP_LOOPS_CASTING_H

#include <float.h>
#include <math.h>

#include "shape/dims.h"

#define DOP_REAL_TYPES(X, ...) \
  DOP_NUMERIC_TYPES(X, __VA_ARGS__) X(F8_E4M3FN, __VA_ARGS__) X(F8_E5M2, __VA_ARGS__)
#define DOP_CARRIER_TYPES(X, ...) \
  DOP_INDEX_TYPES(X, __VA_ARGS__) X(U64, __VA_ARGS__) DOP_WIDE_FLOAT_TYPES(X, __VA_ARGS__)

enum { DOP_CAST_X, DOP_CAST_OUT };

typedef struct dop_casting {
  dop_dtype from;
  dop_dtype to;
  bool saturate;
  dop_dims dims; /* merged, and sorted by the OUT stride */
} dop_casting;

DOP_INLINE bool dop_is_signed(dop_dtype dtype) {
  return dtype == DOP_I8 || dtype == DOP_I16 || dtype == DOP_I32 || dtype == DOP_I64;
}

DOP_INLINE bool dop_is_unsigned(dop_dtype dtype) {
  return dtype == DOP_U8 || dtype == DOP_U16 || dtype == DOP_U32 || dtype == DOP_U64;
}

DOP_INLINE int64_t dop_sign_extend(uint64_t bits, int32_t width) {
  return width == 1   ? (int8_t)bits
         : width == 2 ? (int16_t)bits
         : width == 4 ? (int32_t)bits
                      : (int64_t)bits;
}

/* ---- The 8-bit floats ---- */

#define DOP_E4M3_NAN 0x7fU
#define DOP_E5M2_NAN 0x7eU
#define DOP_E5M2_INFINITY 0x7cU

DOP_INLINE float dop_e4m3_to_f32(uint32_t bits) {
  /* In an f16's places, its exponent is 8 too low. */
  const float value = dop_f16_to_f32((uint16_t)((bits & 0x80U) << 8 | (bits & 0x7fU) << 7)) * 256;
  return (bits & 0x7fU) == DOP_E4M3_NAN ? NAN : value;
}

DOP_INLINE uint32_t dop_f32_to_f8(float value, dop_dtype to) {
  const uint32_t dropped = to == DOP_F8_E4M3FN ? 20 : 21;
  const uint32_t least_exponent = to == DOP_F8_E4M3FN ? 127 - 6 : 127 - 14;
  const uint32_t sign = dop_f32_bits(value) >> 24 & 0x80U;
  const uint32_t magnitude = dop_f32_bits(value) & 0x7fffffffU;
  /* Above this number an f32 steps as a subnormal does, so the addition does the rounding. */
  const uint32_t rounder = (least_exponent + dropped) << 23;
  const uint32_t subnormal =
      dop_f32_bits(dop_f32_from_bits(magnitude) + dop_f32_from_bits(rounder)) - rounder;
  const uint32_t half_step = (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
  const uint32_t normal = (magnitude - ((least_exponent - 1) << 23) + half_step) >> dropped;
  const uint32_t rounded = magnitude < least_exponent << 23 ? subnormal : normal;
  if (to == DOP_F8_E4M3FN) return rounded < DOP_E4M3_NAN ? sign | rounded : DOP_E4M3_NAN;
  if (magnitude > 0x7f800000U) return DOP_E5M2_NAN;
  return sign | (rounded < DOP_E5M2_INFINITY ? rounded : DOP_E5M2_INFINITY);
}

/* ---- Into a carrier ---- */

DOP_INLINE dop_dtype dop_carrier_of(dop_dtype from) {
  if (from == DOP_U32) return DOP_I64;
  if (dop_width(from) >= 4) return from;
  return from == DOP_BOOL || dop_is_signed(from) || dop_is_unsigned(from) ? DOP_I32 : DOP_F32;
}

DOP_INLINE uint64_t dop_to_carrier(uint64_t bits, dop_dtype from) {
  if (from == DOP_BOOL) return bits != 0;
  if (from == DOP_I8 || from == DOP_I16) return (uint32_t)dop_sign_extend(bits, dop_width(from));
  if (from == DOP_F16) return dop_f32_bits(dop_f16_to_f32((uint16_t)bits));
  if (from == DOP_BF16) return dop_f32_bits(dop_bf16_to_f32((uint16_t)bits));
  if (from == DOP_F8_E5M2) return dop_f32_bits(dop_f16_to_f32((uint16_t)(bits << 8)));
  if (from == DOP_F8_E4M3FN) return dop_f32_bits(dop_e4m3_to_f32((uint32_t)bits));
  return bits;
}

/* ---- Out of one. Only the low bytes of a result count. ---- */

DOP_INLINE uint64_t dop_highest_integer(dop_dtype dtype) {
  return UINT64_MAX >> (64 - 8 * dop_width(dtype) + dop_is_signed(dtype));
}

DOP_INLINE int64_t dop_lowest_integer(dop_dtype dtype) {
  return dop_is_signed(dtype) ? ~(int64_t)dop_highest_integer(dtype) : 0;
}

/* To any float dtype but f64. */
DOP_INLINE uint32_t dop_round_f32(float value, dop_dtype to, bool saturate) {
  if (saturate) {
    const float largest = to == DOP_F32       ? FLT_MAX
                          : to == DOP_BF16    ? 0x1.fep127F
                          : to == DOP_F16     ? 65504.0F
                          : to == DOP_F8_E5M2 ? 57344.0F
                                              : 448.0F;
    value = value > largest ? largest : value;
    value = value < -largest ? -largest : value;
  }
  if (to == DOP_F16) return dop_f32_to_f16(value);
  if (to == DOP_BF16) return dop_f32_to_bf16(value);
  if (to != DOP_F32) return dop_f32_to_f8(value, to);
  return value != value ? DOP_F32_NAN : dop_f32_bits(value);
}

/* To any float dtype. */
DOP_INLINE uint64_t dop_round_f64(double value, dop_dtype to, bool saturate) {
  if (to != DOP_F64) {
    return dop_round_f32(to == DOP_F32 ? (float)value : dop_f64_to_odd_f32(value), to, saturate);
  }
  if (saturate) {
    value = value > DBL_MAX ? DBL_MAX : value;
    value = value < -DBL_MAX ? -DBL_MAX : value;
  }
  return value != value ? DOP_F64_NAN : dop_f64_bits(value);
}

DOP_INLINE uint64_t dop_truncate_f64(double value, dop_dtype to) {
  const double lowest = (double)dop_lowest_integer(to);
  const double highest = (double)dop_highest_integer(to); /* one too high, if it has 64 bits */
  value = value != value ? 0 : value;
  value = value < lowest ? lowest : value;
  if (dop_width(to) == 8) {
    if (value >= highest) return dop_highest_integer(to);
    return to == DOP_U64 ? (uint64_t)value : (uint64_t)(int64_t)value;
  }
  value = value > highest ? highest : value;
  return to == DOP_U32 ? (uint32_t)value : (uint32_t)(int32_t)value;
}

/* An integer as an f64 that rounds on to any narrower float as the integer itself would. */
DOP_INLINE double dop_integer_to_odd_f64(uint64_t bits, bool negative) {
  uint64_t magnitude = negative ? 0 - bits : bits;
  if (magnitude >> 53) magnitude = (magnitude | ((magnitude & 0x7ffU) + 0x7ffU)) >> 11 << 11;
  return negative ? -(double)magnitude : (double)magnitude;
}

DOP_INLINE uint64_t dop_from_carrier(uint64_t bits, dop_dtype carrier, dop_dtype to,
                                     bool saturate) {
  const bool to_integer = dop_is_signed(to) || dop_is_unsigned(to);
  if (carrier == DOP_F32 || carrier == DOP_F64) {
    const float single = dop_f32_from_bits((uint32_t)bits);
    const double value = carrier == DOP_F32 ? single : dop_f64_from_bits(bits);
    if (to == DOP_BOOL) return carrier == DOP_F32 ? single != 0 : value != 0;
    if (to_integer) return dop_truncate_f64(value, to);
    if (carrier == DOP_F32 && to != DOP_F64) return dop_round_f32(single, to, saturate);
    return dop_round_f64(value, to, saturate);
  }
  const int64_t value = dop_sign_extend(bits, dop_width(carrier));
  const bool negative = carrier != DOP_U64 && value < 0;
  if (to == DOP_BOOL) return value != 0;
  if (to_integer) {
    if (!saturate) return (uint64_t)value;
    if (negative) return (uint64_t)dop_max(value, dop_lowest_integer(to));
    return (uint64_t)value > dop_highest_integer(to) ? dop_highest_integer(to) : (uint64_t)value;
  }
  if (to == DOP_F32) return dop_f32_bits(carrier == DOP_U64 ? (float)bits : (float)value);
  if (to == DOP_F64) return dop_f64_bits(carrier == DOP_U64 ? (double)bits : (double)value);
  return dop_round_f64(carrier == DOP_I32 ? (double)value : dop_integer_to_odd_f64(bits, negative),
                       to, saturate);
}

DOP_INLINE uint64_t dop_cast_bits(uint64_t bits, dop_dtype from, dop_dtype to, bool saturate) {
  return dop_from_carrier(dop_to_carrier(bits, from), dop_carrier_of(from), to, saturate);
}

/* An element of a float dtype, exactly. */
DOP_INLINE double dop_real_of(uint64_t bits, dop_dtype from) {
  if (from == DOP_F64) return dop_f64_from_bits(bits);
  return dop_f32_from_bits((uint32_t)dop_to_carrier(bits, from));
}

#endif
