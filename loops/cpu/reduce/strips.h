/* Takes work that is more than a fold over every bag, a strip of neighbouring columns at a time. */
#ifndef DOP_LOOPS_CPU_REDUCE_STRIPS_H
#define DOP_LOOPS_CPU_REDUCE_STRIPS_H

#include "loops/cpu/common/caches.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/index/bags.h"

#define DOP_STRIP_COLUMNS 128

/* Its columns are contiguous in x and in output 0. */
typedef struct dop_strip {
  const dop_launch *launch;
  dop_bags bags;
  int choice; /* the loop's own */
  int64_t bag;
  int64_t first; /* of the bag's terms */
  int64_t last;
  int64_t at[DOP_DIM_STRIDES];
  int64_t extra_step;
  int64_t values_step;
  int64_t columns;
} dop_strip;

/* False on a bad index. */
typedef bool dop_column_loop(const dop_strip *strip);

/* For offsets that were checked. False if any loop was. */
bool dop_visit_strips(const dop_bags *bags, const dop_launch *launch, dop_column_loop *loop,
                      int choice);
/* A whole call, for bags that are inputs. */
dop_status dop_run_strips(const dop_bagging *form, const dop_launch *launch, dop_column_loop *loop,
                          int choice, dop_error *error);

/* A strip has 1, 4 or 8 columns, which `loop` gets as a constant, or else more. */
#define DOP_BY_COLUMNS(loop, strip, dtype)         \
  ((strip)->columns == 1   ? loop(strip, 1, dtype) \
   : (strip)->columns == 4 ? loop(strip, 4, dtype) \
   : (strip)->columns == 8 ? loop(strip, 8, dtype) \
                           : loop(strip, (strip)->columns, dtype))

/* A strip of the rows of an operand. These are copies, which no store to a result can change. */
typedef struct dop_strip_rows {
  const char *first;
  int64_t at;
  int64_t stride;
  int64_t bytes;
} dop_strip_rows;

typedef struct dop_strip_index {
  const char *first;
  int64_t stride;
  int64_t count;
  int64_t extent;
  dop_index_mode mode;
  int32_t width;
} dop_strip_index;

DOP_INLINE dop_strip_index dop_index_of(const dop_strip *strip) {
  const dop_bagging *form = strip->bags.form;
  return (dop_strip_index){strip->bags.index,    form->index_stride, form->index_count,
                           form->rule.extent[0], form->rule.mode,    form->rule.width};
}

DOP_INLINE dop_strip_rows dop_x_of(const dop_strip *strip, int64_t bytes) {
  return (dop_strip_rows){strip->launch->inputs[0], strip->at[DOP_BAG_X],
                          strip->bags.form->x_stride, bytes};
}

DOP_INLINE dop_strip_rows dop_out_of(const dop_strip *strip, int64_t bytes) {
  return (dop_strip_rows){strip->launch->outputs[0], strip->at[DOP_BAG_OUT],
                          strip->bags.form->out_stride, bytes};
}

DOP_INLINE char *dop_strip_row(const dop_strip_rows *rows, int64_t row) {
  return (char *)rows->first + rows->at + row * rows->stride;
}

/* The row of term i, DOP_SLOT_SKIPPED or DOP_SLOT_BAD. */
DOP_INLINE int64_t dop_term_row(const dop_strip_index *index, int64_t i) {
  if (!index->first) return i;
  const int64_t value = dop_load_index(index->first + i * index->stride, index->width);
  return dop_resolve_index(value, index->extent, index->mode);
}

/* Asks for the row of a later term, which may be in a later bag. */
DOP_INLINE void dop_prefetch_term(const dop_strip_index *index, const dop_strip_rows *rows,
                                  int64_t i) {
  if (!index->first) return;
  const int64_t later = dop_min(i + (rows->bytes > DOP_CPU_LINE_BYTES ? 8 : 24), index->count - 1);
  const uint64_t row = (uint64_t)dop_load_index(index->first + later * index->stride, index->width);
  const uint64_t at = (uint64_t)rows->at + row * (uint64_t)rows->stride;
  dop_prefetch_run(rows->first, at, rows->bytes);
}

#endif
