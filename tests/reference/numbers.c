#include "reference/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the reference needs a long double that holds any integer");

typedef struct float_format {
  int exponent_bits;
  int fraction_bits;
} float_format;

static float_format format_of(dop_dtype dtype) {
  switch (dtype) {
    case DOP_F8_E4M3FN: return (float_format){4, 3};
    case DOP_F8_E5M2: return (float_format){5, 2};
    case DOP_F16: return (float_format){5, 10};
    default: return (float_format){8, 7};
  }
}

static int lowest_exponent(float_format format) { return 2 - (1 << (format.exponent_bits - 1)); }

static uint64_t load_bits(dop_dtype dtype, const void *element) {
  const unsigned char *bytes = element;
  uint64_t bits = 0;
  for (size_t i = 0; i < width_of(dtype); i++) bits |= (uint64_t)bytes[i] << 8 * i;
  return bits;
}

uint64_t load_integer(dop_dtype dtype, const void *element) {
  const uint64_t bits = load_bits(dtype, element);
  if (dtype == DOP_BOOL) return bits != 0;
  const uint64_t sign = is_signed(dtype) ? UINT64_C(1) << ((8 * width_of(dtype) - 1) & 63) : 0;
  return (bits ^ sign) - sign;
}

void store_bits(dop_dtype dtype, void *element, uint64_t bits) {
  unsigned char *bytes = element;
  for (size_t i = 0; i < width_of(dtype); i++, bits >>= 8) bytes[i] = (unsigned char)bits;
}

static double decode_half(float_format format, uint64_t bits) {
  const int top = (1 << format.exponent_bits) - 1;
  const int one = 1 << format.fraction_bits;
  const int exponent = (int)(bits >> format.fraction_bits) & top;
  const int fraction = (int)bits & (one - 1);
  const int step = lowest_exponent(format) - format.fraction_bits;
  double size = fraction ? NAN : INFINITY;
  if (exponent == 0) size = ldexp(fraction, step);
  if (exponent > 0 && exponent < top) size = ldexp(one + fraction, step + exponent - 1);
  return bits >> 15 ? -size : size;
}

double load_float(dop_dtype dtype, const void *element) {
  if (is_half(dtype)) return decode_half(format_of(dtype), load_bits(dtype, element));
  if (dtype == DOP_F32) {
    float single;
    memcpy(&single, element, sizeof single);
    return single;
  }
  double value;
  memcpy(&value, element, sizeof value);
  return value;
}

/* Counts the representable steps from zero to the value: that count is its bit pattern. */
static uint64_t encode_narrow(dop_dtype dtype, double value) {
  const float_format format = format_of(dtype);
  const uint64_t one = UINT64_C(1) << format.fraction_bits;
  const uint64_t infinity = ((UINT64_C(1) << format.exponent_bits) - 1) * one;
  if (isnan(value)) return dtype == DOP_F8_E4M3FN ? 0x7f : infinity + one / 2;
  const uint64_t sign = signbit(value) ? one << format.exponent_bits : 0;
  if (value == 0) return sign;
  if (isinf(value)) return sign + infinity;
  const int lowest = lowest_exponent(format);
  const int exponent = ilogb(value) < lowest ? lowest : ilogb(value);
  const uint64_t steps = (uint64_t)(exponent - lowest) * one +
                         (uint64_t)rint(ldexp(fabs(value), format.fraction_bits - exponent));
  return sign + (steps > infinity && dtype != DOP_F8_E4M3FN ? infinity : steps);
}

void store_float(dop_dtype dtype, void *element, double value) {
  if (width_of(dtype) <= 2) {
    store_bits(dtype, element, encode_narrow(dtype, value));
  } else if (isnan(value)) {
    store_bits(dtype, element, dtype == DOP_F32 ? 0x7fc00000 : UINT64_C(0x7ff8000000000000));
  } else if (dtype == DOP_F32) {
    const float single = (float)value;
    memcpy(element, &single, sizeof single);
  } else {
    memcpy(element, &value, sizeof value);
  }
}

long double load_exact(dop_dtype dtype, const void *element) {
  if (is_float(dtype)) return load_float(dtype, element);
  const uint64_t bits = load_integer(dtype, element);
  return is_signed(dtype) ? (long double)(int64_t)bits : (long double)bits;
}

long double exact_scalar(const dop_value *scalar) {
  switch (scalar->type) {
    case DOP_VALUE_UINT: return scalar->unsigned_integer;
    case DOP_VALUE_FLOAT:
    case DOP_VALUE_COMPLEX: return scalar->real;
    default: return scalar->integer;
  }
}

/* Of the two doubles around an inexact value, the odd one is never a tie in a narrower format, so
 * rounding it again gives what rounding the value once would. */
static double round_to_odd(long double exact) {
  const double nearest = (double)exact;
  if (isnan(nearest) || nearest == exact || (load_bits(DOP_F64, &nearest) & 1)) return nearest;
  return nextafter(nearest, exact > nearest ? INFINITY : -INFINITY);
}

void store_scalar(dop_dtype dtype, void *element, const dop_value *scalar) {
  const long double exact = exact_scalar(scalar);
  if (is_integral(dtype)) {
    store_bits(dtype, element, exact < 0 ? (uint64_t)(int64_t)exact : (uint64_t)exact);
    return;
  }
  dop_dtype part = dtype;
  if (is_complex(dtype)) {
    part = dtype == DOP_COMPLEX64 ? DOP_F32 : DOP_F64;
    store_float(part, (char *)element + width_of(part),
                scalar->type == DOP_VALUE_COMPLEX ? scalar->imaginary : 0);
  }
  store_float(part, element, part == DOP_F64 ? (double)exact : round_to_odd(exact));
}
