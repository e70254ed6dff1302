#include "shape/dtype.h"

#define INFO(name, dtype, kind, mantissa_bits, flags) \
  {#name, dtype, DOP_KIND_##kind, mantissa_bits, flags},
static const dop_dtype_info infos[] = {DOP_DTYPES(INFO)};

const dop_dtype_info *dop_dtype_lookup(dop_dtype dtype) {
  for (int32_t i = 0; i < DOP_COUNT_OF(infos); i++) {
    if (infos[i].dtype == dtype) return &infos[i];
  }
  return NULL;
}

const dop_dtype_info *dop_dtype_from_flags(int64_t shape_info_flags) {
  for (int32_t i = 0; i < DOP_COUNT_OF(infos); i++) {
    if (infos[i].shape_info_flags == shape_info_flags) return &infos[i];
  }
  return NULL;
}

const char *dop_dtype_name(dop_dtype dtype) {
  const dop_dtype_info *info = dop_dtype_lookup(dtype);
  return info ? info->name : NULL;
}

size_t dop_dtype_size(dop_dtype dtype) {
  return dop_dtype_lookup(dtype) ? (size_t)dop_width(dtype) : 0;
}
