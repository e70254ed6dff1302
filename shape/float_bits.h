/* Rounding an f64 to a half type. */
#ifndef DOP_SHAPE_FLOAT_BITS_H
#define DOP_SHAPE_FLOAT_BITS_H

#include "runtime/base.h"

/* The bits of an f64 past the 13 that decide how it rounds to either half type. */
#define DOP_PAST_HALF_BITS 0xffffffffffULL

/* Rounds to odd at those 13 bits, so that rounding on to a half type is rounding `value` once. */
DOP_INLINE float dop_f64_to_odd_f32(double value) {
  const uint64_t bits = dop_f64_bits(value);
  const uint64_t sticky = (bits & DOP_PAST_HALF_BITS) + DOP_PAST_HALF_BITS;
  return (float)dop_f64_from_bits((bits | sticky) & ~DOP_PAST_HALF_BITS);
}

#endif
