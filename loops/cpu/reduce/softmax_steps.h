/* The steps of a softmax on a list of terms. They are copied into a tile, so that exp runs in whole
 * vectors, however few the columns. */
#ifndef DOP_LOOPS_CPU_REDUCE_SOFTMAX_STEPS_H
#define DOP_LOOPS_CPU_REDUCE_SOFTMAX_STEPS_H

#include "loops/cpu/reduce/strips.h"
#include "loops/softmax.h"

/* For each bag and column. `sum` ends as the scale of a softmax, or the shift of its log. */
typedef struct dop_softmax_totals {
  union {
    float single[DOP_CPU_BAG_CELLS];
    double wide[DOP_CPU_BAG_CELLS];
  } peak;
  double sum[DOP_CPU_BAG_CELLS];
} dop_softmax_totals;

/* Those that are named are taken in this order. */
typedef enum dop_softmax_step {
  DOP_OPEN_TOTALS = 1,
  DOP_RAISE_PEAKS = 2,
  DOP_WEIGH_TERMS = 4, /* leaves the weights in the tile */
  DOP_ADD_WEIGHTS = 8,
  DOP_CLOSE_TOTALS = 16, /* writes a logsumexp */
  DOP_WRITE_TERMS = 32
} dop_softmax_step;

/* A tile holds a number of this size for each term and column. */
static inline int32_t dop_weight_bytes(dop_dtype dtype) { return dtype == DOP_F64 ? 8 : 4; }

/* The strip's choice is a dop_softmax_kind. */
void dop_take_softmax_steps(const dop_strip *strip, const dop_term_list *list, int steps,
                            dop_softmax_totals *totals, void *tile);

/* As DOP_ADD_WEIGHTS, for any number of the terms of one bag. */
void dop_add_weights(const dop_strip *strip, const void *tile, int64_t terms, double *sum);

#endif
