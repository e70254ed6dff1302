/* Floats as bits, and the half types, which the host keeps as 16-bit storage. */
#ifndef DOP_SHAPE_FLOAT_BITS_H
#define DOP_SHAPE_FLOAT_BITS_H

#include "runtime/base.h"

/* The positive quiet NaN with no payload, which is what a reduction stores. */
#define DOP_F16_NAN 0x7e00U
#define DOP_BF16_NAN 0x7fc0U
#define DOP_F32_NAN 0x7fc00000U
#define DOP_F64_NAN 0x7ff8000000000000ULL

DOP_INLINE float dop_f32_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

DOP_INLINE uint32_t dop_f32_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DOP_INLINE double dop_f64_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

DOP_INLINE uint64_t dop_f64_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DOP_INLINE float dop_bf16_to_f32(uint16_t bits) { return dop_f32_from_bits((uint32_t)bits << 16); }

DOP_INLINE float dop_f16_to_f32(uint16_t bits) {
  const uint32_t sign = (uint32_t)(bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
  if (magnitude < 0x400U) wide = dop_f32_bits((float)(int32_t)magnitude * 0x1p-24F);
  return dop_f32_from_bits(sign | wide);
}

/* The bits of an f64 past the 13 that decide how it rounds to either half type. */
#define DOP_PAST_HALF_BITS 0xffffffffffULL

/* Rounds to odd at those 13 bits, so that rounding on to a half type is rounding `value` once. */
DOP_INLINE float dop_f64_to_odd_f32(double value) {
  const uint64_t bits = dop_f64_bits(value);
  const uint64_t sticky = (bits & DOP_PAST_HALF_BITS) + DOP_PAST_HALF_BITS;
  return (float)dop_f64_from_bits((bits | sticky) & ~DOP_PAST_HALF_BITS);
}

/* These two round to nearest even, and turn any NaN into the plain one. */
DOP_INLINE uint16_t dop_f32_to_bf16(float value) {
  const uint32_t bits = dop_f32_bits(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return DOP_BF16_NAN;
  return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

DOP_INLINE uint16_t dop_f32_to_f16(float value) {
  const uint32_t sign = dop_f32_bits(value) >> 16 & 0x8000U;
  const uint32_t magnitude = dop_f32_bits(value) & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return DOP_F16_NAN;
  if (magnitude >= 143U << 23) return (uint16_t)(sign | 0x7c00U);
  if (magnitude < 113U << 23) {
    /* At 0.5 an f32 steps by 2^-24, as a subnormal f16 does, so the addition does the rounding. */
    return (uint16_t)(sign | (dop_f32_bits(dop_f32_from_bits(magnitude) + 0.5F) - (126U << 23)));
  }
  return (uint16_t)(sign | (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13);
}

#endif
