/* One strip of pool_matches. Its `choice` is whether there are values. */
#ifndef DOP_LOOPS_CPU_REDUCE_MATCH_LOOPS_H
#define DOP_LOOPS_CPU_REDUCE_MATCH_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"
#include "loops/cpu/reduce/strips.h"

#define STRIP_BYTES (DOP_CPU_STRIP_COLUMNS * 8)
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
DOP_INLINE void prefetch_later_bag(dop_strip_rows rows, int64_t bag, int64_t bytes) {
  dop_prefetch_run(rows.first, dop_strip_offset(rows, bag + DOP_CPU_AHEAD_BAGS), bytes);
}

DOP_INLINE void store_matches(char *result, const totals *sums, int64_t vectors, int64_t bytes,
                              match_form form) {
  for (int64_t v = 0; v < vectors; v++) {
    const vector elements = narrow(sums[v], (vector){0}, false, form.type);
    if (form.is_short) {
      store_short(result, bytes, elements);
    } else {
      store_vector(result + strip_vector_at(v, bytes), elements);
    }
  }
}

DOP_INLINE void sum_matches(const dop_strip *strip, const dop_term_list *list, char *kept,
                            match_form form) {
  const int64_t columns = strip->columns;
  const int64_t bytes = columns * dop_width(form.type);
  const int64_t vectors = form.is_short ? 1 : dop_ceil_div(bytes, VECTOR_BYTES);
  const int64_t ahead = dop_terms_ahead(bytes);
  const dop_strip_rows x = strip->rows[DOP_BAG_X];
  const dop_strip_rows out = strip->rows[DOP_BAG_OUT];
  const dop_strip_rows keys = strip->rows[DOP_BAG_EXTRA];
  const dop_strip_rows values = strip->rows[DOP_BAG_VALUES];
  char key_room[STRIP_BYTES];
  char value_room[STRIP_BYTES];
  totals sums[STRIP_VECTORS];
  _Static_assert(sizeof sums == DOP_KEPT_MATCH_BYTES, "the caller has room for them");
  for (int64_t b = 0, i = 0; b < list->bag_count; b++) {
    const int64_t bag = list->bag[b];
    const char *key =
        without_gaps(dop_strip_row(keys, bag), strip->extra_step, columns, key_room, form.type);
    prefetch_later_bag(keys, bag, bytes);
    prefetch_later_bag(out, bag, bytes);
    for (int64_t v = 0; v < vectors; v++) sums[v] = (totals){0};
    if (kept) memcpy(sums, kept, vectors * sizeof *sums);
    for (; i < list->count && list->place[i] == b; i++) {
      const int64_t later = list->row[i + ahead];
      dop_prefetch_run(x.first, dop_strip_offset(x, later), bytes);
      if (form.has_values) dop_prefetch_run(values.first, dop_strip_offset(values, later), bytes);
      const char *term = dop_strip_row(x, list->row[i]);
      const char *value = form.has_values
                              ? without_gaps(dop_strip_row(values, list->row[i]),
                                             strip->values_step, columns, value_room, form.type)
                              : term;
      for (int64_t v = 0; v < vectors; v++) {
        add_matches(&sums[v], load_of_strip(term, v, bytes, form),
                    load_of_strip(key, v, bytes, form), load_of_strip(value, v, bytes, form), form);
      }
    }
    if (kept) memcpy(kept, sums, vectors * sizeof *sums);
    store_matches(dop_strip_row(out, bag), sums, vectors, bytes, form);
  }
}

DOP_INLINE void match_strip(const dop_strip *strip, const dop_term_list *list, char *kept,
                            dop_dtype type) {
  if (strip->columns * dop_width(type) < VECTOR_BYTES) {
    sum_matches(strip, list, kept, (match_form){type, strip->choice, true});
  } else if (strip->choice) {
    sum_matches(strip, list, kept, (match_form){type, true, false});
  } else {
    sum_matches(strip, list, kept, (match_form){type, false, false});
  }
}

#endif
