/* exp and log as series, with the C library's rounding and scaling in place of tricks on bits. */
#include <math.h>

#include "reference/reference.h"

static const double log_2[] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};

float defined_exp_f32(float x) {
  if (x < -104) return 0;
  const float high = (float)log_2[0];
  const float low = (float)(log_2[0] - high);
  /* The product of two floats is exact in a double. */
  const float k = (float)rint((double)x * (float)(1 / log_2[0]));
  const float r = fmaf(-k, low, fmaf(-k, high, x));
  float factorial = 5040;
  float sum = 1 / factorial;
  for (int n = 7; n > 0; n--) {
    factorial /= (float)n;
    sum = fmaf(sum, r, 1 / factorial);
  }
  return ldexpf(sum, (int)k);
}

double defined_exp_f64(double x) {
  if (x < -746) return 0;
  /* The exact product, rounded once to a whole number. */
  const double k = fma(x, 0x1.71547652b82fep0, -0x1p52) + 0x1p52;
  const double r = fma(-k, log_2[1], fma(-k, log_2[0], x));
  double factorial = 6227020800;
  double sum = 1 / factorial;
  for (int n = 13; n > 0; n--) {
    factorial /= n;
    sum = fma(sum, r, 1 / factorial);
  }
  return ldexp(sum, (int)k);
}

double defined_log(double x) {
  int k = 0;
  double fraction = frexp(x, &k);
  if (fraction < sqrt(0.5)) {
    fraction *= 2;
    k--;
  }
  const double f = fraction - 1;
  const double z = f / (2 + f);
  double sum = 2.0 / 21;
  for (int n = 19; n >= 3; n -= 2) sum = fma(sum, z * z, 2.0 / n);
  return fma(k, log_2[0], fma(k, log_2[1], fma(z, fma(sum, z * z, -f), f)));
}
