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

DOP_INLINE void fold_run(char *dest, const char *term, int64_t bytes, const fold_masks *masks,
                         row_form form) {
  if (bytes < VECTOR_BYTES) {
    store_short(dest, bytes,
                fold_once(load_short(dest, bytes), load_short(term, bytes), masks, form));
    return;
  }
  /* The last vector may overlap the one before, so it is read before that is written. */
  const int64_t last = bytes - VECTOR_BYTES;
  const vector tail = fold_once(load_vector(dest + last), load_vector(term + last), masks, form);
  for (int64_t b = 0; b < last; b += VECTOR_BYTES) {
    store_vector(dest + b, fold_once(load_vector(dest + b), load_vector(term + b), masks, form));
  }
  store_vector(dest + last, tail);
}

DOP_INLINE void prefetch_rows(const dop_entries *entries, dop_row_pair pair, int64_t bytes,
                              bool stream, row_form form) {
  if (form.action == READ || !stream) dop_prefetch_run(entries->table, pair.table, bytes);
  if (form.action == WRITE || form.action == FOLD)
    dop_prefetch_run(entries->values, pair.values, bytes);
}

DOP_INLINE void take_rows(const dop_entries *entries, const dop_row_pair *pairs, int64_t count,
                          row_form form) {
  const dop_entries at = *entries;
  const dop_access *access = entries->access;
  const int64_t bytes = access->run_bytes;
  const int64_t ahead = access->ahead;
  const dop_stream stream = access->stream;
  const int32_t width = dop_width(form.type);
  const fold_masks masks = {splat(access->reduction.dest_mask, width),
                            splat(access->reduction.term_mask, width), access->reduction.to_bool};
  for (int64_t i = -ahead; i < count; i++) {
    if (ahead && i + ahead < count) prefetch_rows(&at, pairs[i + ahead], bytes, stream, form);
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
      fold_run(row, value, bytes, &masks, form);
    } else if (stream) {
      stream_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes,
                 stream);
    } else {
      move_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes);
    }
  }
}

#endif
