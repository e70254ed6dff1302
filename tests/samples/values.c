/* Random elements and scalars. */
#include <math.h>
#include <string.h>

#include "samples/draw.h"

typedef enum palette {
  ANY_BITS,
  ROUNDING, /* full fractions at nearby scales, so that each order of adding differs */
  NEAR_ONE, /* a long product stays finite and non-zero */
  SUBNORMAL,
  SMALL_WHOLE, /* ties, and zeros of both signs */
} palette;

static uint64_t sign_bit(dop_dtype dtype) {
  return UINT64_C(1) << ((8 * width_of(dtype) - 1) & 63);
}

static uint64_t infinity_bits(dop_dtype dtype) {
  uint64_t bits = 0;
  store_float(dtype, &bits, INFINITY);
  return bits;
}

static uint64_t draw_special(draw *d, dop_dtype dtype) {
  const uint64_t sign = sign_bit(dtype);
  if (!is_float(dtype)) {
    const uint64_t limits[] = {0, sign, UINT64_C(1) << 53, UINT64_C(1) << 24};
    return DRAW_FROM(d, limits) + (uint64_t)draw_between(d, -2, 1);
  }
  const uint64_t infinity = infinity_bits(dtype);
  const uint64_t fraction = (infinity & -infinity) - 1;
  const uint64_t nan = infinity | (draw_bits(d) & fraction) | 1;
  const uint64_t specials[] = {
      0, 0, 1, fraction, fraction + 1, infinity - 1, infinity, infinity + 1, nan};
  return DRAW_FROM(d, specials) | (draw_bits(d) & sign);
}

static uint64_t draw_element(draw *d, dop_dtype dtype, palette colours) {
  uint64_t bits = draw_bits(d);
  if (dtype == DOP_BOOL)
    return colours == NEAR_ONE ? bits | 2 : colours == SUBNORMAL ? 0 : bits * (bits >> 63);
  if (colours == ANY_BITS) return bits;
  if (!is_float(dtype)) {
    if (colours == SMALL_WHOLE) return (uint64_t)draw_between(d, -3, 3);
    return colours == NEAR_ONE ? bits | 1 : bits;
  }
  const uint64_t infinity = infinity_bits(dtype);
  if (colours == SUBNORMAL) return bits & (sign_bit(dtype) | (2 * (infinity & -infinity) - 1));
  double value = ldexp(draw_fraction(d), (int)draw_between(d, -5, 5));
  if (colours == NEAR_ONE) value = exp((draw_fraction(d) - 0.5) / 32);
  if (colours == SMALL_WHOLE) value = (double)draw_below(d, 4);
  store_float(dtype, &bits, one_in(d, 2) ? value : -value);
  return bits;
}

/* Fills the gaps between elements too. Specials come at one of several rates, since a single NaN
 * hides the rest of its sum. */
static void fill_span(draw *d, const array *a, palette colours, int64_t special_odds) {
  enum { POOL = 1024 };
  draw data = data_stream(d);
  d = &data;
  const size_t width = width_of(a->dtype);
  const size_t bytes = span_bytes(a);
  const int64_t count = (int64_t)(bytes / width);
  const bool is_number = !is_f8(a->dtype) && !is_complex(a->dtype);
  if (!is_number || (colours == ANY_BITS && a->dtype != DOP_BOOL)) {
    for (size_t at = 0; at < bytes; at += 8) {
      const uint64_t bits = draw_bits(d);
      memcpy(a->span + at, &bits, bytes - at < 8 ? bytes - at : 8);
    }
  } else {
    uint64_t pool[POOL] = {0};
    for (int i = 0; i < smaller(count, POOL); i++) pool[i] = draw_element(d, a->dtype, colours);
    for (int64_t i = 0; i < count; i++) {
      memcpy(a->span + i * width, &pool[count <= POOL ? (uint64_t)i : draw_bits(d) % POOL], width);
    }
  }
  if (!is_number || special_odds == 0) return;
  for (int64_t i = draw_below(d, special_odds); i < count;
       i += 1 + draw_below(d, 2 * special_odds)) {
    store_bits(a->dtype, a->span + i * width, draw_special(d, a->dtype));
  }
}

void add_drawn_input(draw *d, call *c, array layout, reduction reduce) {
  static const palette for_sums[] = {ROUNDING, ROUNDING,  ROUNDING,
                                     ROUNDING, SUBNORMAL, SMALL_WHOLE};
  static const palette for_products[] = {NEAR_ONE, NEAR_ONE, NEAR_ONE,
                                         NEAR_ONE, ROUNDING, SUBNORMAL};
  static const palette for_extremes[] = {ROUNDING,  ROUNDING,    NEAR_ONE,
                                         SUBNORMAL, SMALL_WHOLE, ANY_BITS};
  const array *a = add_input(c, layout);
  const int64_t odds[] = {0, 0, 0, element_count(a) / 2 + 1, 200, 3};
  palette colours = DRAW_FROM(d, for_sums);
  if (reduce == MUL || reduce == DIV) colours = DRAW_FROM(d, for_products);
  if (reduce == MIN || reduce == MAX) colours = DRAW_FROM(d, for_extremes);
  fill_span(d, a, reduce == ASSIGN ? ANY_BITS : colours,
            reduce == ASSIGN ? 50 : DRAW_FROM(d, odds));
}

void add_comparable_input(draw *d, call *c, array layout) {
  static const palette palettes[] = {ANY_BITS, ROUNDING, NEAR_ONE, SUBNORMAL, SMALL_WHOLE};
  const palette colours = DRAW_FROM(d, palettes);
  fill_span(d, add_input(c, layout), colours, 6);
}

static dop_value exact_integer_value(long double value) {
  if (value > INT64_MAX)
    return (dop_value){.type = DOP_VALUE_UINT, .unsigned_integer = (uint64_t)value};
  return int_value((int64_t)value);
}

static double draw_storable_real(draw *d, dop_dtype dtype) {
  const double specials[] = {NAN, -NAN, -0.0, dtype == DOP_F8_E4M3FN ? -448 : -INFINITY};
  if (one_in(d, 4)) return DRAW_FROM(d, specials);
  /* Few digits make ties likely; low scales reach the subnormals of the narrow formats. */
  const int digits = (int)draw_between(d, 2, 53);
  const double fraction = (double)draw_below(d, INT64_C(1) << digits);
  const int scale = (int)(one_in(d, 8) ? draw_between(d, -150, -120) : draw_between(d, -26, 8));
  return ldexp(one_in(d, 2) ? fraction : -fraction, scale - digits) * 0.875;
}

dop_value draw_storable_scalar(draw *d, dop_dtype dtype) {
  if (is_integral(dtype)) {
    const uint64_t bits = one_in(d, 2) ? draw_special(d, dtype) : draw_bits(d);
    const long double value = load_exact(dtype, &bits);
    if (one_in(d, 3) && (double)value == value) return float_value((double)value);
    return exact_integer_value(value);
  }
  if (one_in(d, 5)) {
    const bool holds_any = width_of(dtype) > 2 || dtype == DOP_BF16;
    return int_value(holds_any ? (int64_t)draw_bits(d) : draw_between(d, -400, 400));
  }
  dop_value value = float_value(draw_storable_real(d, dtype));
  if (one_in(d, is_complex(dtype) ? 2 : 10)) value.type = DOP_VALUE_COMPLEX;
  if (value.type == DOP_VALUE_COMPLEX && is_complex(dtype))
    value.imaginary = draw_storable_real(d, dtype);
  return value;
}

dop_value draw_comparable_scalar(draw *d, const array *x) {
  static const double reals[] = {0.0,       -0.0, 0.5,    -0.5,    1e300,  -1e300, INFINITY,
                                 -INFINITY, NAN,  0x1p63, -0x1p63, 0x1p64, 65520,  1e-300};
  if (one_in(d, 8))
    return exact_integer_value(
        load_exact(one_in(d, 2) ? DOP_I64 : DOP_U64, &(uint64_t){draw_special(d, DOP_I64)}));
  if (element_count(x) == 0 || one_in(d, 6)) return float_value(DRAW_FROM(d, reals));
  long double value = load_exact(x->dtype, x->span + byte_of(x, draw_below(d, element_count(x))));
  if (one_in(d, 4)) value = fabsl(value);
  if (is_float(x->dtype))
    return float_value(
        (double)value *
        (one_in(d, 2) ? 1 : 1 + ldexp(draw_fraction(d) - 0.5, -(int)draw_between(d, 6, 26))));
  return one_in(d, 2) ? exact_integer_value(value)
                      : float_value((double)value + (double)draw_between(d, -2, 2) / 2);
}
