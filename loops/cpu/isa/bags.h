/* The ordered reduce: many rows into one, through totals that stay in the nearest cache. */
#ifndef DOP_LOOPS_CPU_ISA_BAGS_H
#define DOP_LOOPS_CPU_ISA_BAGS_H

#include "loops/cpu/isa/totals.h"

/* Rows folded in one pass over the totals. */
#define PASS_ROWS 4

typedef struct bag_form {
  dop_dtype type;
  dop_fold fold;
  bool weighted;
} bag_form;

/* Prefetches a later term, and resolves this one. */
DOP_INLINE int64_t term_slot(const dop_terms *terms, const dop_lookup *lookup, const char *rows,
                             int64_t bytes, int64_t i) {
  const char *index = terms->index + i * terms->index_step;
  if (i + terms->ahead < terms->limit) {
    const uint64_t later = dop_load_index(index + terms->ahead * terms->index_step, lookup->width);
    dop_prefetch_run(rows, later * lookup->slot_stride, bytes);
  }
  return dop_resolve_index(dop_load_index(index, lookup->width), lookup->extent, lookup->mode);
}

static bool assign_bag(const dop_terms *terms, const dop_bag *bag) {
  const int64_t slot = term_slot(terms, terms->lookup, bag->rows, bag->bytes, bag->last - 1);
  const char *row = bag->rows + slot * terms->lookup->slot_stride;
  if (terms->stream) {
    stream_run(bag->out, row, bag->bytes);
    end_streaming();
  } else {
    move_run(bag->out, row, bag->bytes);
  }
  return true;
}

/* What a term is combined with before it is folded: its weight, or else the term mask. */
DOP_INLINE uint64_t term_factor(const dop_terms *terms, const dop_bag *bag, int64_t i,
                                bag_form form) {
  if (!form.weighted) return dop_widen(terms->reduction->term_mask, form.type);
  const char *weight = bag->weights + i * terms->weight_step;
  if (dop_is_half(form.type) && terms->weight_dtype == DOP_F32) return dop_load_bits(weight, 4);
  return dop_widen(dop_load_bits(weight, dop_width(form.type)), form.type);
}

DOP_INLINE void close_empty_bag(const dop_terms *terms, char *out, int64_t bytes) {
  if (terms->zero_if_empty) memset(out, 0, bytes);
}

/* For runs too short for a vector. */
DOP_INLINE bool fold_column(const dop_terms *terms, const dop_bag *bag, int64_t at, bag_form form) {
  const dop_lookup lookup = *terms->lookup;
  const int32_t width = dop_width(form.type);
  uint64_t total = dop_open_total(terms->reduction, bag->out + at, form.type);
  int64_t count = 0;
  for (int64_t i = bag->first; i < bag->last; i++) {
    const int64_t slot = term_slot(terms, &lookup, bag->rows + at, 1, i);
    if (DOP_UNLIKELY(slot == DOP_SLOT_BAD)) return false;
    if (DOP_UNLIKELY(slot == DOP_SLOT_SKIPPED)) continue;
    const uint64_t factor = term_factor(terms, bag, i, form);
    uint64_t term = dop_load_bits(bag->rows + at + slot * lookup.slot_stride, width);
    term = dop_widen(term, form.type);
    term = form.weighted ? dop_fold_total(term, factor, form.type, DOP_FOLD_MUL) : term ^ factor;
    total = dop_fold_total(total, term, form.type, form.fold);
    count++;
  }
  if (count > 0) {
    dop_store_total(terms->reduction, bag->out + at, total, count, form.type);
  } else {
    close_empty_bag(terms, bag->out + at, width);
  }
  return true;
}

DOP_INLINE vector fold_terms(vector total, const char *const *rows, const vector *factors,
                             int count, int64_t at, bag_form form) {
  for (int k = 0; k < count; k++) {
    const vector term = load_totals(rows[k] + at, form.type);
    total = fold_totals(
        total,
        form.weighted ? fold_totals(term, factors[k], form.type, DOP_FOLD_MUL) : term ^ factors[k],
        form.type, form.fold);
  }
  return total;
}

/* The last vector of totals is for the bytes from `last` on, and may overlap the one before. */
DOP_INLINE void fold_pass(vector *total, int64_t last, const char *const *rows,
                          const vector *factors, int count, bag_form form) {
  for (int64_t b = 0; b < last; b += step_bytes(form.type), total++) {
    *total = fold_terms(*total, rows, factors, count, b, form);
  }
  *total = fold_terms(*total, rows, factors, count, last, form);
}

DOP_INLINE void open_totals(vector *totals, int64_t vectors, const char *dest, int64_t last,
                            const dop_reduction *reduction, dop_dtype type) {
  const bool include_self = reduction->include_self;
  const vector start = splat_total(include_self ? reduction->dest_mask : reduction->identity, type);
  for (int64_t v = 0; v < vectors; v++) {
    const int64_t at = dop_min(v * step_bytes(type), last);
    totals[v] = include_self ? load_totals(dest + at, type) ^ start : start;
  }
}

DOP_INLINE void close_totals(vector *totals, int64_t vectors, char *dest, int64_t last,
                             int64_t count, const dop_reduction *reduction, bag_form form) {
  if (dop_is_float(form.type) && form.fold == DOP_FOLD_ADD && reduction->mean) {
    const int32_t width = dop_width(dop_total_type(form.type));
    const int64_t terms = count + reduction->include_self;
    for (int64_t i = 0; i < vectors * (VECTOR_BYTES / width); i++) {
      char *total = (char *)totals + i * width;
      dop_store_bits(total, dop_mean_of(dop_load_bits(total, width), terms, form.type), width);
    }
  }
  const vector dest_mask = splat_total(reduction->dest_mask, form.type);
  const bool to_bool = reduction->to_bool;
  for (int64_t v = 0; v < vectors; v++) {
    store_totals(dest + dop_min(v * step_bytes(form.type), last), totals[v] ^ dest_mask, to_bool,
                 form.type);
  }
}

DOP_INLINE bool fold_stretch(const dop_terms *terms, const dop_bag *bag, int64_t at, int64_t bytes,
                             bag_form form) {
  vector totals[DOP_CPU_TOTAL_BYTES / VECTOR_BYTES + 1];
  const dop_lookup lookup = *terms->lookup;
  const int64_t last = bytes - step_bytes(form.type);
  const int64_t vectors = dop_ceil_div(bytes, step_bytes(form.type));
  const char *rows[PASS_ROWS];
  vector factors[PASS_ROWS];
  int64_t count = 0;
  open_totals(totals, vectors, bag->out + at, last, terms->reduction, form.type);
  for (int64_t i = bag->first; i < bag->last; i++) {
    const int64_t slot = term_slot(terms, &lookup, bag->rows + at, bytes, i);
    if (DOP_UNLIKELY(slot == DOP_SLOT_BAD)) return false;
    if (DOP_UNLIKELY(slot == DOP_SLOT_SKIPPED)) continue;
    const int k = (int)(count++ & (PASS_ROWS - 1));
    rows[k] = bag->rows + at + slot * lookup.slot_stride;
    factors[k] = splat(term_factor(terms, bag, i, form), dop_width(dop_total_type(form.type)));
    if (k == PASS_ROWS - 1) fold_pass(totals, last, rows, factors, PASS_ROWS, form);
  }
  for (int k = 0; k < (count & (PASS_ROWS - 1)); k++) {
    fold_pass(totals, last, rows + k, factors + k, 1, form);
  }
  if (count > 0) {
    close_totals(totals, vectors, bag->out + at, last, count, terms->reduction, form);
  } else {
    close_empty_bag(terms, bag->out + at, bytes);
  }
  return true;
}

DOP_INLINE bool fold_bag(const dop_terms *terms, const dop_bag *bag, bag_form form) {
  const int64_t step = step_bytes(form.type);
  if (bag->bytes < step) {
    for (int64_t at = 0; at < bag->bytes; at += dop_width(form.type)) {
      if (!fold_column(terms, bag, at, form)) return false;
    }
    return true;
  }
  const int64_t most = DOP_CPU_TOTAL_BYTES / VECTOR_BYTES * step;
  for (int64_t at = 0, bytes = 0; at < bag->bytes; at += bytes) {
    bytes = bag->bytes - at < most + step ? bag->bytes - at : most;
    if (!fold_stretch(terms, bag, at, bytes, form)) return false;
  }
  return true;
}

#endif
