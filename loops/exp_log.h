/* exp and log, within 2 ulps, for the arguments that a softmax has. Each step is one rounded
 * operation of IEEE 754, so every device gives the same bits. None branches. */
#ifndef DOP_LOOPS_EXP_LOG_H
#define DOP_LOOPS_EXP_LOG_H

#include <math.h>

#include "runtime/base.h"

/* The f64 nearest to log(2), and what that leaves. */
#define DOP_LN2_HIGH 0x1.62e42fefa39efp-1
#define DOP_LN2_LOW 0x1.abc9e3b39803fp-56

/* For x <= 0; a NaN gives 0. With x = k log(2) + r, it is 2^k times the Taylor series at r. */
DOP_INLINE float dop_exp_f32(float x) {
  const int32_t vanishes = (int32_t)dop_f32_bits(104);
  const int32_t magnitude = (int32_t)(dop_f32_bits(x) & INT32_MAX);
  x = -dop_f32_from_bits((uint32_t)(magnitude < vanishes ? magnitude : vanishes));
  const float holder = fmaf(x, 0x1.715476p0F, 0x1.8p23F); /* k is in its low bits */
  const float k = holder - 0x1.8p23F;
  const float r = fmaf(k, 0x1.05c61p-29F, fmaf(k, -0x1.62e43p-1F, x));
  float sum = fmaf(1.0F / 5040, r, 1.0F / 720);
  sum = fmaf(sum, r, 1.0F / 120);
  sum = fmaf(sum, r, 1.0F / 24);
  sum = fmaf(sum, r, 1.0F / 6);
  sum = fmaf(sum, r, 0.5F);
  sum = fmaf(sum, r, 1.0F);
  sum = fmaf(sum, r, 1.0F);
  /* In two steps, since 2^k itself may be too small for an f32. */
  return sum * dop_f32_from_bits((dop_f32_bits(holder) + 127 + 64) << 23) * 0x1p-64F;
}

DOP_INLINE double dop_exp_f64(double x) {
  const int64_t magnitude = (int64_t)(dop_f64_bits(x) & INT64_MAX);
  x = -dop_f64_from_bits((uint64_t)dop_min(magnitude, (int64_t)dop_f64_bits(746)));
  const double holder = fma(x, 0x1.71547652b82fep0, 0x1.8p52);
  const double k = holder - 0x1.8p52;
  const double r = fma(k, -DOP_LN2_LOW, fma(k, -DOP_LN2_HIGH, x));
  double sum = fma(1.0 / 6227020800, r, 1.0 / 479001600);
  sum = fma(sum, r, 1.0 / 39916800);
  sum = fma(sum, r, 1.0 / 3628800);
  sum = fma(sum, r, 1.0 / 362880);
  sum = fma(sum, r, 1.0 / 40320);
  sum = fma(sum, r, 1.0 / 5040);
  sum = fma(sum, r, 1.0 / 720);
  sum = fma(sum, r, 1.0 / 120);
  sum = fma(sum, r, 1.0 / 24);
  sum = fma(sum, r, 1.0 / 6);
  sum = fma(sum, r, 0.5);
  sum = fma(sum, r, 1.0);
  sum = fma(sum, r, 1.0);
  return sum * dop_f64_from_bits((dop_f64_bits(holder) + 1023 + 64) << 52) * 0x1p-64;
}

/* For a finite x >= 1. With x = 2^k (1 + f) and z = f / (2 + f), it is k log(2) + 2 atanh(z). */
DOP_INLINE double dop_log_f64(double x) {
  const uint64_t exponent = (dop_f64_bits(x) - dop_f64_bits(0x1.6a09e667f3bcdp-1)) >> 52;
  const double k = (int32_t)exponent;
  const double f = dop_f64_from_bits(dop_f64_bits(x) - (exponent << 52)) - 1;
  const double z = f / (2 + f);
  const double square = z * z;
  double sum = fma(2.0 / 21, square, 2.0 / 19);
  sum = fma(sum, square, 2.0 / 17);
  sum = fma(sum, square, 2.0 / 15);
  sum = fma(sum, square, 2.0 / 13);
  sum = fma(sum, square, 2.0 / 11);
  sum = fma(sum, square, 2.0 / 9);
  sum = fma(sum, square, 2.0 / 7);
  sum = fma(sum, square, 2.0 / 5);
  sum = fma(sum, square, 2.0 / 3);
  /* 2z is f - zf, in which the larger part is exact. */
  return fma(k, DOP_LN2_HIGH, fma(k, DOP_LN2_LOW, fma(z, fma(sum, square, -f), f)));
}

#endif
