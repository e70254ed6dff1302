/* The exp and log that a softmax is defined by. The records show that the library has their bits.
 */
#include <float.h>
#include <math.h>

#include "suites/suites.h"
#include "support/harness.h"

enum { DRAWS = 300000 };

/* For a result that has `digits` bits, and no step finer than `finest`. */
static double ulps_apart(long double got, long double right, int digits, long double finest) {
  const long double step = right == 0 ? 0 : ldexpl(1, ilogbl(right) - digits + 1);
  return (double)(fabsl(got - right) / fmaxl(step, finest));
}

/* Up to `most`: in turn evenly, and with every scale as likely as another. */
static double draw_up_to(draw *d, double most) {
  return ldexp(most * draw_fraction(d), one_in(d, 2) ? 0 : -(int)draw_below(d, 60));
}

START_TEST(exp_is_within_two_ulps) {
  draw d = {.state = settings.seed};
  double worst = 0;
  for (int i = 0; i < DRAWS; i++) {
    const float single = -(float)draw_up_to(&d, 110);
    const double wide = -draw_up_to(&d, 750);
    worst =
        fmax(worst, ulps_apart(defined_exp_f32(single), expl(single), FLT_MANT_DIG, FLT_TRUE_MIN));
    worst = fmax(worst, ulps_apart(defined_exp_f64(wide), expl(wide), DBL_MANT_DIG, DBL_TRUE_MIN));
  }
  ck_assert_double_le(worst, 2);
  ck_assert(defined_exp_f32(0) == 1 && defined_exp_f64(0) == 1);
}
END_TEST

START_TEST(log_is_within_two_ulps) {
  draw d = {.state = settings.seed};
  double worst = 0;
  for (int i = 0; i < DRAWS; i++) {
    const double x = 1 + draw_up_to(&d, i % 2 ? 4 : 0x1p60);
    worst = fmax(worst, ulps_apart(defined_log(x), logl(x), DBL_MANT_DIG, DBL_TRUE_MIN));
  }
  ck_assert_double_le(worst, 2);
  ck_assert(defined_log(1) == 0);
}
END_TEST

void add_exponential_tests(void) {
  add_test(exp_is_within_two_ulps);
  add_test(log_is_within_two_ulps);
}
