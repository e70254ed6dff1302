/* The loops that take the entries of a block in order: read, write, fill, fold and tally. */
#ifndef DOP_LOOPS_CPU_ISA_ENTRIES_H
#define DOP_LOOPS_CPU_ISA_ENTRIES_H

#include "loops/cpu/isa/totals.h"

typedef enum entry_action { READ, WRITE, FILL, FOLD, TALLY } entry_action;

/* What a loop is compiled for. A size or index width of 0 is left to run time. */
typedef struct entry_form {
  entry_action action;
  int32_t size;
  int32_t index_width;
  dop_dtype type;
  dop_fold fold;
} entry_form;

DOP_INLINE void fold_element(char *dest, const char *term, const dop_reduction *r, dop_dtype type,
                             dop_fold fold) {
  const int32_t width = dop_width(type);
  /* Constants where the fold has no such mask, so that floats stay in their registers. */
  const bool is_max = fold == DOP_FOLD_MAX;
  const bool is_add = fold == DOP_FOLD_ADD;
  const uint64_t dest_mask = is_max || (is_add && !dop_is_float(type)) ? r->dest_mask : 0;
  const uint64_t term_mask = is_max || (is_add && dop_is_float(type)) ? r->term_mask : 0;
  const uint64_t total =
      dop_fold_total(dop_widen(dop_load_bits(dest, width) ^ dest_mask, type),
                     dop_widen(dop_load_bits(term, width) ^ term_mask, type), type, fold);
  dop_store_bits(dest, dop_close_total(total, dest_mask, is_max && r->to_bool, type), width);
}

DOP_INLINE void fold_run(char *dest, const char *term, int64_t bytes, const dop_reduction *r,
                         dop_dtype type, dop_fold fold) {
  const vector dest_mask = splat_total(r->dest_mask, type);
  const vector term_mask = splat_total(r->term_mask, type);
  int64_t b = 0;
  for (; b + step_bytes(type) <= bytes; b += step_bytes(type)) {
    const vector totals = fold_totals(load_totals(dest + b, type) ^ dest_mask,
                                      load_totals(term + b, type) ^ term_mask, type, fold);
    store_totals(dest + b, totals ^ dest_mask, r->to_bool, type);
  }
  for (; b < bytes; b += dop_width(type)) fold_element(dest + b, term + b, r, type, fold);
}

DOP_INLINE void access_entry(char *slot, char *value, const dop_access *access, entry_form form) {
  const int64_t bytes = access->run_bytes;
  if (form.action == READ && form.size) {
    memcpy(value, slot, form.size);
  } else if (form.action == READ && access->stream) {
    stream_run(value, slot, bytes);
  } else if (form.action == READ) {
    move_run(value, slot, bytes);
  } else if (form.action == WRITE && form.size) {
    memcpy(slot, value, form.size);
  } else if (form.action == WRITE) {
    move_run(slot, value, bytes);
  } else if (form.action == FILL) {
    fill_run(slot, &access->fill, bytes);
  } else if (form.action == FOLD && form.size) {
    fold_element(slot, value, &access->reduction, form.type, form.fold);
  } else if (form.action == FOLD) {
    fold_run(slot, value, bytes, &access->reduction, form.type, form.fold);
  } else {
    dop_cell *cell = (dop_cell *)slot;
    const uint64_t term = dop_load_bits(value, form.size) ^ access->reduction.term_mask;
    cell->total = dop_fold_total(cell->total, dop_widen(term, form.type), form.type, form.fold);
    cell->terms++;
  }
}

/* Out of line, to keep the loops small. Gives a read its fill if the index is skipped. */
static __attribute__((noinline)) int64_t resolve_outlier(const dop_entries *entries, int64_t index,
                                                         char *read_value) {
  const int64_t slot = dop_resolve_index(index, entries->lookup->extent, entries->lookup->mode);
  if (slot == DOP_SLOT_SKIPPED && read_value) {
    fill_run(read_value, &entries->access->fill, entries->access->run_bytes);
  }
  return slot;
}

DOP_INLINE bool walk_entries(const dop_entries *entries, const dop_block *block, entry_form form) {
  const dop_access access = *entries->access;
  const int32_t index_width = form.index_width ? form.index_width : entries->lookup->width;
  const uint64_t extent = entries->lookup->extent;
  const int64_t slot_stride = entries->lookup->slot_stride;
  const int64_t table_step = block->column_step[DOP_TABLE];
  const int64_t index_step = block->column_step[DOP_INDEX];
  const int64_t values_step = block->column_step[DOP_VALUES];
  const int64_t quiet = access.ahead ? access.ahead : INT64_MAX;
  for (int64_t r = 0; r < block->rows; r++) {
    char *table = entries->table + block->at[DOP_TABLE] + r * block->row_step[DOP_TABLE];
    const char *index = entries->index + block->at[DOP_INDEX] + r * block->row_step[DOP_INDEX];
    char *value = entries->values + block->at[DOP_VALUES] + r * block->row_step[DOP_VALUES];
    for (int64_t left = block->columns - 1;; left--) {
      if (left >= quiet) {
        const uint64_t later = dop_load_index(index + quiet * index_step, index_width);
        const uint64_t offset = later * slot_stride + quiet * table_step;
        if (form.size) dop_prefetch(table, offset);
        if (!form.size) dop_prefetch_run(table, offset, access.run_bytes);
      }
      int64_t slot = dop_load_index(index, index_width);
      if (DOP_UNLIKELY((uint64_t)slot >= extent)) {
        slot = resolve_outlier(entries, slot, form.action == READ ? value : NULL);
        if (slot == DOP_SLOT_BAD) return false;
        if (slot == DOP_SLOT_SKIPPED) goto next;
      }
      access_entry(table + slot * slot_stride, value, &access, form);
    next:
      if (left == 0) break;
      table += table_step;
      index += index_step;
      value += values_step;
    }
  }
  if (form.action == READ && !form.size && access.stream) end_streaming();
  return true;
}

#endif
