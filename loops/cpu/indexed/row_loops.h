/* The row move: rows that are listed by their offsets are read, written, filled or folded. */
#ifndef DOP_LOOPS_CPU_INDEXED_ROW_LOOPS_H
#define DOP_LOOPS_CPU_INDEXED_ROW_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"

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

DOP_INLINE fold_masks masks_of(const dop_reduction *reduction, row_form form) {
  const int32_t width = dop_width(form.type);
  return (fold_masks){splat(dop_dest_mask(reduction, form.type, form.fold), width),
                      splat(dop_term_mask(reduction, form.type, form.fold), width),
                      reduction->to_bool};
}

DOP_INLINE vector fold_once(vector dest, vector term, const fold_masks *masks, row_form form) {
  const totals folded = fold_totals(widen(dest ^ masks->dest, form.type),
                                    widen(term ^ masks->term, form.type), form.type, form.fold);
  return narrow(folded, masks->dest, masks->to_bool, form.type);
}

DOP_INLINE vector fold_at(const char *dest, const char *term, int64_t at, const fold_masks *masks,
                          row_form form) {
  return fold_once(load_vector(dest + at), load_vector(term + at), masks, form);
}

DOP_INLINE void fold_ends(char *dest, const char *term, int64_t bytes, int64_t size,
                          const fold_masks *masks, row_form form) {
  const vector folded =
      fold_once(load_ends(dest, bytes, size), load_ends(term, bytes, size), masks, form);
  store_ends(dest, bytes, folded, size);
}

/* Folds what is left of a run from byte `b`: all of a short one, or else a vector or more. */
DOP_INLINE void fold_rest(char *dest, const char *term, int64_t b, int64_t bytes,
                          const fold_masks *masks, row_form form) {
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

/* Prefetches each line of a later row and term as it comes to that line of these. It reads the term
 * in order, which the CPU's own prefetcher needs. */
DOP_INLINE void fold_run(char *dest, const char *term, int64_t bytes, const char *later_dest,
                         const char *later_term, const fold_masks *masks, row_form form) {
  const int64_t lines_end = bytes % DOP_CPU_LINE_BYTES == 0 ? bytes : bytes - VECTOR_BYTES;
  int64_t b = 0;
  for (; b + DOP_CPU_LINE_BYTES <= lines_end; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(later_dest, b);
    dop_prefetch(later_term, b);
    for (int64_t v = 0; v < DOP_CPU_LINE_BYTES; v += VECTOR_BYTES) {
      store_vector(dest + b + v, fold_at(dest, term, b + v, masks, form));
    }
  }
  dop_prefetch(later_dest, bytes - 1);
  dop_prefetch(later_term, bytes - 1);
  if (b == bytes) return;
  dop_prefetch(later_dest, b);
  dop_prefetch(later_term, b);
  fold_rest(dest, term, b, bytes, masks, form);
}

/* Terms in a row that name one place are folded so many at a time, with one store. */
#define REPEATS 4

DOP_INLINE bool is_repeated(const dop_row_pair *pairs) {
  int64_t differ = 0;
  for (int k = 1; k < REPEATS; k++) differ |= pairs[k].table ^ pairs[0].table;
  return differ == 0;
}

/* Judged by the list's start. Where repeats come by chance, looking for them costs wrong branches.
 */
DOP_INLINE bool mostly_repeats(const dop_row_pair *pairs, int64_t count) {
  enum { JUDGED = 24, MOST_CHANGES = JUDGED / 6 };
  if (count <= JUDGED) return false;
  int changes = 0;
  for (int k = 0; k < JUDGED; k++) changes += pairs[k].table != pairs[k + 1].table;
  return changes <= MOST_CHANGES;
}

DOP_INLINE vector fold_repeats_at(const char *dest, const char *const *terms, int64_t at,
                                  const fold_masks *masks, row_form form) {
  totals total = widen(load_vector(dest + at) ^ masks->dest, form.type);
#pragma GCC unroll 4
  for (int k = 0; k < REPEATS; k++) {
    total = fold_totals(total, widen(load_vector(terms[k] + at) ^ masks->term, form.type),
                        form.type, form.fold);
  }
  return narrow(total, masks->dest, masks->to_bool, form.type);
}

/* For rows of a vector or more. It prefetches for the REPEATS pairs from `later` on. */
DOP_INLINE void fold_repeats(const dop_entries *at, const dop_row_pair *pairs,
                             const dop_row_pair *later, int64_t bytes, const fold_masks *masks,
                             row_form form) {
  char *dest = at->table + pairs->table;
  const char *later_dest = address_of(at->table, later[REPEATS - 1].table);
  const char *terms[REPEATS];
  const char *later_terms[REPEATS];
#pragma GCC unroll 4
  for (int k = 0; k < REPEATS; k++) {
    terms[k] = at->values + pairs[k].values;
    later_terms[k] = at->values + later[k].values;
  }
  /* The last vector may overlap the one before, so it is read first. */
  const int64_t end = bytes - VECTOR_BYTES;
  const vector last = fold_repeats_at(dest, terms, end, masks, form);
  for (int64_t b = 0; b < end; b += VECTOR_BYTES) {
    if (b % DOP_CPU_LINE_BYTES == 0) {
      dop_prefetch(later_dest, b);
#pragma GCC unroll 4
      for (int k = 0; k < REPEATS; k++) dop_prefetch(later_terms[k], b);
    }
    store_vector(dest + b, fold_repeats_at(dest, terms, b, masks, form));
  }
  store_vector(dest + end, last);
}

DOP_INLINE void fold_repeating_rows(const dop_entries *at, const dop_row_pair *pairs, int64_t count,
                                    const fold_masks *masks, row_form form) {
  const int64_t bytes = at->access->run_bytes;
  const int64_t ahead = dop_max(at->access->ahead, REPEATS);
  for (int64_t i = 0; i < count; i++) {
    if (DOP_UNLIKELY(pairs[i].table < 0)) continue;
    if (i + REPEATS <= count && is_repeated(pairs + i)) {
      fold_repeats(at, pairs + i, pairs + dop_min(i + ahead, count - REPEATS), bytes, masks, form);
      i += REPEATS - 1;
    } else {
      const dop_row_pair later = pairs[dop_min(i + ahead, count - 1)];
      fold_run(at->table + pairs[i].table, at->values + pairs[i].values, bytes,
               address_of(at->table, later.table), address_of(at->values, later.values), masks,
               form);
    }
  }
}

DOP_INLINE void prefetch_rows(const dop_entries *entries, dop_row_pair pair, int64_t bytes,
                              bool stream, row_form form) {
  const bool writes_past_caches = stream && form.action != READ;
  if (!writes_past_caches) dop_prefetch_run(entries->table, pair.table, bytes);
  if (form.action == WRITE || form.action == FOLD) {
    dop_prefetch_run(entries->values, pair.values, bytes);
  }
}

/* Rows of `least` to twice that many bytes, which one vector holds. A row's time would otherwise go
 * on finding that out, and on prefetching the same line again. */
DOP_INLINE void fold_short_rows(const dop_entries *at, const dop_row_pair *pairs, int64_t count,
                                const fold_masks *masks, int64_t least, row_form form) {
  const int64_t bytes = at->access->run_bytes;
  const int64_t ahead = at->access->ahead;
  if (bytes < least || bytes > 2 * least) __builtin_unreachable();
  for (int64_t i = 0; i < count; i++) {
    if (i + ahead < count) {
      dop_prefetch(at->table, pairs[i + ahead].table);
      dop_prefetch(at->table, pairs[i + ahead].table + bytes - 1);
      dop_prefetch(at->values, pairs[i + ahead].values + bytes - 1);
    }
    if (DOP_UNLIKELY(pairs[i].table < 0)) continue;
    fold_ends(at->table + pairs[i].table, at->values + pairs[i].values, bytes, least, masks, form);
  }
}

DOP_INLINE void take_rows(const dop_entries *entries, const dop_row_pair *pairs, int64_t count,
                          row_form form) {
  const dop_entries at = *entries;
  const dop_access *access = entries->access;
  const int64_t bytes = access->run_bytes;
  const int64_t ahead = access->ahead;
  const dop_stream stream = access->stream;
  const fold_masks masks = masks_of(&access->reduction, form);
  for (int64_t i = 0; i < dop_min(ahead, count); i++) {
    prefetch_rows(&at, pairs[i], bytes, stream, form);
  }
  /* Products and quotients are too rare to be worth the code. */
  const bool common =
      form.action == FOLD &&
      (form.fold == DOP_FOLD_MAX || (form.fold == DOP_FOLD_ADD && !dop_is_half(form.type)));
  if (common && bytes >= 8 && bytes <= VECTOR_BYTES) {
    if (SPANS > 1 && bytes > 16) {
      fold_short_rows(&at, pairs, count, &masks, 16, form);
    } else {
      fold_short_rows(&at, pairs, count, &masks, 8, form);
    }
    return;
  }
  if (common && bytes > VECTOR_BYTES && mostly_repeats(pairs, count)) {
    fold_repeating_rows(&at, pairs, count, &masks, form);
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    if (form.action != FOLD && ahead && i + ahead < count) {
      prefetch_rows(&at, pairs[i + ahead], bytes, stream, form);
    }
    char *value = at.values + (form.action == FILL ? 0 : pairs[i].values);
    if (DOP_UNLIKELY(pairs[i].table < 0)) {
      if (form.action == READ) fill_run(value, &access->fill, bytes);
      continue;
    }
    char *row = at.table + pairs[i].table;
    if (form.action == FILL) {
      fill_run(row, &access->fill, bytes);
    } else if (form.action == FOLD) {
      const dop_row_pair later = pairs[dop_min(i + ahead, count - 1)];
      const int64_t later_term =
          bytes <= DOP_CPU_PREFETCH_TERM_BYTES ? later.values : pairs[i].values;
      fold_run(row, value, bytes, address_of(at.table, later.table),
               address_of(at.values, later_term), &masks, form);
    } else if (stream) {
      stream_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes,
                 stream);
    } else {
      move_run(form.action == READ ? value : row, form.action == READ ? row : value, bytes);
    }
  }
}

#endif
