/* Short rows are folded in as their indices are read: listing one takes longer than folding it. */
#ifndef DOP_LOOPS_CPU_INDEXED_SHORT_ROW_LOOPS_H
#define DOP_LOOPS_CPU_INDEXED_SHORT_ROW_LOOPS_H

#include "loops/cpu/indexed/row_loops.h"

/* Indices that are loaded before any of their rows is stored, as in elements.c. */
#define TOGETHER 8

/* How a row is held: as two ends of 8 or 16 bytes, as 16 bytes, as a vector, or as several. */
typedef enum row_holding { WORD_ENDS, SPAN_ENDS, ONE_SPAN, ONE_VECTOR, VECTORS } row_holding;

DOP_INLINE void fold_short_row(char *row, const char *term, int64_t bytes, const fold_masks *masks,
                               row_holding holding, row_form form) {
  if (holding == VECTORS) {
    if (bytes <= VECTOR_BYTES) __builtin_unreachable();
    fold_rest(row, term, 0, bytes, masks, form);
  } else if (holding == ONE_VECTOR) {
    store_vector(row, fold_at(row, term, 0, masks, form));
  } else if (holding == ONE_SPAN) {
    store_span(row, fold_once(load_span(row), load_span(term), masks, form));
  } else {
    fold_ends(row, term, bytes, holding == WORD_ENDS ? 8 : 16, masks, form);
  }
}

DOP_INLINE bool load_slots(int64_t *slots, const char *index, int64_t step, uint64_t extent,
                           int32_t width) {
#pragma GCC unroll 8
  for (int k = 0; k < TOGETHER; k++) {
    slots[k] = dop_load_index(index + k * step, width);
    if (DOP_UNLIKELY((uint64_t)slots[k] >= extent)) return false;
  }
  return true;
}

DOP_INLINE int64_t fold_held_rows(const dop_entries *entries, const dop_block *strip,
                                  row_holding holding, row_form form) {
  const dop_lookup lookup = *entries->lookup;
  const fold_masks masks = masks_of(&entries->access->reduction, form);
  const int64_t bytes = entries->access->run_bytes;
  const int64_t index_step = strip->column_step[DOP_INDEX];
  const int64_t values_step = strip->column_step[DOP_VALUES];
  const int64_t count = strip->columns;
  const bool cached = lookup.extent * dop_abs(lookup.slot_stride) <= DOP_CPU_CACHE_BYTES;
  const int64_t prefetched = cached ? 0 : count - DOP_CPU_AHEAD_SHORT_ROWS;
  char *table = entries->table + strip->at[DOP_TABLE];
  const char *indices = entries->index + strip->at[DOP_INDEX];
  const char *values = entries->values + strip->at[DOP_VALUES];
  int64_t i = 0;
  for (; i + TOGETHER <= count; i += TOGETHER) {
    const char *index = address_of(indices, i * index_step);
    const char *term = address_of(values, i * values_step);
    dop_prefetch(index, DOP_CPU_AHEAD_ENTRIES * index_step);
    for (int k = 0; i + TOGETHER <= prefetched && k < TOGETHER; k++) {
      const char *later = index + (DOP_CPU_AHEAD_SHORT_ROWS + k) * index_step;
      const uint64_t place = (uint64_t)dop_load_index(later, lookup.width) * lookup.slot_stride;
      dop_prefetch(table, place);
      dop_prefetch(table, place + bytes - 1);
    }
    int64_t slots[TOGETHER];
    if (!(lookup.width == 8 ? load_slots(slots, index, index_step, lookup.extent, 8)
                            : load_slots(slots, index, index_step, lookup.extent, 4))) {
      break;
    }
#pragma GCC unroll 8
    for (int k = 0; k < TOGETHER; k++, term = address_of(term, values_step)) {
      if (holding == VECTORS || k % 2 == 0) dop_prefetch(term, DOP_CPU_AHEAD_ROWS * values_step);
      fold_short_row(table + slots[k] * lookup.slot_stride, term, bytes, &masks, holding, form);
    }
  }
  return i;
}

DOP_INLINE void fold_sifted_rows(const dop_entries *entries, const dop_sifted *sifted,
                                 int64_t values_step, bool far, row_holding holding,
                                 row_form form) {
  const fold_masks masks = masks_of(&entries->access->reduction, form);
  const int64_t bytes = entries->access->run_bytes;
  const int64_t stride = entries->lookup->slot_stride;
  const int64_t count = sifted->count;
  const int64_t ahead = dop_min(DOP_CPU_AHEAD_SHORT_ROWS, count);
  /* Most lines of the shortest terms hold one of ours, so those are prefetched in order. */
  const bool skips_lines =
      holding == VECTORS || holding == SPAN_ENDS || (holding == ONE_VECTOR && SPANS > 1);
  char *table = entries->table;
  const char *values = entries->values;
  for (int64_t i = 0; far && i < ahead; i++) {
    dop_prefetch_run(table, sifted->slots[i] * stride, bytes);
  }
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i++) {
    const int64_t later = i + DOP_CPU_AHEAD_SHORT_ROWS;
    const char *term = values + sifted->tags[i] * values_step;
    if (far && later < count) {
      dop_prefetch(table, sifted->slots[later] * stride);
      dop_prefetch(table, sifted->slots[later] * stride + bytes - 1);
    }
    if (skips_lines && later < count) {
      if (holding == VECTORS) dop_prefetch(values, sifted->tags[later] * values_step);
      dop_prefetch(values, sifted->tags[later] * values_step + bytes - 1);
    } else {
      dop_prefetch(term, DOP_CPU_AHEAD_STREAM_BYTES);
    }
    fold_short_row(table + sifted->slots[i] * stride, term, bytes, &masks, holding, form);
  }
}

/* Runs the statement with HOLDING as a constant that suits rows of this size. */
#define WITH_HOLDING(bytes, ...)            \
  do {                                      \
    if ((bytes) > VECTOR_BYTES)             \
      HOLDING_CASE(VECTORS, __VA_ARGS__)    \
    else if ((bytes) == VECTOR_BYTES)       \
      HOLDING_CASE(ONE_VECTOR, __VA_ARGS__) \
    else if (SPANS > 1 && (bytes) > 16)     \
      HOLDING_CASE(SPAN_ENDS, __VA_ARGS__)  \
    else if (SPANS > 1 && (bytes) == 16)    \
      HOLDING_CASE(ONE_SPAN, __VA_ARGS__)   \
    else                                    \
      HOLDING_CASE(WORD_ENDS, __VA_ARGS__)  \
  } while (0)
#define HOLDING_CASE(holding, ...)       \
  {                                      \
    const row_holding HOLDING = holding; \
    __VA_ARGS__;                         \
  }

DOP_INLINE int64_t fold_strip(const dop_entries *entries, const dop_block *strip, row_form form) {
  WITH_HOLDING(entries->access->run_bytes, return fold_held_rows(entries, strip, HOLDING, form));
}

DOP_INLINE void fold_sifted(const dop_entries *entries, const dop_sifted *sifted,
                            int64_t values_step, bool far, row_form form) {
  WITH_HOLDING(entries->access->run_bytes,
               fold_sifted_rows(entries, sifted, values_step, far, HOLDING, form));
}

#endif
