#include "loops/predicate.h"

#include <math.h>

#include "shape/scalar.h"

/* Holds any i64 or u64, with room to add two. */
__extension__ typedef __int128 wide;
#define BEYOND_ANY_INTEGER ((wide)1 << 66)

dop_comparison dop_comparison_of(dop_dtype dtype, dop_predicate predicate, double eps) {
  const dop_dtype_info *info = dop_dtype_lookup(dtype);
  dop_comparison c = {.dtype = dtype,
                      .kind = info->kind,
                      .predicate = predicate,
                      .eps = eps,
                      .sign = (uint64_t)1 << (8 * dop_width(dtype) - 1)};
  c.keep = dop_all_bits(&c);
  if (c.kind == DOP_KIND_FLOAT) {
    c.flip = c.sign - 1;
    c.infinity = c.flip >> info->mantissa_bits << info->mantissa_bits;
    if (predicate >= DOP_TEST_ABS_LT) c.keep = c.flip;
  }
  return c;
}

static dop_range range_of_class(const dop_comparison *c) {
  if (c->kind != DOP_KIND_FLOAT) return dop_range_constant(c, c->predicate == DOP_TEST_IS_FINITE);
  const uint64_t infinity = dop_rank_of(c, c->infinity);
  switch (c->predicate) {
    case DOP_TEST_IS_NAN: return dop_range_between(c, 0, infinity, true);
    case DOP_TEST_IS_INF: return dop_range_between(c, infinity, infinity, false);
    default: return dop_range_between(c, 0, infinity - 1, c->predicate == DOP_TEST_NOT_FINITE);
  }
}

static wide floor_of(double value) {
  if (fabs(value) < 0x1p66) return (wide)floor(value);
  return value < 0 ? -BEYOND_ANY_INTEGER : BEYOND_ANY_INTEGER;
}

/* The floor of the exact sum, for finite b. */
static wide floor_of_sum(double a, double b) {
  const double sum = a + b;
  if (fabs(sum) >= 0x1p66 || sum != floor(sum)) return floor_of(sum);
  const double b_share = sum - a;
  const double lost = (a - (sum - b_share)) + (b - b_share);
  return floor_of(sum) + floor_of(lost);
}

/* The floor of sign * scalar + shift, exactly. */
static wide shifted_floor(const dop_value *scalar, int sign, double shift) {
  if (isinf(shift)) return BEYOND_ANY_INTEGER;
  switch (scalar->type) {
    case DOP_VALUE_INT: return sign * (wide)scalar->integer + floor_of(shift);
    case DOP_VALUE_UINT: return sign * (wide)scalar->unsigned_integer + floor_of(shift);
    default: return floor_of_sum(sign * scalar->real, shift);
  }
}

static dop_range range_of_integers(const dop_comparison *c, wide first, wide last, bool invert) {
  const wide zero = dop_rank_of(c, 0);
  const wide top = dop_all_bits(c);
  first = first + zero < 0 ? 0 : first + zero;
  last = last + zero > top ? top : last + zero;
  if (first > last) return dop_range_constant(c, invert);
  return dop_range_between(c, (uint64_t)first, (uint64_t)last, invert);
}

/* An integer tensor against a scalar that it may not be able to hold. */
static dop_range range_of_exact(const dop_comparison *c, const dop_value *scalar) {
  const dop_predicate p = c->predicate;
  if (p >= DOP_TEST_AND && p <= DOP_TEST_XOR) {
    return dop_range_of_logic(c, scalar->integer || scalar->unsigned_integer || scalar->real != 0);
  }
  const bool negated = p == DOP_TEST_NE || p == DOP_TEST_NOT_CLOSE;
  if (isnan(scalar->real)) return dop_range_constant(c, negated);
  const double radius = p == DOP_TEST_CLOSE || p == DOP_TEST_NOT_CLOSE ? c->eps : 0;
  const wide below = shifted_floor(scalar, 1, radius);
  const wide above = -shifted_floor(scalar, -1, radius);
  switch (p) {
    case DOP_TEST_LT:
    case DOP_TEST_GE: return range_of_integers(c, above, BEYOND_ANY_INTEGER, p == DOP_TEST_LT);
    case DOP_TEST_LE:
    case DOP_TEST_GT: return range_of_integers(c, -BEYOND_ANY_INTEGER, below, p == DOP_TEST_GT);
    case DOP_TEST_ABS_LT:
    case DOP_TEST_ABS_GE: return range_of_integers(c, 1 - above, above - 1, p == DOP_TEST_ABS_GE);
    case DOP_TEST_ABS_LE:
    case DOP_TEST_ABS_GT: return range_of_integers(c, -below, below, p == DOP_TEST_ABS_GT);
    default: return range_of_integers(c, above, below, negated);
  }
}

dop_range dop_range_of_value(const dop_comparison *comparison, const dop_value *scalar) {
  if (comparison->predicate >= DOP_TEST_IS_NAN) return range_of_class(comparison);
  if (comparison->kind == DOP_KIND_FLOAT) {
    return dop_range_of_element(comparison, dop_scalar_round(scalar, comparison->dtype));
  }
  const dop_range range = range_of_exact(comparison, scalar);
  return comparison->kind == DOP_KIND_BOOL ? dop_range_for_bool(comparison, range) : range;
}
