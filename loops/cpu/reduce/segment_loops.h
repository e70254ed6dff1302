/* The ordered reduce: many rows into one. A segment's terms go in batches, and a batch is folded
 * into a block of totals at a time, which stay in registers.
 *
 * Its speed is the number of rows that the CPU waits for at once. So the loop over terms has few
 * instructions, and no stores, which would queue behind those of the last result. */
#ifndef DOP_LOOPS_CPU_REDUCE_SEGMENT_LOOPS_H
#define DOP_LOOPS_CPU_REDUCE_SEGMENT_LOOPS_H

#include "loops/cpu/reduce/fold_vectors.h"

/* The most totals that stay in registers. */
#define BLOCK_VECTORS 8

/* BY_HEAD has a weight for each vector of a row. */
typedef enum segment_kind { PLAIN, WEIGHTED, BY_HEAD, MEAN } segment_kind;

/* What a loop is compiled for. */
typedef struct segment_form {
  dop_dtype type;
  dop_fold fold;
  segment_kind kind;
  int vectors;  /* in a block; 0 for a row that is shorter than one */
  bool aligned; /* to cache lines, so that a block reaches into no further one */
} segment_form;

/* All that a block needs, copied out of the arguments: a store to a row might change those. */
typedef struct term_batch {
  dop_lookup lookup;
  dop_reduction reduction;
  const char *rows;
  int64_t bytes;
  int64_t step; /* of the index */
  bool stream;
  /* The segment. */
  char *out;
  const char *later_out; /* to prefetch */
  int64_t terms;         /* to the batch's end, less those found to be skipped */
  /* The batch. */
  const char *index;
  int64_t count;
  int64_t lead;        /* from an index to the one whose row is prefetched */
  int64_t second_lead; /* and to the one whose row is prefetched again; 0 for none */
  bool opens;
  bool closes;
  const uint64_t *weights; /* widened */
  /* BY_HEAD reads them where they lie. */
  const char *term_weights;
  int64_t weight_step;
  const int64_t *head_at; /* of each vector of the row, in a term's weights */
} term_batch;

DOP_INLINE bool is_float_sum(segment_form form) {
  return dop_is_float(form.type) && form.fold == DOP_FOLD_ADD;
}

DOP_INLINE int block_vectors(segment_form form) { return form.vectors ? form.vectors : 1; }

DOP_INLINE bool sums_in_doubles(segment_form form) {
  return form.kind == MEAN && form.type != DOP_F64;
}

/* How many totals one vector of elements takes. */
DOP_INLINE int totals_each(segment_form form) {
  return sums_in_doubles(form) && dop_is_half(form.type) ? 2 : 1;
}

/* These three begin, continue and end the totals of a block's vector `v`. */
DOP_INLINE void start_total(totals *total, int v, totals first, segment_form form) {
  total[v * totals_each(form)] = sums_in_doubles(form) ? to_doubles(first.part[0]) : first;
  if (totals_each(form) == 2) total[2 * v + 1] = to_doubles(first.part[1]);
}

DOP_INLINE void fold_into_total(totals *total, int v, totals term, segment_form form) {
  if (sums_in_doubles(form)) {
    total[v * totals_each(form)] =
        add_doubles(total[v * totals_each(form)], to_doubles(term.part[0]));
    if (totals_each(form) == 2)
      total[2 * v + 1] = add_doubles(total[2 * v + 1], to_doubles(term.part[1]));
  } else {
    total[v] = fold_totals(total[v], term, form.type, form.fold);
  }
}

DOP_INLINE totals final_total(const totals *total, int v, double terms, segment_form form) {
  if (form.kind != MEAN) return total[v];
  if (form.type == DOP_F64) return (totals){{(vector)((vector_f64)total[v].part[0] / terms)}};
  if (form.type == DOP_F32) return (totals){{mean_of_doubles(total[v], terms, form.type)}};
  return (totals){{mean_of_doubles(total[2 * v], terms, form.type),
                   mean_of_doubles(total[2 * v + 1], terms, form.type)}};
}

DOP_INLINE vector dest_mask_of(const dop_reduction *reduction, segment_form form) {
  return splat(dop_dest_mask(reduction, form.type, form.fold), dop_width(form.type));
}

DOP_INLINE uint64_t weight_at(const dop_terms *terms, const dop_segments *segments, int64_t i,
                              segment_form form) {
  const char *weight = segments->weights + i * terms->weight_step;
  if (dop_is_half(form.type) && terms->weight_dtype == DOP_F32) return dop_load_bits(weight, 4);
  return dop_widen(dop_load_bits(weight, dop_width(form.type)), form.type);
}

DOP_INLINE vector weight_of(const term_batch *batch, int64_t k, int64_t v, segment_form form) {
  const int32_t width = dop_width(dop_total_type(form.type));
  if (form.kind == WEIGHTED) return splat(batch->weights[k], width);
  const char *weights = address_of(batch->term_weights, k * batch->weight_step);
  return splat(dop_load_bits(weights + batch->head_at[v], width), width);
}

DOP_INLINE vector load_part(const char *block, int v, int64_t row_bytes, segment_form form) {
  return form.vectors ? load_vector(block + v * VECTOR_BYTES) : load_short(block, row_bytes);
}

DOP_INLINE totals load_term(const char *block, int v, int64_t row_bytes, uint64_t mask,
                            segment_form form) {
  if (form.vectors && form.fold != DOP_FOLD_MAX && mask == 0) {
    return load_widened(block + v * VECTOR_BYTES, form.type);
  }
  return widen(load_part(block, v, row_bytes, form) ^ splat(mask, dop_width(form.type)), form.type);
}

DOP_INLINE void prefetch_block(const char *block, int64_t row_bytes, segment_form form) {
  for (int b = 0; b < block_vectors(form) * VECTOR_BYTES; b += DOP_CPU_LINE_BYTES) {
    dop_prefetch(block, b);
  }
  if (form.aligned) return;
  dop_prefetch(block, (form.vectors ? form.vectors * VECTOR_BYTES : row_bytes) - 1);
}

DOP_INLINE bool fold_terms(totals *total, term_batch *batch, int64_t at, uint64_t term_mask,
                           int32_t index_width, segment_form form) {
  const char *rows = address_of(batch->rows, at);
  const uint64_t stride = batch->lookup.slot_stride;
  int64_t k = 0;
  do {
    const char *entry = batch->index + k * batch->step;
    const int64_t later = dop_load_index(entry + batch->lead, index_width);
    int64_t slot = dop_load_index(entry, index_width);
    prefetch_block(address_of(rows, later * stride), batch->bytes, form);
    if (form.vectors > 1 && batch->second_lead) {
      const int64_t soon = dop_load_index(entry + batch->second_lead, index_width);
      prefetch_block(address_of(rows, soon * stride), batch->bytes, form);
    }
    if (DOP_UNLIKELY((uint64_t)slot >= (uint64_t)batch->lookup.extent)) {
      slot = dop_resolve_index(slot, batch->lookup.extent, batch->lookup.mode);
      if (slot == DOP_SLOT_BAD) return false;
      if (slot == DOP_SLOT_SKIPPED) {
        batch->terms -= at == 0;
        continue;
      }
    }
    const char *row = address_of(rows, slot * stride);
#pragma GCC unroll 8
    for (int v = 0; v < block_vectors(form); v++) {
      if (form.kind == MEAN && form.type == DOP_F32 && form.vectors) {
        total[v] = add_doubles(total[v], load_doubles(row + v * VECTOR_BYTES));
        continue;
      }
      totals term = load_term(row, v, batch->bytes, term_mask, form);
      if (form.kind == WEIGHTED || form.kind == BY_HEAD) {
        const vector weight = weight_of(batch, k, (int64_t)((uint64_t)at / VECTOR_BYTES) + v, form);
        term = fold_totals(term, (totals){{weight, weight}}, form.type, DOP_FOLD_MUL);
      }
      fold_into_total(total, v, term, form);
    }
  } while (++k < batch->count);
  return true;
}

/* `self` holds the destination's own values. */
DOP_INLINE void open_totals(totals *total, const term_batch *batch, const char *self,
                            segment_form form) {
  const vector dest_mask = dest_mask_of(&batch->reduction, form);
  const vector identity = splat(batch->reduction.identity, dop_width(form.type));
  if (batch->reduction.include_self) {
#pragma GCC unroll 8
    for (int v = 0; v < block_vectors(form); v++) {
      start_total(total, v, widen(load_part(self, v, batch->bytes, form) ^ dest_mask, form.type),
                  form);
    }
  } else {
#pragma GCC unroll 8
    for (int v = 0; v < block_vectors(form); v++)
      start_total(total, v, widen(identity, form.type), form);
  }
}

DOP_INLINE void close_totals(totals *total, const term_batch *batch, int64_t at,
                             segment_form form) {
  const dop_reduction *reduction = &batch->reduction;
  const double terms = (double)(batch->terms + reduction->include_self);
  vector result[BLOCK_VECTORS];
#pragma GCC unroll 8
  for (int v = 0; v < block_vectors(form); v++) {
    const totals last = final_total(total, v, terms, form);
    result[v] = narrow(last, dest_mask_of(reduction, form), reduction->to_bool, form.type);
  }
  char *out = (char *)address_of(batch->out, at);
  if (form.vectors > 1 && batch->stream) {
    stream_vectors(out, result, form.vectors);
    return;
  }
  prefetch_block(address_of(batch->later_out, at), batch->bytes, form);
#pragma GCC unroll 8
  for (int v = 0; v < form.vectors; v++) store_vector(out + v * VECTOR_BYTES, result[v]);
  if (!form.vectors) store_short(out, batch->bytes, result[0]);
}

DOP_INLINE void copy_totals(totals *to, const totals *from, segment_form form) {
#pragma GCC unroll 8
  for (int v = 0; v < block_vectors(form) * totals_each(form); v++) {
    to[v].part[0] = from[v].part[0];
    if (dop_is_half(form.type) || sums_in_doubles(form)) to[v].part[1] = from[v].part[1];
  }
}

/* Folds the batch into the block at byte `at`. `kept` holds its totals between batches. */
DOP_INLINE bool fold_block(term_batch *batch, int64_t at, const char *self, totals *kept,
                           segment_form form) {
  totals total[BLOCK_VECTORS] = {0};
  if (batch->opens) {
    open_totals(total, batch, self, form);
  } else {
    copy_totals(total, kept, form);
  }
  /* Only a sorted subtraction masks the terms of a sum, and its index is of i64. */
  const uint64_t term_mask = batch->reduction.term_mask;
  const bool subtracts = is_float_sum(form) && form.kind == PLAIN && term_mask != 0;
  const uint64_t mask = form.fold == DOP_FOLD_MAX ? term_mask : 0;
  if (!(subtracts                  ? fold_terms(total, batch, at, term_mask, 8, form)
        : batch->lookup.width == 8 ? fold_terms(total, batch, at, mask, 8, form)
                                   : fold_terms(total, batch, at, mask, 4, form))) {
    return false;
  }
  if (batch->closes) {
    close_totals(total, batch, at, form);
  } else {
    copy_totals(kept, total, form);
  }
  return true;
}

/* The last block may overlap the one before, so the destination's values there are read before
 * anything is written. */
DOP_INLINE bool fold_batch(term_batch *batch, totals *kept, segment_form form) {
  if (!form.vectors) return fold_block(batch, 0, batch->out, kept, form);
  const int64_t step = form.vectors * VECTOR_BYTES;
  const int64_t last = batch->bytes - step;
  const bool whole = form.vectors == BLOCK_VECTORS || last % step == 0;
  vector tail[BLOCK_VECTORS];
  if (!whole && batch->reduction.include_self) memcpy(tail, batch->out + last, step);
  for (int64_t at = 0; at < batch->bytes; at += step, kept += form.vectors * totals_each(form)) {
    const bool overlaps = !whole && at > last;
    const char *self = overlaps ? (const char *)tail : address_of(batch->out, at);
    if (!fold_block(batch, overlaps ? last : at, self, kept, form)) return false;
  }
  return true;
}

/* The CPU's own prefetcher falls behind on these lists while it waits for rows. */
DOP_INLINE void prefetch_lists(const dop_terms *terms, const dop_segments *segments, int64_t first,
                               int64_t count, segment_form form) {
  for (int64_t k = 0; k < count; k += terms->line_terms) {
    const uint64_t later = first + k + DOP_CPU_AHEAD_ENTRIES;
    dop_prefetch(terms->index, later * terms->index_step);
    if (form.kind == WEIGHTED) dop_prefetch(segments->weights, later * terms->weight_step);
  }
  /* Those of a term may fill half a cache line. */
  for (int64_t k = 0; form.kind == BY_HEAD && k < count; k += 2) {
    dop_prefetch(segments->weights,
                 (uint64_t)(first + k + DOP_CPU_AHEAD_ROWS) * terms->weight_step);
  }
}

DOP_INLINE bool fold_in_blocks(const dop_terms *terms, const dop_segments *segments, totals *kept,
                               int vectors, bool aligned, segment_form form) {
  form.vectors = vectors;
  form.aligned = aligned;
  uint64_t weights[DOP_CPU_BATCH_TERMS];
  int64_t head_at[DOP_CPU_SEGMENT_BYTES / VECTOR_BYTES];
  for (int64_t at = 0; form.kind == BY_HEAD && at < segments->bytes; at += VECTOR_BYTES) {
    head_at[at / VECTOR_BYTES] = (segments->at + at) / terms->head_bytes * terms->head_step;
  }
  term_batch batch = {.lookup = *terms->lookup,
                      .reduction = *terms->reduction,
                      .rows = segments->rows,
                      .bytes = segments->bytes,
                      .step = terms->index_step,
                      .stream = terms->stream,
                      .weights = weights,
                      .weight_step = terms->weight_step,
                      .head_at = head_at};
  for (int64_t b = 0; b < segments->count; b++) {
    const dop_segment segment = segments->segment[b];
    batch.out = segments->out + segment.place;
    batch.later_out =
        segments->out +
        segments->segment[dop_min(b + terms->segments_ahead, segments->count - 1)].place;
    batch.terms = 0;
    for (int64_t first = segment.first; first < segment.last; first += batch.count) {
      batch.index = terms->index + first * batch.step;
      batch.count = dop_min(terms->batch, segment.last - first);
      const int64_t following = terms->limit - first - batch.count;
      batch.lead = dop_min(terms->ahead, following) * batch.step;
      batch.second_lead = dop_min(terms->again, following) * batch.step;
      batch.opens = first == segment.first;
      batch.closes = first + batch.count == segment.last;
      batch.terms += batch.count;
      prefetch_lists(terms, segments, first, batch.count, form);
      for (int64_t k = 0; form.kind == WEIGHTED && k < batch.count; k++) {
        weights[k] = weight_at(terms, segments, first + k, form);
      }
      if (form.kind == BY_HEAD) batch.term_weights = segments->weights + first * batch.weight_step;
      if (!fold_batch(&batch, kept, form)) return false;
    }
    if (batch.terms == 0) memset(batch.out, 0, batch.bytes);
  }
  return true;
}

/* How many totals a loop of this kind keeps between batches. */
#define KEPT_TOTALS(kind) (((kind) == MEAN ? 2 : 1) * DOP_CPU_SEGMENT_BYTES / VECTOR_BYTES)

DOP_INLINE bool reduce_segments(const dop_terms *terms, const dop_segments *segments, totals *kept,
                                segment_form form) {
  /* The largest blocks pay only for the commonest sums, and where none overlaps another. */
  const bool large = is_float_sum(form) && !dop_is_half(form.type) && !sums_in_doubles(form) &&
                     segments->bytes % (BLOCK_VECTORS * VECTOR_BYTES) == 0;
  if (large && (uintptr_t)segments->rows % DOP_CPU_LINE_BYTES == 0) {
    return fold_in_blocks(terms, segments, kept, BLOCK_VECTORS, true, form);
  }
  if (large) return fold_in_blocks(terms, segments, kept, BLOCK_VECTORS, false, form);
  const int vectors = BLOCK_VECTORS / 2 / totals_each(form);
  if (segments->bytes >= vectors * VECTOR_BYTES)
    return fold_in_blocks(terms, segments, kept, vectors, false, form);
  if (form.kind == BY_HEAD || segments->bytes >= VECTOR_BYTES)
    return fold_in_blocks(terms, segments, kept, 1, false, form);
  return fold_in_blocks(terms, segments, kept, 0, false, form);
}

#endif
