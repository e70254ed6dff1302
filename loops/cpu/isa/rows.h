/* The row move: rows that are listed by their offsets are read, written, filled or folded. */
#ifndef DOP_LOOPS_CPU_ISA_ROWS_H
#define DOP_LOOPS_CPU_ISA_ROWS_H

#include "loops/cpu/isa/totals.h"

typedef enum row_action { READ, WRITE, FILL, FOLD } row_action;

typedef struct row_form {
  row_action action;
  dop_dtype type;
  dop_fold fold;
} row_form;

typedef struct fold_masks {
  vector dest;
  vector term;
  bool to_bool;
} fold_masks;

DOP_INLINE vector fold_once(vector dest, vector term, const fold_masks *masks, row_form form) {
  const totals folded = fold_totals(widen(dest ^ masks->dest, form.type),
                                    widen(term ^ masks->term, form.type), form.type, form.fold);
  return narrow(folded, masks->dest, masks->to_bool, form.type);
}

DOP_INLINE vector fold_at(const char *dest, const char *term, int64_t at, const fold_masks *masks,
                          row_form form) {
  return fold_once(load_vector(dest + at), load_vector(term + at), masks, form);
}

/* Prefetches each line of `later` as it comes to that of `dest`. It reads the terms in order, which
 * the CPU's own prefetcher needs. */
DOP_INLINE void fold_run(char *dest, const char *term, int64_t bytes, const char *later,
                         const fold_masks *masks, row_form form) {
  int64_t b = 0;
  for (; b + DOP_CPU_LINE_BYTES + VECTOR_BYTES <= bytes; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(later, b);
    for (int64_t v = 0; v < DOP_CPU_LINE_BYTES; v += VECTOR_BYTES) {
      store_vector(dest + b + v, fold_at(dest, term, b + v, masks, form));
    }
  }
  dop_prefetch(later, b);
  dop_prefetch(later, bytes - 1);
  if (bytes < VECTOR_BYTES) {
    store_short(dest, bytes,
                fold_once(load_short(dest, bytes), load_short(term, bytes), masks, form));
    return;
  }
  for (; b + 2 * VECTOR_BYTES < bytes; b += VECTOR_BYTES) {
    store_vector(dest + b, fold_at(dest, term, b, masks, form));
  }
  /* The last two vectors may overlap, so both are read before either is written. */
  const vector before = fold_at(dest, term, b, masks, form);
  const vector last = fold_at(dest, term, bytes - VECTOR_BYTES, masks, form);
  store_vector(dest + b, before);
  store_vector(dest + bytes - VECTOR_BYTES, last);
}

/* A fold prefetches the table as it goes, so only its first rows need that here. */
DOP_INLINE void prefetch_rows(const dop_entries *entries, dop_row_pair pair, int64_t bytes,
                              bool stream, bool starting, row_form form) {
  const bool writes_past_caches = stream && form.action != READ;
  if (form.action == FOLD ? starting : !writes_past_caches) {
    dop_prefetch_run(entries->table, pair.table, bytes);
  }
  if (form.action == WRITE || form.action == FOLD) {
    dop_prefetch_run(entries->values, pair.values, bytes);
  }
}

DOP_INLINE void take_rows(const dop_entries *entries, const dop_row_pair *pairs, int64_t count,
                          row_form form) {
  const dop_entries at = *entries;
  const dop_access *access = entries->access;
  const dop_reduction *reduction = &access->reduction;
  const int64_t bytes = access->run_bytes;
  const int64_t ahead = access->ahead;
  const dop_stream stream = access->stream;
  const int32_t width = dop_width(form.type);
  const fold_masks masks = {splat(dop_dest_mask(reduction, form.type, form.fold), width),
                            splat(dop_term_mask(reduction, form.type, form.fold), width),
                            reduction->to_bool};
  for (int64_t i = -ahead; i < count; i++) {
    const bool prefetching = ahead && i + ahead < count;
    const dop_row_pair later = pairs[prefetching ? i + ahead : dop_max(i, 0)];
    if (prefetching) prefetch_rows(&at, later, bytes, stream, i < 0, form);
    if (i < 0) continue;
    char *value = at.values + (form.action == FILL ? 0 : pairs[i].values);
    if (DOP_UNLIKELY(pairs[i].table < 0)) {
      if (form.action == READ) fill_run(value, &access->fill, bytes);
      continue;
    }
    char *row = at.table + pairs[i].table;
    if (form.action == FILL) {
      fill_run(row, &access->fill, bytes);
    } else if (form.action == FOLD) {
      fold_run(row, value, bytes, address_of(at.table, later.table), &masks, form);
    } else if (stream) {
      stream_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes,
                 stream);
    } else {
      move_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes);
    }
  }
}

#endif
