#include "loops/cpu/indexed/widening.h"

#include "loops/cpu/common/targets.h"
#include "loops/cpu/indexed/elements.h"
#include "loops/cpu/reduce/fold.h"

/* Single terms that are widened together, and stay in the nearest cache. */
enum { CHUNK = 1024 };

/* The bits of a term in the wider type. It has no branch, so that loops of it are vectorised. */
DOP_INLINE uint64_t widened(const char *term, dop_dtype type) {
  const uint32_t bits = (uint32_t)dop_load_bits(term, dop_width(type));
  if (type == DOP_F32) return dop_f64_bits(dop_f32_from_bits(bits));
  if (type == DOP_BF16) return bits << 16;
  const int32_t magnitude = (int32_t)(bits & 0x7fffU);
  const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x400);
  const uint32_t not_finite = -(uint32_t)(magnitude >= 0x7c00);
  const uint32_t normal = (((uint32_t)magnitude << 13) + (112U << 23)) | (not_finite & 255U << 23);
  const uint32_t subnormal = dop_f32_bits((float)magnitude * 0x1p-24F);
  return (bits & 0x8000U) << 16 | (subnormal & is_subnormal) | (normal & ~is_subnormal);
}

/* ---- Single elements: a chunk of terms is widened for the usual loop ---- */

DOP_INLINE void widen_chunk(char *restrict chunk, const char *restrict terms, int64_t step,
                            int64_t count, dop_dtype type) {
  const int32_t width = 2 * dop_width(type);
  for (int64_t i = 0; i < count; i++) {
    dop_store_bits(chunk + i * width, widened(terms + i * step, type), width);
  }
}

static void widen_strip(char *chunk, const char *terms, int64_t step, int64_t count,
                        dop_dtype type) {
  DOP_DISPATCH_DTYPE_OR(DOP_WIDENED_TYPES, type, T, __builtin_unreachable(), {
    if (step == sizeof(T)) {
      widen_chunk(chunk, terms, sizeof(T), count, T_dtype);
    } else {
      widen_chunk(chunk, terms, step, count, T_dtype);
    }
  });
}

bool dop_add_widened_elements(const void *data, const dop_block *block) {
  const dop_entries *entries = data;
  const dop_reduction *reduction = &entries->access->reduction;
  dop_block_loop *add =
      dop_element_loops.fold[dop_fold_number(reduction)][entries->lookup->width == 8];
  _Alignas(DOP_CPU_LINE_BYTES) char chunk[CHUNK * sizeof(double)];
  dop_entries wide = *entries;
  wide.values = chunk;
  const int64_t *down = block->strip_step;
  const int64_t *along = block->column_step;
  const int64_t width = dop_width(reduction->type);
  const int64_t columns = dop_min(block->columns, CHUNK);
  const int64_t strip_step[DOP_DIM_STRIDES] = {down[DOP_TABLE], down[DOP_INDEX], columns * width};
  const int64_t column_step[DOP_DIM_STRIDES] = {along[DOP_TABLE], along[DOP_INDEX], width};
  dop_block part = {.strip_step = strip_step, .column_step = column_step};
  for (int64_t strip = 0; strip < block->strips; strip += part.strips) {
    part.strips = dop_min(block->strips - strip, CHUNK / columns);
    for (int64_t column = 0; column < block->columns; column += columns) {
      part.columns = dop_min(block->columns - column, columns);
      dop_block_offsets(block, strip, column, part.at);
      for (int64_t r = 0; r < part.strips; r++) {
        widen_strip(chunk + r * columns * width,
                    entries->values + part.at[DOP_VALUES] + r * down[DOP_VALUES], along[DOP_VALUES],
                    part.columns, reduction->term_type);
      }
      part.at[DOP_VALUES] = 0;
      if (!add(&wide, &part)) return false;
    }
  }
  return true;
}

/* ---- Rows: each term is widened as it is added ---- */

/* Adds as many whole groups of `lanes` terms as are left after `done`, and says where they end. */
DOP_INLINE int64_t add_groups(char *restrict row, const char *restrict terms, int64_t done,
                              int64_t length, int lanes, dop_dtype type) {
  const dop_dtype wider = dop_wider_type(type);
  const int32_t width = dop_width(wider);
  for (; done + lanes <= length; done += lanes) {
    DOP_IN_LANES for (int lane = 0; lane < lanes; lane++) {
      char *element = row + (done + lane) * width;
      const uint64_t term = widened(terms + (done + lane) * dop_width(type), type);
      const uint64_t sum = dop_fold_total(dop_load_bits(element, width), term, wider, DOP_FOLD_ADD);
      const bool is_nan = wider == DOP_F64 ? __builtin_isnan(dop_f64_from_bits(sum))
                                           : __builtin_isnan(dop_f32_from_bits((uint32_t)sum));
      dop_store_bits(element, is_nan ? dop_plain_nan(wider) : sum, width);
    }
  }
  return done;
}

DOP_INLINE void add_rows(const dop_entries *entries, const dop_row_pair *pairs, int64_t count,
                         dop_dtype type) {
  const dop_entries at = *entries;
  const int64_t bytes = at.access->run_bytes;
  const int64_t length = bytes / 2 / dop_width(type);
  const int64_t ahead = at.access->ahead;
  for (int64_t i = 0; i < count; i++) {
    if (ahead && i + ahead < count) {
      dop_prefetch_run(at.table, pairs[i + ahead].table, bytes);
      dop_prefetch_run(at.values, pairs[i + ahead].values, bytes / 2);
    }
    if (DOP_UNLIKELY(pairs[i].table < 0)) continue;
    char *row = at.table + pairs[i].table;
    const char *terms = at.values + pairs[i].values;
    int64_t done = add_groups(row, terms, 0, length, 16, type);
    done = add_groups(row, terms, done, length, 4, type);
    add_groups(row, terms, done, length, 1, type);
  }
}

#define ROW_LOOP(target, name)                                                                    \
  target static void name(const dop_entries *entries, const dop_row_pair *pairs, int64_t count) { \
    DOP_DISPATCH_DTYPE_OR(DOP_WIDENED_TYPES, entries->access->reduction.term_type, T,             \
                          __builtin_unreachable(), add_rows(entries, pairs, count, T_dtype));     \
  }
ROW_LOOP(, add_rows_baseline)
ROW_LOOP(DOP_WIDE_TARGET, add_rows_wide)

dop_row_loop *dop_widening_row_loop(const dop_queue *queue) {
  return DOP_TARGET_FOR(queue, add_rows);
}
