/* What is known of each dtype, for code that has it only at run time. */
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

typedef struct dop_dtype_info {
  const char *name;
  dop_dtype dtype;
  dop_kind kind;
  int32_t mantissa_bits; /* of a float, or of either part of a complex number */
  int64_t shape_info_flags;
} dop_dtype_info;

/* NULL if there is none. */
const dop_dtype_info *dop_dtype_lookup(dop_dtype dtype);

/* These take a known dtype. */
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
