#include "loops/cpu/indexed/elements.h"

#include "loops/cpu/reduce/fold.h"

/* Entries taken between two rounds of prefetches. */
#define STRETCH 8

typedef enum element_action { READ, WRITE, FOLD, TALLY, MEAN } element_action;

/* What a loop is compiled for. */
typedef struct element_form {
  element_action action;
  int32_t size;
  int32_t index_width;
  dop_dtype type;
  dop_fold fold;
} element_form;

/* One strip of a block. */
typedef struct strip_view {
  char *table;
  const char *index;
  char *values;
  int64_t table_step;
  int64_t index_step;
  int64_t values_step;
  int64_t slot_stride;
  uint64_t extent;
  int64_t count;
  uint64_t term_mask;
  uint64_t dest_mask;
  bool to_bool;
} strip_view;

/* How far ahead of each operand to prefetch, in bytes. */
typedef struct leads {
  int64_t index;
  int64_t values;
  int64_t next_lane;
  int64_t sweep; /* bytes of the next lane for each entry */
  int64_t entries;
} leads;

DOP_INLINE bool is_tally(element_form form) { return form.action == TALLY || form.action == MEAN; }

DOP_INLINE void tally_element(const strip_view *s, char *cell, const char *value,
                              element_form form) {
  const int32_t width = dop_cell_bytes(form.action == MEAN) / 2;
  const uint64_t bits = dop_load_bits(value, form.size);
  const bool mean = form.action == MEAN;
  const uint64_t term =
      mean ? dop_widen_to_f64(bits, form.type) : dop_widen(bits ^ s->term_mask, form.type);
  dop_store_bits(
      cell, dop_fold_total(dop_load_bits(cell, width), term, mean ? DOP_F64 : form.type, form.fold),
      width);
  dop_store_bits(cell + width, dop_load_bits(cell + width, width) + 1, width);
}

DOP_INLINE void fold_element(const strip_view *s, char *dest, const char *value,
                             element_form form) {
  const bool is_max = form.fold == DOP_FOLD_MAX;
  const uint64_t dest_mask = s->dest_mask;
  const uint64_t term = dop_widen(dop_load_bits(value, form.size) ^ s->term_mask, form.type);
  const uint64_t own = dop_load_bits(dest, form.size);
  if (dop_is_float(form.type) && is_max) {
    dop_store_bits(dest, dop_float_max(own, dop_load_bits(value, form.size), dest_mask, form.type),
                   form.size);
    return;
  }
  uint64_t total = dop_fold_total(own ^ dest_mask, term, form.type, form.fold) ^ dest_mask;
  if (form.type == DOP_U8 && is_max && s->to_bool) total = total != 0;
  dop_store_total(dest, total, form.type);
}

DOP_INLINE char *place_of(const strip_view *s, int64_t i, int64_t slot) {
  return s->table + i * s->table_step + slot * s->slot_stride;
}

/* A plain sum of floats, with one test for NaNs in all: the sum of the totals is one if any is. */
DOP_INLINE void add_stretch(const strip_view *s, int64_t i, const int64_t *slots,
                            element_form form) {
  uint64_t all = 0;
#pragma GCC unroll 8
  for (int k = 0; k < STRETCH; k++) {
    char *place = place_of(s, i + k, slots[k]);
    const uint64_t term = dop_load_bits(s->values + (i + k) * s->values_step, form.size);
    const uint64_t total =
        dop_fold_total(dop_load_bits(place, form.size), term, form.type, DOP_FOLD_ADD);
    dop_store_bits(place, total, form.size);
    all = k == 0 ? total : dop_fold_total(all, total, form.type, DOP_FOLD_ADD);
  }
  if (!DOP_UNLIKELY(dop_is_nan(all, form.type))) return;
#pragma GCC unroll 8
  for (int k = 0; k < STRETCH; k++) {
    char *place = place_of(s, i + k, slots[k]);
    dop_store_total(place, dop_load_bits(place, form.size), form.type);
  }
}

DOP_INLINE void take_entry(const strip_view *s, int64_t i, int64_t slot, element_form form) {
  char *place = place_of(s, i, slot);
  char *value = s->values + i * s->values_step;
  if (form.action == READ) {
    memcpy(value, place, form.size);
  } else if (form.action == WRITE) {
    memcpy(place, value, form.size);
  } else if (is_tally(form)) {
    tally_element(s, place, value, form);
  } else {
    fold_element(s, place, value, form);
  }
}

DOP_INLINE int64_t index_at(const strip_view *s, int64_t i, element_form form) {
  return dop_load_index(s->index + i * s->index_step, form.index_width);
}

/* False, with nothing done, unless all `count` indices are plain slots. They are loaded before any
 * store, as a CPU that does not guess at aliasing holds each load until earlier stores have their
 * addresses. */
DOP_INLINE bool take_together(const strip_view *s, int64_t i, int count, element_form form) {
  int64_t slots[STRETCH];
#pragma GCC unroll 8
  for (int k = 0; k < count; k++) {
    slots[k] = index_at(s, i + k, form);
    if (DOP_UNLIKELY((uint64_t)slots[k] >= s->extent)) return false;
  }
  if (count == STRETCH && form.action == FOLD && form.fold == DOP_FOLD_ADD &&
      dop_is_float(form.type) && s->term_mask == 0) {
    add_stretch(s, i, slots, form);
    return true;
  }
#pragma GCC unroll 8
  for (int k = 0; k < count; k++) take_entry(s, i + k, slots[k], form);
  return true;
}

DOP_INLINE void prefetch_stretch(const strip_view *s, const leads *lead, int64_t i, int count,
                                 element_form form) {
  dop_prefetch(s->index, i * s->index_step + lead->index);
  dop_prefetch(s->values, i * s->values_step + lead->values);
  if (lead->sweep) {
    for (int k = 0; k < count; k += DOP_CPU_LINE_BYTES / DOP_CPU_SWEEP_BYTES) {
      dop_prefetch(s->table, lead->next_lane + (i + k) * lead->sweep);
    }
  } else if (lead->entries && i + lead->entries + count <= s->count) {
#pragma GCC unroll 8
    for (int k = 0; k < count; k++) {
      const int64_t later = i + lead->entries + k;
      dop_prefetch(s->table,
                   later * s->table_step + (uint64_t)index_at(s, later, form) * s->slot_stride);
    }
  }
}

/* Takes entries one by one, whatever their indices. */
DOP_INLINE bool take_each(const strip_view *s, int64_t i, int64_t end, const dop_entries *entries,
                          element_form form) {
  for (; i < end; i++) {
    int64_t slot = index_at(s, i, form);
    if (DOP_UNLIKELY((uint64_t)slot >= s->extent)) {
      slot = dop_resolve_index(slot, (int64_t)s->extent, entries->lookup->mode);
      if (slot == DOP_SLOT_BAD) return false;
      if (slot == DOP_SLOT_SKIPPED) {
        if (form.action != READ) continue;
        memcpy(s->values + i * s->values_step, &entries->access->fill, form.size);
        continue;
      }
    }
    take_entry(s, i, slot, form);
  }
  return true;
}

DOP_INLINE strip_view first_strip(const dop_entries *entries, const dop_block *block,
                                  element_form form) {
  const dop_reduction *reduction = &entries->access->reduction;
  return (strip_view){entries->table + block->at[DOP_TABLE],
                      entries->index + block->at[DOP_INDEX],
                      entries->values + block->at[DOP_VALUES],
                      block->column_step[DOP_TABLE],
                      block->column_step[DOP_INDEX],
                      block->column_step[DOP_VALUES],
                      entries->lookup->slot_stride,
                      entries->lookup->extent,
                      block->columns,
                      dop_term_mask(reduction, form.type, form.fold),
                      dop_dest_mask(reduction, form.type, form.fold),
                      reduction->to_bool};
}

DOP_INLINE void next_strip(strip_view *s, const int64_t *strip_step) {
  s->table += strip_step[DOP_TABLE];
  s->index += strip_step[DOP_INDEX];
  s->values += strip_step[DOP_VALUES];
}

/* Along a long strip, and down some short ones. */
static int64_t stream_lead(const dop_block *block, int operand) {
  const int64_t ahead = DOP_CPU_AHEAD_ENTRIES;
  if (block->strips == 1 || block->columns >= 2 * ahead) return ahead * block->column_step[operand];
  return dop_ceil_div(ahead, block->columns) * block->strip_step[operand];
}

static leads leads_of(const dop_access *access, const dop_block *block) {
  return (leads){stream_lead(block, DOP_INDEX), stream_lead(block, DOP_VALUES), access->next_lane,
                 access->sweep, access->ahead};
}

static __attribute__((noinline)) bool take_part(dop_block_loop *loop, const dop_entries *entries,
                                                const dop_block *block, int64_t strip,
                                                int64_t column, int64_t count) {
  dop_block part = {{0}, 1, count, block->strip_step, block->column_step};
  dop_block_offsets(block, strip, column, part.at);
  return loop(entries, &part);
}

/* With a contiguous index and values, a strip runs ALONG a contiguous lane or ACROSS adjacent ones.
 * Their steps are then constants. A plain sum along a NEAR lane, which is not prefetched, has so
 * little else to do that all its indices stay in registers. */
typedef enum strip_layout { NEAR, ALONG, ACROSS, STRIDED } strip_layout;

DOP_INLINE int64_t place_bytes(element_form form) {
  return is_tally(form) ? dop_cell_bytes(form.action == MEAN) : form.size;
}

DOP_INLINE strip_layout layout_of(const dop_entries *entries, const dop_block *block,
                                  element_form form) {
  const int64_t *step = block->column_step;
  if (step[DOP_INDEX] != form.index_width || step[DOP_VALUES] != form.size) return STRIDED;
  if (step[DOP_TABLE] == place_bytes(form)) return ACROSS;
  return step[DOP_TABLE] == 0 && entries->lookup->slot_stride == place_bytes(form) ? ALONG
                                                                                   : STRIDED;
}

/* `plain_loop` takes the stretches that have an unusual index. */
DOP_INLINE bool take_stretches(const dop_entries *entries, const dop_block *block,
                               dop_block_loop *plain_loop, strip_layout layout, element_form form) {
  leads lead = leads_of(entries->access, block);
  const int stretch = layout == STRIDED ? 2 : STRETCH;
  strip_view s = first_strip(entries, block, form);
  if (layout == NEAR) {
    lead = (leads){DOP_CPU_AHEAD_ENTRIES * form.index_width, DOP_CPU_AHEAD_ENTRIES * form.size, 0,
                   0, 0};
    s.term_mask = 0;
  }
  if (layout != STRIDED) {
    s.table_step = layout == ACROSS ? place_bytes(form) : 0;
    s.index_step = form.index_width;
    s.values_step = form.size;
    if (layout != ACROSS) s.slot_stride = place_bytes(form);
  }
  for (int64_t left = block->strips;; next_strip(&s, block->strip_step)) {
    for (int64_t i = 0; i < s.count; i += stretch) {
      for (; i + stretch <= s.count; i += stretch) {
        prefetch_stretch(&s, &lead, i, stretch, form);
        if (DOP_UNLIKELY(!take_together(&s, i, stretch, form))) break;
      }
      while (i < s.count && i + stretch > s.count && take_together(&s, i, 1, form)) i++;
      if (DOP_UNLIKELY(i < s.count) && !take_part(plain_loop, entries, block, block->strips - left,
                                                  i, dop_min(stretch, s.count - i))) {
        return false;
      }
    }
    if (--left == 0) return true;
  }
}

DOP_INLINE bool take_plainly(const dop_entries *entries, const dop_block *block,
                             element_form form) {
  strip_view s = first_strip(entries, block, form);
  for (int64_t left = block->strips;; next_strip(&s, block->strip_step)) {
    if (!take_each(&s, 0, s.count, entries, form)) return false;
    if (--left == 0) return true;
  }
}

DOP_INLINE bool is_near_sum(const dop_access *access, const dop_block *block, element_form form) {
  return form.action == FOLD && form.fold == DOP_FOLD_ADD && dop_is_float(form.type) &&
         access->reduction.term_mask == 0 && access->sweep == 0 && access->ahead == 0 &&
         block->strips == 1;
}

DOP_INLINE bool take_long_strips(const dop_entries *entries, const dop_block *block,
                                 dop_block_loop *plain_loop, element_form form) {
  switch (layout_of(entries, block, form)) {
    case ALONG:
      if (is_near_sum(entries->access, block, form))
        return take_stretches(entries, block, plain_loop, NEAR, form);
      return take_stretches(entries, block, plain_loop, ALONG, form);
    case ACROSS: return take_stretches(entries, block, plain_loop, ACROSS, form);
    default: return take_stretches(entries, block, plain_loop, STRIDED, form);
  }
}

/* Products and quotients are too rare to be worth the code. */
DOP_INLINE bool has_long_strips(const dop_block *block, element_form form) {
  return (form.fold == DOP_FOLD_ADD || form.fold == DOP_FOLD_MAX) && block->columns >= STRETCH;
}

/* Apart, so that short strips do not pay for the long ones' registers. */
#define ELEMENT_LOOP(name, ...)                                                                  \
  static __attribute__((noinline)) bool name##_plain(const void *data, const dop_block *block) { \
    return take_plainly(data, block, (element_form){__VA_ARGS__});                               \
  }                                                                                              \
  static __attribute__((noinline)) bool name##_long(const void *data, const dop_block *block) {  \
    return take_long_strips(data, block, name##_plain, (element_form){__VA_ARGS__});             \
  }                                                                                              \
  static bool name(const void *data, const dop_block *block) {                                   \
    return has_long_strips(block, (element_form){__VA_ARGS__}) ? name##_long(data, block)        \
                                                               : name##_plain(data, block);      \
  }
#define ELEMENT_LOOPS(name, action, size, type, fold)   \
  ELEMENT_LOOP(name##_i32, action, size, 4, type, fold) \
  ELEMENT_LOOP(name##_i64, action, size, 8, type, fold)

#define DEFINE_MOVES(size, unused) \
  ELEMENT_LOOPS(read_##size, READ, size, 0, 0) ELEMENT_LOOPS(write_##size, WRITE, size, 0, 0)
#define DEFINE_FOLD(type, fold) \
  ELEMENT_LOOPS(fold_##type##_##fold, FOLD, dop_width(DOP_##type), DOP_##type, DOP_FOLD_##fold)
#define DEFINE_TALLY(type, fold) \
  ELEMENT_LOOPS(tally_##type##_##fold, TALLY, dop_width(DOP_##type), DOP_##type, DOP_FOLD_##fold)
#define DEFINE_MEAN(type, fold) \
  ELEMENT_LOOPS(mean_##type, MEAN, dop_width(DOP_##type), DOP_##type, DOP_FOLD_##fold)

DOP_ALL_WIDTHS(DEFINE_MOVES, ~)
DOP_DIRECT_FOLDS(DEFINE_FOLD)
DOP_TALLIED_FOLDS(DEFINE_TALLY)
DOP_FLOAT_SUMS(DEFINE_MEAN)

#define LIST_READ(size, unused) {read_##size##_i32, read_##size##_i64},
#define LIST_WRITE(size, unused) {write_##size##_i32, write_##size##_i64},
#define LIST_FOLD(type, fold) \
  [DOP_FOLD_##type##_##fold] = {fold_##type##_##fold##_i32, fold_##type##_##fold##_i64},
#define LIST_TALLY(type, fold) \
  [DOP_FOLD_##type##_##fold] = {tally_##type##_##fold##_i32, tally_##type##_##fold##_i64},
#define LIST_MEAN(type, fold) [DOP_FOLD_##type##_##fold] = {mean_##type##_i32, mean_##type##_i64},

const dop_element_loop_table dop_element_loops = {.read = {DOP_ALL_WIDTHS(LIST_READ, ~)},
                                                  .write = {DOP_ALL_WIDTHS(LIST_WRITE, ~)},
                                                  .fold = {DOP_DIRECT_FOLDS(LIST_FOLD)},
                                                  .tally = {DOP_TALLIED_FOLDS(LIST_TALLY)},
                                                  .mean = {DOP_FLOAT_SUMS(LIST_MEAN)}};
