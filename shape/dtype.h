/* The one list of dtypes, and what is known of each. */
#ifndef DOP_SHAPE_DTYPE_H
#define DOP_SHAPE_DTYPE_H

#include "runtime/base.h"

DOP_BEGIN_C

typedef enum dop_kind {
  DOP_KIND_BOOL,
  DOP_KIND_SIGNED,
  DOP_KIND_UNSIGNED,
  DOP_KIND_FLOAT,
  DOP_KIND_COMPLEX
} dop_kind;

/* X(name, dtype, kind, mantissa bits, shapeInfo flags). The flags below 2^48 are libnd4j's. */
#define DOP_NUMERIC_DTYPES(X)                         \
  X(bool, DOP_BOOL, BOOL, 0, 1LL << 19)               \
  X(i8, DOP_I8, SIGNED, 0, 1LL << 15)                 \
  X(i16, DOP_I16, SIGNED, 0, 1LL << 16)               \
  X(i32, DOP_I32, SIGNED, 0, 1LL << 17)               \
  X(i64, DOP_I64, SIGNED, 0, 1LL << 18)               \
  X(u8, DOP_U8, UNSIGNED, 0, 1LL << 23 | 1LL << 15)   \
  X(u16, DOP_U16, UNSIGNED, 0, 1LL << 23 | 1LL << 16) \
  X(u32, DOP_U32, UNSIGNED, 0, 1LL << 23 | 1LL << 17) \
  X(u64, DOP_U64, UNSIGNED, 0, 1LL << 23 | 1LL << 18) \
  X(f16, DOP_F16, FLOAT, 10, 1LL << 12)               \
  X(bf16, DOP_BF16, FLOAT, 7, 1LL << 11)              \
  X(f32, DOP_F32, FLOAT, 23, 1LL << 13)               \
  X(f64, DOP_F64, FLOAT, 52, 1LL << 14)
#define DOP_DTYPES(X)                                 \
  DOP_NUMERIC_DTYPES(X)                               \
  X(f8_e4m3fn, DOP_F8_E4M3FN, FLOAT, 3, 1LL << 48)    \
  X(f8_e5m2, DOP_F8_E5M2, FLOAT, 2, 1LL << 49)        \
  X(complex64, DOP_COMPLEX64, COMPLEX, 23, 1LL << 50) \
  X(complex128, DOP_COMPLEX128, COMPLEX, 52, 1LL << 51)

typedef struct dop_dtype_info {
  const char *name;
  dop_dtype dtype;
  dop_kind kind;
  int32_t mantissa_bits; /* of a float, or of either part of a complex number */
  int64_t shape_info_flags;
} dop_dtype_info;

/* NULL if there is none. */
const dop_dtype_info *dop_dtype_lookup(dop_dtype dtype);
const dop_dtype_info *dop_dtype_from_flags(int64_t shape_info_flags);

/* These take a known dtype. */
DOP_INLINE int32_t dop_width(dop_dtype dtype) { return (int32_t)(dtype >> 11 & 31); }
DOP_INLINE int32_t dop_alignment(dop_dtype dtype) {
  return dtype == DOP_COMPLEX64 || dtype == DOP_COMPLEX128 ? dop_width(dtype) / 2
                                                           : dop_width(dtype);
}
DOP_INLINE bool dop_is_half(dop_dtype dtype) { return dtype == DOP_F16 || dtype == DOP_BF16; }

/* One element of any dtype, repeated to fill 16 bytes. */
typedef struct dop_pattern {
  uint64_t word[2];
} dop_pattern;

DOP_END_C

#endif
