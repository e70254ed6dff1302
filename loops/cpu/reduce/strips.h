/* Takes work that is more than a fold over every bag: a list of terms, and a strip of neighbouring
 * columns, at a time. A loop keeps a cell of totals for each bag of the list and each column. */
#ifndef DOP_LOOPS_CPU_REDUCE_STRIPS_H
#define DOP_LOOPS_CPU_REDUCE_STRIPS_H

#include "loops/cpu/common/caches.h"
#include "loops/cpu/common/targets.h"
#include "loops/cpu/index/terms.h"

/* A strip of the rows of an operand. Loops take copies, which no store to a result can change. */
typedef struct dop_strip_rows {
  char *first;
  int64_t at;
  int64_t stride;
} dop_strip_rows;

/* Its columns are contiguous in x and in output 0. There are 1, 4 or a multiple of 8. */
typedef struct dop_strip {
  const dop_queue *queue;
  dop_bags bags;
  int choice; /* the loops' own */
  int64_t columns;
  dop_strip_rows rows[DOP_DIM_STRIDES];
  int64_t extra_step;
  int64_t values_step;
  char *scratch; /* for a bag that threads share */
} dop_strip;

typedef struct dop_strip_loops {
  void (*take_list)(const dop_strip *strip, const dop_term_list *list);
  /* A bag that is too long for a list, in so many tasks at a time. False on a bad index. */
  bool (*take_long_bag)(const dop_strip *strip, dop_stretch bag, int64_t parts);
  int64_t term_cells; /* the most terms times columns that take_list can hold */
  bool writes_bags;   /* and so must see the empty ones */
} dop_strip_loops;

/* Threads can share a bag if they have scratch, and these are the node's bytes of it. */
typedef struct dop_strip_scratch {
  size_t at;
  size_t bytes;
} dop_strip_scratch;

/* Asks for none if no bag can be worth sharing, or if it would pass the node's limit. */
dop_strip_scratch dop_reserve_strip_scratch(dop_node *node, const dop_bagging *form, size_t bytes);

typedef struct dop_strip_job {
  const dop_strip_loops *loops;
  int choice;
  dop_strip_scratch scratch;
  const void *extra; /* the operands that have those strides, if any do */
  const void *values;
} dop_strip_job;

/* For offsets that were checked. False on a bad index. */
bool dop_visit_strips(const dop_bags *bags, const dop_launch *launch, const dop_strip_job *job);
/* A whole call, for bags that are inputs. */
dop_status dop_run_strips(const dop_bagging *form, const dop_launch *launch,
                          const dop_strip_job *job, dop_error *error);

/* What a loop is compiled for: its columns go `lanes` at a time. */
typedef struct dop_strip_form {
  dop_dtype dtype;
  int64_t lanes;
  int64_t columns;
} dop_strip_form;

/* With a constant number of columns, the totals of the bag in hand stay in registers. */
#define DOP_BY_COLUMNS(loop, columns, dtype, ...)                        \
  ((columns) == 1    ? loop(__VA_ARGS__, (dop_strip_form){dtype, 1, 1})  \
   : (columns) == 4  ? loop(__VA_ARGS__, (dop_strip_form){dtype, 4, 4})  \
   : (columns) == 8  ? loop(__VA_ARGS__, (dop_strip_form){dtype, 8, 8})  \
   : (columns) == 16 ? loop(__VA_ARGS__, (dop_strip_form){dtype, 8, 16}) \
                     : loop(__VA_ARGS__, (dop_strip_form){dtype, 8, columns}))

/* NOLINTBEGIN(bugprone-macro-parentheses): `c` is declared */
#define DOP_FOR_EACH_COLUMN(c, form)                                                             \
  _Pragma("GCC unroll 2") for (int64_t block = 0; block < (form).columns; block += (form).lanes) \
      DOP_IN_LANES for (int64_t lane = 0, c = block; lane < (form).lanes; lane++, c++)
/* NOLINTEND(bugprone-macro-parentheses) */

DOP_INLINE char *dop_strip_row(dop_strip_rows rows, int64_t row) {
  return rows.first + rows.at + row * rows.stride;
}

DOP_INLINE int64_t dop_terms_ahead(int64_t strip_bytes) {
  return dop_min(dop_rows_ahead(strip_bytes), DOP_CPU_AHEAD_SHORT_ROWS);
}

/* Of a row that need not exist, to prefetch it. */
DOP_INLINE uint64_t dop_strip_offset(dop_strip_rows rows, int64_t row) {
  return (uint64_t)rows.at + (uint64_t)row * (uint64_t)rows.stride;
}

DOP_INLINE void dop_prefetch_strip_row(dop_strip_rows rows, int64_t row, dop_strip_form form) {
  if (form.lanes < 8) {
    dop_prefetch(rows.first, dop_strip_offset(rows, row));
  } else {
    dop_prefetch_run(rows.first, dop_strip_offset(rows, row), form.columns * dop_width(form.dtype));
  }
}

/* A loop over long rows has the CPU look up one page at a time. This has it look up many at once.
 */
void dop_find_later_pages(const dop_strip *strip, const dop_term_list *list, int operand);

#endif
