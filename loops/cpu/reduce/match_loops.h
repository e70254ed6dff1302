/* One strip of pool_matches. Its `choice` is whether there are values. */
#ifndef DOP_LOOPS_CPU_REDUCE_MATCH_LOOPS_H
#define DOP_LOOPS_CPU_REDUCE_MATCH_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"
#include "loops/cpu/reduce/strips.h"
#include "loops/matching.h"

#define STRIP_BYTES (DOP_STRIP_COLUMNS * 8)
#define STRIP_VECTORS (STRIP_BYTES / VECTOR_BYTES)

/* What a loop is compiled for. */
typedef struct match_form {
  dop_dtype type;
  bool has_values;
  bool is_short; /* the strip, which is less than a vector */
} match_form;

/* The last vector of a strip may overlap the one before it. */
DOP_INLINE int64_t strip_vector_at(int64_t v, int64_t bytes) {
  return dop_min(v * VECTOR_BYTES, bytes - VECTOR_BYTES);
}

DOP_INLINE totals load_of_strip(const char *row, int64_t v, int64_t bytes, match_form form) {
  if (form.is_short) return widen(load_short(row, bytes), form.type);
  return load_widened(row + strip_vector_at(v, bytes), form.type);
}

/* A strip of a row with no gaps: where it lies, or else copied to `room`. */
DOP_INLINE const char *without_gaps(const char *row, int64_t step, int64_t columns, char *room,
                                    dop_dtype type) {
  const int32_t width = dop_width(type);
  if (step == width || columns == 1) return row;
  for (int64_t c = 0; c < columns; c++) memcpy(room + c * width, row + c * step, width);
  return room;
}

DOP_INLINE vector one_if_equal(vector a, vector b, dop_dtype type) {
  if (type == DOP_F64) return (vector)((vector_f64)a == (vector_f64)b) & splat(dop_f64_bits(1), 8);
  return (vector)((vector_f32)a == (vector_f32)b) & splat(dop_f32_bits(1), 4);
}

DOP_INLINE void add_matches(totals *sum, totals term, totals key, totals value, match_form form) {
  for (int p = 0; p <= dop_is_half(form.type); p++) {
    vector match = one_if_equal(term.part[p], key.part[p], form.type);
    if (form.has_values) match = fold_vectors(match, value.part[p], form.type, DOP_FOLD_MUL);
    sum->part[p] = fold_vectors(sum->part[p], match, form.type, DOP_FOLD_ADD);
  }
}

/* The hardware's own prefetcher falls behind on rows that are taken in order. */
DOP_INLINE void prefetch_later_bag(const dop_strip_rows *rows, int64_t bag) {
  const uint64_t later = (uint64_t)bag + DOP_CPU_AHEAD_BAGS;
  dop_prefetch_run(rows->first, (uint64_t)rows->at + later * (uint64_t)rows->stride, rows->bytes);
}

DOP_INLINE bool sum_matches(const dop_strip *strip, match_form form) {
  const dop_bagging *bagging = strip->bags.form;
  const int64_t columns = strip->columns;
  const int64_t bytes = columns * dop_width(form.type);
  const int64_t vectors = form.is_short ? 1 : dop_ceil_div(bytes, VECTOR_BYTES);
  const dop_strip_index index = dop_index_of(strip);
  const dop_strip_rows x = dop_x_of(strip, bytes);
  const dop_strip_rows out = dop_out_of(strip, bytes);
  const dop_strip_rows keys = {strip->launch->inputs[DOP_MATCH_KEYS], strip->at[DOP_BAG_EXTRA],
                               bagging->extra_stride, bytes};
  const dop_strip_rows values = {form.has_values ? strip->launch->inputs[DOP_MATCH_VALUES] : NULL,
                                 strip->at[DOP_BAG_VALUES], bagging->values_stride, bytes};
  char key_room[STRIP_BYTES];
  char value_room[STRIP_BYTES];
  const char *key = without_gaps(dop_strip_row(&keys, strip->bag), strip->extra_step, columns,
                                 key_room, form.type);
  prefetch_later_bag(&keys, strip->bag);
  prefetch_later_bag(&out, strip->bag);
  totals sums[STRIP_VECTORS];
  for (int64_t v = 0; v < vectors; v++) sums[v] = (totals){0};

  for (int64_t i = strip->first, last = strip->last; i < last; i++) {
    dop_prefetch_term(&index, &x, i);
    if (form.has_values) dop_prefetch_term(&index, &values, i);
    const int64_t row = dop_term_row(&index, i);
    if (row == DOP_SLOT_BAD) return false;
    if (row < 0) continue;
    const char *term = dop_strip_row(&x, row);
    const char *value = form.has_values
                            ? without_gaps(dop_strip_row(&values, row), strip->values_step, columns,
                                           value_room, form.type)
                            : term;
    for (int64_t v = 0; v < vectors; v++) {
      add_matches(&sums[v], load_of_strip(term, v, bytes, form), load_of_strip(key, v, bytes, form),
                  load_of_strip(value, v, bytes, form), form);
    }
  }

  char *result = dop_strip_row(&out, strip->bag);
  for (int64_t v = 0; v < vectors; v++) {
    const vector elements = narrow(sums[v], (vector){0}, false, form.type);
    if (form.is_short) {
      store_short(result, bytes, elements);
    } else {
      store_vector(result + strip_vector_at(v, bytes), elements);
    }
  }
  return true;
}

DOP_INLINE bool match_strip(const dop_strip *strip, dop_dtype type) {
  if (strip->columns * dop_width(type) < VECTOR_BYTES) {
    return sum_matches(strip, (match_form){type, strip->choice, true});
  }
  return strip->choice ? sum_matches(strip, (match_form){type, true, false})
                       : sum_matches(strip, (match_form){type, false, false});
}

#endif
