#include "loops/cpu/reduce/runs.h"

#include "loops/cpu/reduce/fold.h"

/* Of a run that is not empty, as a total for dop_store_total. */
DOP_INLINE uint64_t total_of(const dop_reduction *reduction, const char *x, int64_t step,
                             int64_t count, dop_dtype type) {
  const int32_t width = dop_width(type);
  uint64_t total = 0;
  if (dop_is_float(type) && reduction->mean) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
      sum += dop_f64_from_bits(dop_widen_to_f64(dop_load_bits(x + i * step, width), type));
    }
    return dop_mean_of(dop_f64_bits(sum), count, type);
  }
  if (reduction->fold == DOP_FOLD_ADD) {
    for (int64_t i = 0; i < count; i++) {
      const uint64_t term = dop_widen(dop_load_bits(x + i * step, width), type);
      total = dop_fold_total(total, term, type, DOP_FOLD_ADD);
    }
    return total;
  }
  const uint64_t mask = reduction->term_mask;
  total = dop_load_bits(x, width);
  for (int64_t i = 1; i < count; i++) {
    const uint64_t term = dop_load_bits(x + i * step, width);
    total = dop_is_float(type)
                ? dop_float_max(total, term, mask, type)
                : dop_fold_total(total ^ mask, term ^ mask, type, DOP_FOLD_MAX) ^ mask;
  }
  return reduction->to_bool ? total != 0 : dop_widen(total, type);
}

#define FOLDED_TYPES(X, ...) DOP_UNSIGNED_TYPES(X, __VA_ARGS__) DOP_FLOAT_TYPES(X, __VA_ARGS__)

void dop_reduce_runs(const dop_bags *bags, const dop_reduction *reduction, const char *x, char *out,
                     int64_t begin, int64_t end) {
  const int64_t step = bags->form->x_stride;
  const int64_t limit = dop_offset_at(bags, end);
  int64_t first = dop_offset_at(bags, begin);
  DOP_DISPATCH_DTYPE_OR(FOLDED_TYPES, reduction->type, T, break, {
    for (int64_t bag = begin; bag < end; bag++) {
      const int64_t count = dop_bag_end(bags, bag, first, limit) - first;
      const uint64_t total =
          count > 0 ? total_of(reduction, x + first * step, step, count, T_dtype) : 0;
      dop_store_total(out + bag * bags->form->out_stride, total, T_dtype);
      first += count;
    }
  });
}

void dop_reduce_run(const dop_reduction *reduction, const char *x, int64_t step, int64_t count,
                    char *out) {
  DOP_DISPATCH_DTYPE_OR(
      FOLDED_TYPES, reduction->type, T, break,
      dop_store_total(out, total_of(reduction, x, step, count, T_dtype), T_dtype));
}
