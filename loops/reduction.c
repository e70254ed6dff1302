#include "loops/reduction.h"

static dop_fold fold_of(dop_reduce reduce) {
  switch (reduce) {
    case DOP_REDUCE_MUL: return DOP_FOLD_MUL;
    case DOP_REDUCE_DIV: return DOP_FOLD_DIV;
    case DOP_REDUCE_MIN:
    case DOP_REDUCE_MAX: return DOP_FOLD_MAX;
    default: return DOP_FOLD_ADD;
  }
}

dop_reduction dop_reduction_of(dop_dtype dtype, dop_reduce reduce, bool include_self) {
  const dop_dtype_info *info = dop_dtype_lookup(dtype);
  const int32_t bits = 8 * dop_width(dtype);
  const uint64_t sign = (uint64_t)1 << (bits - 1);
  const uint64_t all = sign | (sign - 1);
  if (info->kind == DOP_KIND_BOOL) {
    reduce = reduce == DOP_REDUCE_ADD || reduce == DOP_REDUCE_MAX ? DOP_REDUCE_MAX : DOP_REDUCE_MIN;
  }
  dop_reduction result = {.fold = fold_of(reduce),
                          .include_self = include_self,
                          .mean = reduce == DOP_REDUCE_MEAN,
                          .to_bool = info->kind == DOP_KIND_BOOL};
  if (info->kind == DOP_KIND_FLOAT) {
    const uint64_t infinity = (sign - 1) >> info->mantissa_bits << info->mantissa_bits;
    const uint64_t one = infinity >> 1 & infinity;
    result.type = dtype;
    result.ordered = result.fold != DOP_FOLD_MAX;
    result.dest_mask = reduce == DOP_REDUCE_MIN ? sign : 0;
    result.term_mask = reduce == DOP_REDUCE_SUB ? sign : result.dest_mask;
    result.identity = result.fold == DOP_FOLD_ADD   ? sign
                      : result.fold == DOP_FOLD_MAX ? sign | infinity
                                                    : one;
    return result;
  }
  result.type = DOP_DTYPE(1, bits);
  result.identity = result.fold == DOP_FOLD_MUL;
  if (result.fold == DOP_FOLD_MAX) {
    result.term_mask =
        (info->kind == DOP_KIND_SIGNED ? sign : 0) ^ (reduce == DOP_REDUCE_MIN ? all : 0);
  }
  result.dest_mask = reduce == DOP_REDUCE_SUB ? all : result.term_mask;
  return result;
}
