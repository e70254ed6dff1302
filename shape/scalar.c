#include "shape/scalar.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/error.h"

/* A finite number, exactly: significand * 2^exponent. */
typedef struct exact {
  bool negative;
  uint64_t significand;
  int32_t exponent;
} exact;

typedef struct float_format {
  int32_t mantissa_bits;
  int32_t least_exponent; /* of the smallest subnormal */
  uint64_t sign;
  uint64_t overflow; /* the code after the largest finite one */
  uint64_t nan;
} float_format;

static float_format format_of(dop_dtype dtype) {
  const int32_t bits = 8 * dop_alignment(dtype);
  const int32_t mantissa_bits = dop_dtype_lookup(dtype)->mantissa_bits;
  const int32_t bias = (1 << (bits - mantissa_bits - 2)) - 1;
  float_format format = {mantissa_bits, 1 - bias - mantissa_bits, (uint64_t)1 << (bits - 1), 0, 0};
  format.overflow = (format.sign - 1) >> mantissa_bits << mantissa_bits;
  format.nan = format.overflow | (uint64_t)1 << (mantissa_bits - 1);
  if (dtype == DOP_F8_E4M3FN) format.overflow = format.nan = format.sign - 1;
  return format;
}

static exact exact_of(const dop_value *scalar) {
  if (scalar->type == DOP_VALUE_UINT) return (exact){false, scalar->unsigned_integer, 0};
  if (scalar->type == DOP_VALUE_INT) {
    const uint64_t bits = (uint64_t)scalar->integer;
    return (exact){scalar->integer < 0, scalar->integer < 0 ? 0 - bits : bits, 0};
  }
  const uint64_t bits = dop_f64_bits(scalar->real);
  const int32_t field = (int32_t)(bits >> 52 & 0x7ff);
  const uint64_t fraction = bits << 12 >> 12;
  return (exact){bits >> 63, field ? fraction | 1ULL << 52 : fraction, (field ? field : 1) - 1075};
}

static uint64_t shift_right_to_nearest_even(uint64_t value, int32_t shift) {
  if (shift <= 0) return value << -shift;
  /* Only a double's 53 bits are shifted this far. */
  if (shift >= 64) return 0;
  const uint64_t kept = value >> shift;
  const uint64_t lost = value - (kept << shift);
  const uint64_t half = (uint64_t)1 << (shift - 1);
  return kept + (lost > half || (lost == half && kept % 2 == 1));
}

uint64_t dop_scalar_round(const dop_value *scalar, dop_dtype dtype) {
  const float_format format = format_of(dtype);
  if (isnan(scalar->real)) return format.nan;
  const exact number = exact_of(scalar);
  const uint64_t sign = number.negative ? format.sign : 0;
  if (number.significand == 0) return sign;
  const int32_t top = number.exponent + 63 - __builtin_clzll(number.significand);
  const int32_t step = (int32_t)dop_max(top - format.mantissa_bits, format.least_exponent);
  /* The leading bit carries into the exponent field, and so does a mantissa that rounds up. */
  const uint64_t code = ((uint64_t)(step - format.least_exponent) << format.mantissa_bits) +
                        shift_right_to_nearest_even(number.significand, step - number.exponent);
  return sign | (code < format.overflow ? code : format.overflow);
}

static bool store_float(const dop_value *scalar, dop_dtype dtype, uint64_t *bits) {
  const float_format format = format_of(dtype);
  *bits = dop_scalar_round(scalar, dtype);
  if (isnan(scalar->real) || (*bits & ~format.sign) != format.overflow) return true;
  return isinf(scalar->real) && format.overflow != format.nan;
}

static bool store_integer(const dop_value *scalar, const dop_dtype_info *info, uint64_t *bits) {
  exact number = exact_of(scalar);
  if (scalar->type != DOP_VALUE_INT && scalar->type != DOP_VALUE_UINT) {
    if (!(fabs(scalar->real) < 0x1p64) || scalar->real != floor(scalar->real)) return false;
    number.significand = (uint64_t)fabs(scalar->real);
  }
  const uint64_t all = UINT64_MAX >> (64 - 8 * dop_width(info->dtype));
  uint64_t largest = info->kind == DOP_KIND_BOOL ? 1 : all;
  if (number.negative) largest = 0;
  if (info->kind == DOP_KIND_SIGNED) largest = all / 2 + number.negative;
  *bits = (number.negative ? 0 - number.significand : number.significand) & all;
  return number.significand <= largest;
}

static dop_text text_of(const dop_value *scalar) {
  dop_text text = {""};
  switch (scalar->type) {
    case DOP_VALUE_INT: dop_text_append(&text, "%" PRId64, scalar->integer); break;
    case DOP_VALUE_UINT: dop_text_append(&text, "%" PRIu64, scalar->unsigned_integer); break;
    case DOP_VALUE_FLOAT: dop_text_append(&text, "%.17g", scalar->real); break;
    default: dop_text_append(&text, "%.17g%+.17gi", scalar->real, scalar->imaginary);
  }
  return text;
}

dop_status dop_scalar_store(const dop_value *scalar, const char *name, dop_dtype dtype,
                            dop_pattern *pattern, dop_error *error) {
  const dop_dtype_info *info = dop_dtype_lookup(dtype);
  uint64_t parts[2] = {0, 0};
  bool fits = scalar->imaginary == 0;
  if (info->kind == DOP_KIND_COMPLEX) {
    const dop_value imaginary = {.type = DOP_VALUE_FLOAT, .real = scalar->imaginary};
    fits = store_float(scalar, dtype, &parts[0]) && store_float(&imaginary, dtype, &parts[1]);
  } else {
    fits = fits && (info->kind == DOP_KIND_FLOAT ? store_float(scalar, dtype, &parts[0])
                                                 : store_integer(scalar, info, &parts[0]));
    parts[1] = parts[0];
  }
  if (!fits) {
    return DOP_FAIL(error, DOP_ERROR_VALUE, "%s is %s, which %s cannot hold", name,
                    text_of(scalar).chars, info->name);
  }
  const size_t part_bytes = (size_t)dop_alignment(dtype);
  for (size_t i = 0; i < sizeof *pattern / part_bytes; i++) {
    memcpy((char *)pattern + i * part_bytes, &parts[i % 2], part_bytes);
  }
  return DOP_OK;
}
