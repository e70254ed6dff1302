/* Terms that keep an ordered sum where its rounding changes: at powers of two, or at infinity. */
#include <math.h>

#include "samples/draw.h"

static double rounded_to(dop_dtype dtype, double value) {
  return dtype == DOP_F32 ? (float)value : value;
}

static void steer_column(draw *d, const array *x, int64_t column) {
  static const int64_t distances[] = {0, 0, 0, 1, 2, -1, 30, -30, 3000, -3000, 300000};
  static const int64_t reaches[] = {0, 3, 3, 4, 12, 40};
  const int precision = x->dtype == DOP_F32 ? 23 : 52;
  const int least_exponent = x->dtype == DOP_F32 ? -126 : -1022;
  double sum = 0;
  double eighth = 0; /* of a step of the sum */
  int64_t least = 0; /* in those, of a term */
  int64_t most = 0;
  for (int64_t row = 0, leap = 0, rest = 0; row < x->shape.at[0]; row++) {
    double term = row < rest ? 0 : eighth * (double)draw_between(d, least, most);
    /* Few leaps, as one may wipe out a wrong last bit. */
    if (row == leap) {
      const int exponent = one_in(d, 16) ? least_exponent : (int)draw_between(d, -2, 2);
      const double step = ldexp(one_in(d, 2) ? 1 : -1, exponent - precision);
      term = ldexp(step, precision) + step * (double)DRAW_FROM(d, distances) - sum;
      eighth = step / 8;
      least = -DRAW_FROM(d, reaches);
      most = DRAW_FROM(d, reaches);
      rest = row + draw_below(d, 4000);
      leap += draw_between(d, 1, x->shape.at[0] / 4);
    }
    term = rounded_to(x->dtype, term);
    store_float(x->dtype, x->span + byte_of(x, row * x->shape.at[1] + column), term);
    sum = rounded_to(x->dtype, sum + term);
  }
}

void steer_sums_to_grid_edges(draw *d, const array *x) {
  for (int64_t column = 0; column < x->shape.at[1]; column++) steer_column(d, x, column);
}

/* Its ties make a guess of the sum drift. The way back undoes the way out, so a wrong step stays.
 */
static void swing_column(draw *d, const array *x, int64_t column) {
  const int precision = x->dtype == DOP_F32 ? 23 : 52;
  const double level = ldexp(one_in(d, 2) ? 1 : -1, (int)draw_between(d, -9, 9));
  const double step = ldexp(level, -precision);
  const double targets[] = {2, 1, -1, 0, 3, 12, 24, 48};
  const double leap = level * (targets[column % 8] - 1.5);
  double sum = 0;
  double away = 0;
  for (int64_t row = 0; row < x->shape.at[0]; row++) {
    double term = row == 0 ? 1.5 * level : step / 8 * (double)draw_between(d, -6, 6);
    if (away != 0 && one_in(d, 40)) {
      term = -away;
      away = 0;
    } else if (away == 0 && row > 0 && one_in(d, 4000)) {
      term = away = rounded_to(
          x->dtype, leap - (sum - 1.5 * level) + step * (double)draw_between(d, -40, 40));
    }
    store_float(x->dtype, x->span + byte_of(x, row * x->shape.at[1] + column), term);
    sum = rounded_to(x->dtype, sum + term);
  }
}

void swing_sums(draw *d, const array *x) {
  for (int64_t column = 0; column < x->shape.at[1]; column++) swing_column(d, x, column);
}

void put_nan_after_infinity(const array *x) {
  const int64_t columns = x->shape.at[1];
  for (int64_t i = 0; i < element_count(x); i++) {
    const int64_t row = i / columns;
    const double size = row == 0 ? INFINITY : row == x->shape.at[0] / 2 ? NAN : 1;
    store_float(x->dtype, x->span + byte_of(x, i), copysign(size, i % columns % 2 ? -1 : 1));
  }
}
