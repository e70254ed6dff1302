/* Elements as numbers, by plain arithmetic that owes nothing to the library's conversions. */
#ifndef TESTS_REFERENCE_NUMBERS_H
#define TESTS_REFERENCE_NUMBERS_H

#include <declops/declops.h>
#include <stdbool.h>

enum { MAX_WIDTH = 16 };

static inline size_t width_of(dop_dtype dtype) { return (dtype >> 8 & 0xff) / 8; }
static inline bool is_half(dop_dtype dtype) { return dtype == DOP_F16 || dtype == DOP_BF16; }
static inline bool is_float(dop_dtype dtype) {
  return is_half(dtype) || dtype == DOP_F32 || dtype == DOP_F64;
}
static inline bool is_f8(dop_dtype dtype) { return dtype == DOP_F8_E4M3FN || dtype == DOP_F8_E5M2; }
static inline bool is_complex(dop_dtype dtype) {
  return dtype == DOP_COMPLEX64 || dtype == DOP_COMPLEX128;
}
static inline bool is_signed(dop_dtype dtype) { return (dtype & 0xff) == 0; }
static inline bool is_integral(dop_dtype dtype) { return (dtype & 0xff) <= 1 || dtype == DOP_BOOL; }
static inline size_t alignment_of(dop_dtype dtype) {
  return width_of(dtype) / (is_complex(dtype) ? 2 : 1);
}

/* Sign-extended if the dtype is signed; a bool is 0 or 1. */
uint64_t load_integer(dop_dtype dtype, const void *element);
/* Keeps the low bytes. */
void store_bits(dop_dtype dtype, void *element, uint64_t bits);

double load_float(dop_dtype dtype, const void *element);
/* Rounds to nearest even. Any NaN becomes the positive quiet one. Takes the f8 dtypes too. */
void store_float(dop_dtype dtype, void *element, double value);

/* A long double holds every i64, u64 and f64 exactly. */
long double load_exact(dop_dtype dtype, const void *element);
long double exact_scalar(const dop_value *scalar);
/* The scalar is one that the dtype can hold, or else the dtype is a float and it overflows. */
void store_scalar(dop_dtype dtype, void *element, const dop_value *scalar);

#endif
