#include "shape/dtype.h"

/* By DLPack's code. */
#define KIND_OF(code)                \
  ((code) == 0   ? DOP_KIND_SIGNED   \
   : (code) == 1 ? DOP_KIND_UNSIGNED \
   : (code) == 5 ? DOP_KIND_COMPLEX  \
   : (code) == 6 ? DOP_KIND_BOOL     \
                 : DOP_KIND_FLOAT)

#define RETURN_INFO(tag, unused)                                                      \
  case DOP_##tag: {                                                                   \
    static const dop_dtype_info info = {                                              \
        DOP_TRAITS_##tag(DOP_NAMED), DOP_##tag, KIND_OF(DOP_##tag & 255),             \
        DOP_TRAITS_##tag(DOP_MANTISSA_BITS), DOP_TRAITS_##tag(DOP_SHAPE_INFO_FLAGS)}; \
    return &info;                                                                     \
  }

const dop_dtype_info *dop_dtype_lookup(dop_dtype dtype) {
  switch (dtype) {
    DOP_ALL_TYPES(RETURN_INFO, ~)
    default: return NULL;
  }
}

const char *dop_dtype_name(dop_dtype dtype) {
  const dop_dtype_info *info = dop_dtype_lookup(dtype);
  return info ? info->name : NULL;
}

size_t dop_dtype_size(dop_dtype dtype) {
  return dop_dtype_lookup(dtype) ? (size_t)dop_width(dtype) : 0;
}
