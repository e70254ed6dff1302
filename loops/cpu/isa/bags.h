/* The ordered reduce: many rows into one. Terms go in batches, and a batch is folded into a few
 * vectors of totals at a time, which stay in registers. */
#ifndef DOP_LOOPS_CPU_ISA_BAGS_H
#define DOP_LOOPS_CPU_ISA_BAGS_H

#include "loops/cpu/isa/totals.h"

/* The most totals that stay in registers. */
#define BLOCK_VECTORS 8

typedef struct bag_form {
  dop_dtype type;
  dop_fold fold;
  bool weighted;
} bag_form;

typedef struct term_batch {
  int count;
  bool opens;    /* the totals start here */
  bool closes;   /* and end here */
  int64_t terms; /* in this batch and those before it */
  const char *row[DOP_CPU_BATCH_TERMS];
  uint64_t later[DOP_CPU_BATCH_TERMS]; /* the offset of a row to prefetch alongside */
  uint64_t weight[DOP_CPU_BATCH_TERMS];
} term_batch;

DOP_INLINE uint64_t weight_at(const dop_terms *terms, const dop_bag *bag, int64_t i,
                              bag_form form) {
  const char *weight = bag->weights + i * terms->weight_step;
  if (dop_is_half(form.type) && terms->weight_dtype == DOP_F32) return dop_load_bits(weight, 4);
  return dop_widen(dop_load_bits(weight, dop_width(form.type)), form.type);
}

/* Lists terms from *next on. False on a bad index. */
DOP_INLINE bool list_terms(term_batch *batch, const dop_terms *terms, const dop_bag *bag,
                           int64_t *next, int32_t index_width, bag_form form) {
  const uint64_t extent = terms->lookup->extent;
  const int64_t stride = terms->lookup->slot_stride;
  const char *rows = bag->rows;
  const char *index = terms->index;
  const int64_t step = terms->index_step;
  const int64_t end = dop_min(*next + terms->batch, bag->last);
  const int64_t lead = dop_min(terms->ahead, terms->limit - end) * step;
  int count = 0;
  dop_prefetch(index, (end + DOP_CPU_AHEAD_ENTRIES) * step);
  for (int64_t i = *next; i < end; i++) {
    int64_t slot = dop_load_index(index + i * step, index_width);
    const uint64_t later = dop_load_index(index + i * step + lead, index_width);
    if (DOP_UNLIKELY((uint64_t)slot >= extent)) {
      slot = dop_resolve_index(slot, (int64_t)extent, terms->lookup->mode);
      if (slot == DOP_SLOT_BAD) return false;
      if (slot == DOP_SLOT_SKIPPED) continue;
    }
    batch->row[count] = rows + slot * stride;
    batch->later[count] = later * stride;
    if (form.weighted) batch->weight[count] = weight_at(terms, bag, i, form);
    count++;
  }
  batch->count = count;
  batch->terms += count;
  batch->closes = end == bag->last;
  *next = end;
  return true;
}

/* `vectors` whole vectors, or with 0 a run of `bytes` that is shorter than one. */
typedef struct block_shape {
  int vectors;
  int64_t bytes;
  bool aligned; /* to cache lines, so it reaches into no further one */
} block_shape;

DOP_INLINE vector load_part(const char *from, int v, block_shape shape) {
  return shape.vectors ? load_vector(from + v * VECTOR_BYTES) : load_short(from, shape.bytes);
}

DOP_INLINE void fold_terms(totals *total, const term_batch *batch, const dop_bag *bag, int64_t at,
                           uint64_t term_mask, block_shape shape, bag_form form) {
  const int vectors = shape.vectors ? shape.vectors : 1;
  const vector mask = splat(term_mask, dop_width(form.type));
  const char *rows = bag->rows;
  for (int k = 0; k < batch->count; k++) {
    for (int b = 0; b < vectors * VECTOR_BYTES; b += DOP_CPU_LINE_BYTES)
      dop_prefetch(rows, batch->later[k] + at + b);
    if (!shape.aligned)
      dop_prefetch(
          rows, batch->later[k] + at + (shape.vectors ? vectors * VECTOR_BYTES : shape.bytes) - 1);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++) {
      totals term = widen(load_part(batch->row[k] + at, v, shape) ^ mask, form.type);
      if (form.weighted) {
        const vector weight = splat(batch->weight[k], dop_width(dop_total_type(form.type)));
        term = fold_totals(term, (totals){{weight, weight}}, form.type, DOP_FOLD_MUL);
      }
      total[v] = fold_totals(total[v], term, form.type, form.fold);
    }
  }
}

/* Folds the batch into the block of totals for the bytes from `at` on. `self` holds the
 * destination's own values, and `kept` the totals between batches. */
DOP_INLINE void fold_block(const term_batch *batch, const dop_reduction *reduction,
                           const dop_bag *bag, int64_t at, const char *self, totals *kept,
                           block_shape shape, bag_form form) {
  const int32_t width = dop_width(form.type);
  const int vectors = shape.vectors ? shape.vectors : 1;
  const bool float_sum = dop_is_float(form.type) && form.fold == DOP_FOLD_ADD;
  const vector dest_mask = splat(float_sum ? 0 : reduction->dest_mask, width);
  totals total[BLOCK_VECTORS];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; v++) {
    total[v] = !batch->opens ? kept[v]
                             : widen(reduction->include_self ? load_part(self, v, shape) ^ dest_mask
                                                             : splat(reduction->identity, width),
                                     form.type);
  }
  if (form.fold == DOP_FOLD_MAX || (float_sum && !form.weighted && reduction->term_mask != 0)) {
    fold_terms(total, batch, bag, at, reduction->term_mask, shape, form);
  } else {
    fold_terms(total, batch, bag, at, 0, shape, form);
  }
  if (!batch->closes) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++) {
      kept[v].part[0] = total[v].part[0];
      if (dop_is_half(form.type)) kept[v].part[1] = total[v].part[1];
    }
    return;
  }
  const bool mean = float_sum && !form.weighted && reduction->mean;
  const bool to_bool = reduction->to_bool;
  char *out = bag->out + at;
  for (int b = 0; b < vectors * VECTOR_BYTES; b += DOP_CPU_LINE_BYTES)
    dop_prefetch(out, b + DOP_CPU_AHEAD_STREAM_BYTES / 2);
#pragma GCC unroll 8
  for (int v = 0; v < vectors; v++) {
    if (DOP_UNLIKELY(mean))
      total[v] = mean_of(total[v], batch->terms + reduction->include_self, form.type);
    const vector result = narrow(total[v], dest_mask, to_bool, form.type);
    if (shape.vectors) store_vector(out + v * VECTOR_BYTES, result);
    if (!shape.vectors) store_short(out, shape.bytes, result);
  }
}

/* For a row of at least one block. The last block may overlap the one before, so the destination's
 * values there are read before anything is written. */
DOP_INLINE void fold_blocks(const term_batch *batch, const dop_reduction *reduction,
                            const dop_bag *bag, totals *kept, int vectors, bool aligned,
                            bag_form form) {
  const int64_t step = vectors * VECTOR_BYTES;
  const int64_t last = bag->bytes - step;
  vector tail[BLOCK_VECTORS];
  if (batch->opens && reduction->include_self) memcpy(tail, bag->out + last, step);
  for (int64_t at = 0; at < bag->bytes; at += step, kept += vectors) {
    fold_block(batch, reduction, bag, dop_min(at, last),
               at < last ? bag->out + at : (const char *)tail, kept,
               (block_shape){vectors, 0, aligned}, form);
  }
}

DOP_INLINE void fold_batch(const term_batch *batch, const dop_reduction *reduction,
                           const dop_bag *bag, totals *kept, bag_form form) {
  /* The largest blocks pay only for the commonest sums, and where none overlaps another. */
  const bool large = (form.type == DOP_F32 || form.type == DOP_F64) && form.fold == DOP_FOLD_ADD &&
                     bag->bytes % (BLOCK_VECTORS * VECTOR_BYTES) == 0;
  if (large && (uintptr_t)bag->rows % DOP_CPU_LINE_BYTES == 0) {
    fold_blocks(batch, reduction, bag, kept, BLOCK_VECTORS, true, form);
  } else if (large) {
    fold_blocks(batch, reduction, bag, kept, BLOCK_VECTORS, false, form);
  } else if (bag->bytes >= BLOCK_VECTORS / 2 * VECTOR_BYTES) {
    fold_blocks(batch, reduction, bag, kept, BLOCK_VECTORS / 2, false, form);
  } else if (bag->bytes >= VECTOR_BYTES) {
    fold_blocks(batch, reduction, bag, kept, 1, false, form);
  } else {
    fold_block(batch, reduction, bag, 0, bag->out, kept, (block_shape){0, bag->bytes, false}, form);
  }
}

DOP_INLINE bool fold_bag(const dop_terms *terms, const dop_bag *bag, bag_form form) {
  totals kept[DOP_CPU_BAG_BYTES / VECTOR_BYTES];
  term_batch batch;
  batch.opens = true;
  batch.terms = 0;
  for (int64_t next = bag->first; next < bag->last;) {
    if (!(terms->lookup->width == 8 ? list_terms(&batch, terms, bag, &next, 8, form)
                                    : list_terms(&batch, terms, bag, &next, 4, form))) {
      return false;
    }
    if (batch.terms == 0) continue;
    fold_batch(&batch, terms->reduction, bag, kept, form);
    batch.opens = false;
  }
  if (batch.terms == 0) memset(bag->out, 0, bag->bytes);
  return true;
}

#endif
