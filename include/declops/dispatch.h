/* Selecting a typed instance of a loop by dtype or by width, for C99, C++11 and CUDA. The built-in
 * ops select theirs through this too.
 *
 *   DOP_DISPATCH_DTYPE(DOP_FLOAT_TYPES, node->inputs[0].dtype, T, error, {
 *     const T *x = (const T *)launch->inputs[0];
 *     T *out = (T *)launch->outputs[0];
 *     for (int64_t i = 0; i < count; i++) DOP_STORE(T, out + i, 2 * DOP_LOAD(T, x + i));
 *   });
 *
 * The body is compiled once for each member of the list. For the name T it sees:
 *
 *   T          the element as it is stored, which is uint16_t for a half type
 *   T_value    the type to compute in, which is float for a half type
 *   T_dtype    the dtype as a constant, which may be a template's argument */
#ifndef DECLOPS_DISPATCH_H
#define DECLOPS_DISPATCH_H

#include <declops/op.h>
#include <string.h>

/* Inlined into its caller on either device, so that constant arguments specialise it. */
#if defined(__CUDACC__)
#define DOP_INLINE static __host__ __device__ __forceinline__
#elif defined(__GNUC__)
#define DOP_INLINE static inline __attribute__((always_inline, unused))
#else
#define DOP_INLINE static inline
#endif

/* ---- Lists --------------------------------------------------------------------------------- */

/* LIST(X, more) is X(TAG, more) for each member, whose dtype is DOP_##TAG. Your own lists of that
 * form serve as well. */
#define DOP_SIGNED_TYPES(X, ...) \
  X(I8, __VA_ARGS__) X(I16, __VA_ARGS__) X(I32, __VA_ARGS__) X(I64, __VA_ARGS__)
#define DOP_UNSIGNED_TYPES(X, ...) \
  X(U8, __VA_ARGS__) X(U16, __VA_ARGS__) X(U32, __VA_ARGS__) X(U64, __VA_ARGS__)
#define DOP_HALF_TYPES(X, ...) X(F16, __VA_ARGS__) X(BF16, __VA_ARGS__)
#define DOP_WIDE_FLOAT_TYPES(X, ...) X(F32, __VA_ARGS__) X(F64, __VA_ARGS__)
#define DOP_INDEX_TYPES(X, ...) X(I32, __VA_ARGS__) X(I64, __VA_ARGS__)
/* These can be assigned, but not given to DOP_LOAD or DOP_STORE. */
#define DOP_OPAQUE_TYPES(X, ...) \
  X(F8_E4M3FN, __VA_ARGS__)      \
  X(F8_E5M2, __VA_ARGS__) X(COMPLEX64, __VA_ARGS__) X(COMPLEX128, __VA_ARGS__)

#define DOP_INTEGER_TYPES(X, ...) \
  DOP_SIGNED_TYPES(X, __VA_ARGS__) DOP_UNSIGNED_TYPES(X, __VA_ARGS__)
#define DOP_FLOAT_TYPES(X, ...) DOP_HALF_TYPES(X, __VA_ARGS__) DOP_WIDE_FLOAT_TYPES(X, __VA_ARGS__)
#define DOP_ARITHMETIC_TYPES(X, ...) \
  DOP_INTEGER_TYPES(X, __VA_ARGS__) DOP_FLOAT_TYPES(X, __VA_ARGS__)
#define DOP_NUMERIC_TYPES(X, ...) X(BOOL, __VA_ARGS__) DOP_ARITHMETIC_TYPES(X, __VA_ARGS__)
#define DOP_ALL_TYPES(X, ...) DOP_NUMERIC_TYPES(X, __VA_ARGS__) DOP_OPAQUE_TYPES(X, __VA_ARGS__)

/* Lists of an element's bytes. A loop that only moves elements needs no more. */
#define DOP_NUMERIC_WIDTHS(X, ...) \
  X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(4, __VA_ARGS__) X(8, __VA_ARGS__)
#define DOP_ALL_WIDTHS(X, ...) DOP_NUMERIC_WIDTHS(X, __VA_ARGS__) X(16, __VA_ARGS__)

/* For a schema: `const dop_dtype floats[] = DOP_DTYPES_OF(DOP_FLOAT_TYPES);` */
#define DOP_DTYPES_OF(list) \
  { list(DOP_IMPL_DTYPE, ~) 0 }

/* ---- What is known of each dtype ----------------------------------------------------------- */

/* clang-format off */
typedef struct dop_complex64 { float real, imaginary; } dop_complex64;
typedef struct dop_complex128 { double real, imaginary; } dop_complex128;

/* X(name, stored as, computed as, mantissa bits, shapeInfo flags). Flags below 2^48 are libnd4j's. */
#define DOP_TRAITS_BOOL(X)       X("bool", uint8_t, uint8_t, 0, 1LL << 19)
#define DOP_TRAITS_I8(X)         X("i8", int8_t, int8_t, 0, 1LL << 15)
#define DOP_TRAITS_I16(X)        X("i16", int16_t, int16_t, 0, 1LL << 16)
#define DOP_TRAITS_I32(X)        X("i32", int32_t, int32_t, 0, 1LL << 17)
#define DOP_TRAITS_I64(X)        X("i64", int64_t, int64_t, 0, 1LL << 18)
#define DOP_TRAITS_U8(X)         X("u8", uint8_t, uint8_t, 0, 1LL << 23 | 1LL << 15)
#define DOP_TRAITS_U16(X)        X("u16", uint16_t, uint16_t, 0, 1LL << 23 | 1LL << 16)
#define DOP_TRAITS_U32(X)        X("u32", uint32_t, uint32_t, 0, 1LL << 23 | 1LL << 17)
#define DOP_TRAITS_U64(X)        X("u64", uint64_t, uint64_t, 0, 1LL << 23 | 1LL << 18)
#define DOP_TRAITS_F16(X)        X("f16", uint16_t, float, 10, 1LL << 12)
#define DOP_TRAITS_BF16(X)       X("bf16", uint16_t, float, 7, 1LL << 11)
#define DOP_TRAITS_F32(X)        X("f32", float, float, 23, 1LL << 13)
#define DOP_TRAITS_F64(X)        X("f64", double, double, 52, 1LL << 14)
#define DOP_TRAITS_F8_E4M3FN(X)  X("f8_e4m3fn", uint8_t, uint8_t, 3, 1LL << 48)
#define DOP_TRAITS_F8_E5M2(X)    X("f8_e5m2", uint8_t, uint8_t, 2, 1LL << 49)
#define DOP_TRAITS_COMPLEX64(X)  X("complex64", dop_complex64, dop_complex64, 23, 1LL << 50)
#define DOP_TRAITS_COMPLEX128(X) X("complex128", dop_complex128, dop_complex128, 52, 1LL << 51)
/* clang-format on */

/* These pick a column: DOP_TRAITS_F16(DOP_STORED_AS) is uint16_t. */
#define DOP_NAMED(name, stored, value, mantissa_bits, flags) name
#define DOP_STORED_AS(name, stored, value, mantissa_bits, flags) stored
#define DOP_COMPUTED_AS(name, stored, value, mantissa_bits, flags) value
#define DOP_MANTISSA_BITS(name, stored, value, mantissa_bits, flags) (mantissa_bits)
#define DOP_SHAPE_INFO_FLAGS(name, stored, value, mantissa_bits, flags) (flags)

/* The bytes of a known dtype. */
DOP_INLINE int32_t dop_width(dop_dtype dtype) { return (int32_t)(dtype >> 11 & 31); }

/* ---- Selecting ----------------------------------------------------------------------------- */

/* Each is a statement, and they nest. For a dtype or a width outside the list, the first three fill
 * `error` and return DOP_ERROR_TYPE from the function that they stand in. */
#define DOP_DISPATCH_DTYPE(list, dtype, T, error, ...)                                         \
  DOP_DISPATCH_DTYPE_OR(                                                                       \
      list, dtype, T,                                                                          \
      return dop_error_set(error, DOP_ERROR_TYPE, "there is no loop for %s; allowed are %s",   \
                           dop_dtype_name(dtype) ? dop_dtype_name(dtype) : "an unknown dtype", \
                           &(list(DOP_IMPL_DTYPE_NAME, ~))[2]),                                \
      __VA_ARGS__)

#define DOP_DISPATCH_DTYPES(list, dtype, T, second_list, second_dtype, U, error, ...) \
  DOP_DISPATCH_DTYPE(list, dtype, T, error,                                           \
                     DOP_DISPATCH_DTYPE(second_list, second_dtype, U, error, __VA_ARGS__))

/* The body sees W as a constant int32_t. */
#define DOP_DISPATCH_WIDTH(list, width, W, error, ...)                                  \
  DOP_DISPATCH_WIDTH_OR(                                                                \
      list, width, W,                                                                   \
      return dop_error_set(error, DOP_ERROR_TYPE,                                       \
                           "there is no loop for elements of %d bytes; allowed are %s", \
                           (int)(width), &(list(DOP_IMPL_WIDTH_NAME, ~))[2]),           \
      __VA_ARGS__)

/* These run the statement `otherwise` instead, for code that returns no status or is on a GPU. */
#define DOP_DISPATCH_DTYPE_OR(list, dtype, T, otherwise, ...) \
  DOP_IMPL_SWITCH(dtype, otherwise, list(DOP_IMPL_DTYPE_CASE, T, __VA_ARGS__))
#define DOP_DISPATCH_WIDTH_OR(list, width, W, otherwise, ...) \
  DOP_IMPL_SWITCH(width, otherwise, list(DOP_IMPL_WIDTH_CASE, W, __VA_ARGS__))

/* Names that begin with DOP_IMPL_ may change. */
#define DOP_IMPL_DTYPE(tag, unused) DOP_##tag,
#define DOP_IMPL_DTYPE_NAME(tag, unused) ", " DOP_TRAITS_##tag(DOP_NAMED)
#define DOP_IMPL_WIDTH_NAME(width, unused) ", " #width
/* clang-format off */
#define DOP_IMPL_SWITCH(selector, otherwise, ...) \
  do {                                            \
    switch (selector) {                           \
      __VA_ARGS__                                 \
      default: otherwise;                         \
    }                                             \
  } while (0)
#define DOP_IMPL_DTYPE_CASE(tag, T, ...)                       \
  case DOP_##tag: {                                            \
    typedef DOP_TRAITS_##tag(DOP_STORED_AS) T;                 \
    typedef DOP_TRAITS_##tag(DOP_COMPUTED_AS) T##_value;       \
    const dop_dtype T##_dtype = DOP_##tag;                     \
    (void)sizeof(T), (void)sizeof(T##_value), (void)T##_dtype; \
    { __VA_ARGS__; }                                           \
  } break;
#define DOP_IMPL_WIDTH_CASE(width, W, ...) \
  case width: {                            \
    const int32_t W = width;               \
    (void)(W);                             \
    { __VA_ARGS__; }                       \
  } break;
/* clang-format on */

/* ---- Floats as bits, and the half types ---------------------------------------------------- */

/* The positive quiet NaN with no payload, which is what a reduction stores. */
#define DOP_F16_NAN 0x7e00U
#define DOP_BF16_NAN 0x7fc0U
#define DOP_F32_NAN 0x7fc00000U
#define DOP_F64_NAN 0x7ff8000000000000ULL

DOP_INLINE float dop_f32_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

DOP_INLINE uint32_t dop_f32_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DOP_INLINE double dop_f64_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

DOP_INLINE uint64_t dop_f64_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DOP_INLINE float dop_bf16_to_f32(uint16_t bits) { return dop_f32_from_bits((uint32_t)bits << 16); }

DOP_INLINE float dop_f16_to_f32(uint16_t bits) {
  const uint32_t sign = (uint32_t)(bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
  if (magnitude < 0x400U) wide = dop_f32_bits((float)(int32_t)magnitude * (1.0F / (1 << 24)));
  return dop_f32_from_bits(sign | wide);
}

/* These two round to nearest even, and turn any NaN into the plain one. */
DOP_INLINE uint16_t dop_f32_to_bf16(float value) {
  const uint32_t bits = dop_f32_bits(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return DOP_BF16_NAN;
  return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

DOP_INLINE uint16_t dop_f32_to_f16(float value) {
  const uint32_t sign = dop_f32_bits(value) >> 16 & 0x8000U;
  const uint32_t magnitude = dop_f32_bits(value) & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return DOP_F16_NAN;
  if (magnitude >= 143U << 23) return (uint16_t)(sign | 0x7c00U);
  if (magnitude < 113U << 23) {
    /* At 0.5 an f32 steps by 2^-24, as a subnormal f16 does, so the addition does the rounding. */
    return (uint16_t)(sign | (dop_f32_bits(dop_f32_from_bits(magnitude) + 0.5F) - (126U << 23)));
  }
  return (uint16_t)(sign | (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13);
}

/* The bits of an f64 past the 13 that decide how it rounds to either half type. */
#define DOP_PAST_HALF_BITS 0xffffffffffULL

/* Rounds to odd at those 13 bits, so that rounding on to a half type is rounding `value` once. */
DOP_INLINE float dop_f64_to_odd_f32(double value) {
  const uint64_t bits = dop_f64_bits(value);
  const uint64_t sticky = (bits & DOP_PAST_HALF_BITS) + DOP_PAST_HALF_BITS;
  return (float)dop_f64_from_bits((bits | sticky) & ~DOP_PAST_HALF_BITS);
}

/* ---- Loads and stores ---------------------------------------------------------------------- */

/* An element as a T_value, from a pointer to T. A bool is 0 or 1. */
#define DOP_LOAD(T, pointer)                                                    \
  (T##_dtype == DOP_F16    ? (T##_value)dop_f16_to_f32((uint16_t)(pointer)[0])  \
   : T##_dtype == DOP_BF16 ? (T##_value)dop_bf16_to_f32((uint16_t)(pointer)[0]) \
   : T##_dtype == DOP_BOOL ? (T##_value)((pointer)[0] != 0)                     \
                           : (T##_value)(pointer)[0])

/* Converts a number to a T_value and stores that, rounding a half type to nearest even. */
#define DOP_STORE(T, pointer, number)                                           \
  ((pointer)[0] = T##_dtype == DOP_F16    ? (T)dop_f32_to_f16((float)(number))  \
                  : T##_dtype == DOP_BF16 ? (T)dop_f32_to_bf16((float)(number)) \
                  : T##_dtype == DOP_BOOL ? (T)((number) != 0)                  \
                                          : (T)(number))

#ifdef __cplusplus
extern "C++" {
template <dop_dtype Dtype>
struct dop_types_of;

#define DOP_IMPL_TYPES_OF(tag, unused)               \
  template <>                                        \
  struct dop_types_of<DOP_##tag> {                   \
    using stored = DOP_TRAITS_##tag(DOP_STORED_AS);  \
    using value = DOP_TRAITS_##tag(DOP_COMPUTED_AS); \
  };
DOP_ALL_TYPES(DOP_IMPL_TYPES_OF, ~)
}

/* In a template on a dtype, such as a CUDA kernel: declares T, T_value and T_dtype. */
#define DOP_USING_DTYPE(T, dtype)                        \
  using T = typename dop_types_of<dtype>::stored;        \
  using T##_value = typename dop_types_of<dtype>::value; \
  const dop_dtype T##_dtype = dtype;                     \
  (void)sizeof(T), (void)sizeof(T##_value), (void)T##_dtype
#endif

/* ---- Indices ------------------------------------------------------------------------------- */

/* What becomes of an index outside [0, extent). */
typedef enum dop_index_mode {
  DOP_INDEX_STRICT, /* an error */
  DOP_INDEX_SIGNED, /* one from -extent up counts from the end */
  DOP_INDEX_PADDED, /* a negative one is skipped */
  DOP_INDEX_CLAMP,  /* the nearest slot */
  DOP_INDEX_SKIP    /* skipped */
} dop_index_mode;

/* The choices of an `index_mode` attribute, whose `integer` is then a dop_index_mode. */
#define DOP_INDEX_MODE_CHOICES \
  { "strict", "signed", "padded", "clamp", "skip", NULL }

/* What an index resolves to when it names no slot. */
#define DOP_SLOT_SKIPPED (-1)
#define DOP_SLOT_BAD (-2)

/* An index as an int64_t, from a pointer to T, read exactly once. Another thread may refill the
 * index during a call, so the value that makes an address must be the very one that was resolved.
 */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): T is a type */
#define DOP_LOAD_INDEX(T, pointer) ((int64_t)((const volatile T *)(pointer))[0])

/* Returns a slot in [0, extent), DOP_SLOT_SKIPPED or DOP_SLOT_BAD. */
DOP_INLINE int64_t dop_resolve_index(int64_t value, int64_t extent, dop_index_mode mode) {
  if ((uint64_t)value < (uint64_t)extent) return value;
  switch (mode) {
    case DOP_INDEX_SIGNED: return value < 0 && value >= -extent ? value + extent : DOP_SLOT_BAD;
    case DOP_INDEX_PADDED: return value < 0 ? DOP_SLOT_SKIPPED : DOP_SLOT_BAD;
    case DOP_INDEX_CLAMP: return extent == 0 ? DOP_SLOT_BAD : value < 0 ? 0 : extent - 1;
    case DOP_INDEX_SKIP: return DOP_SLOT_SKIPPED;
    default: return DOP_SLOT_BAD;
  }
}

/* The `lowest` of a bad index's error; its `limit` is the extent. */
DOP_INLINE int64_t dop_lowest_index(int64_t extent, dop_index_mode mode) {
  return mode == DOP_INDEX_SIGNED ? -extent : 0;
}

#endif
