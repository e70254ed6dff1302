/* The operands of the ops on bags, or segments, of rows. */
#ifndef TESTS_RECORDS_SEGMENTS_H
#define TESTS_RECORDS_SEGMENTS_H

#include "samples/draw.h"

typedef struct segmenting {
  extents row;
  int64_t length; /* of a row */
  int64_t terms;
  int64_t segments;
  int64_t table_rows; /* for an index of that many terms to pick from */
} segmenting;

extern const char *const segment_kinds[];
segmenting draw_segmenting(draw *d, int kind);
extents rows_of(int64_t count, const extents *row);

/* Offsets into `count` terms, which may be bad if the draw allows it. */
void add_drawn_offsets(draw *d, call *c, dop_dtype dtype, int64_t bags, int64_t count);
/* An input for a softmax: some weights are too small to hold, and some terms are -inf. */
void add_scores(draw *d, call *c, array layout);
/* x, offsets and perhaps an order. x holds scores if `reduce` is ASSIGN. Returns the result's
 * shape. */
extents add_segment_inputs(draw *d, int kind, call *c, dop_dtype dtype, reduction reduce);

#endif
