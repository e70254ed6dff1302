/* Seeded random choices from which the records build their samples. */
#ifndef TESTS_SAMPLES_DRAW_H
#define TESTS_SAMPLES_DRAW_H

#include "reference/reference.h"

/* How far a sample's layouts stray. A fast path needs every operand to suit it, so it is chosen
 * once for the sample. */
typedef enum disorder { TIDY, PADDED_OR_SHIFTED, ANY_STRIDES } disorder;

typedef struct draw {
  uint64_t state;
  int64_t budget; /* about how many elements the op should move */
  disorder disorder;
  bool allows_bad_indices;
  uint64_t variant; /* changes the data, and nothing else */
} draw;

/* ---- Numbers and shapes ---- */

/* SplitMix64. */
static inline uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}
static inline uint64_t draw_bits(draw *d) {
  return scramble(d->state += UINT64_C(0x9e3779b97f4a7c15));
}
/* In [0, limit), or 0 if that is empty. */
static inline int64_t draw_below(draw *d, int64_t limit) {
  return limit > 0 ? (int64_t)(draw_bits(d) % (uint64_t)limit) : 0;
}
static inline int64_t draw_between(draw *d, int64_t low, int64_t high) {
  return low + draw_below(d, high - low + 1);
}
static inline bool one_in(draw *d, int64_t odds) { return draw_below(d, odds) == 0; }
static inline double draw_fraction(draw *d) { return (double)(draw_bits(d) >> 11) * 0x1p-53; }
/* Data comes from a stream of its own, so that layouts do not depend on the variant. */
static inline draw data_stream(draw *d) {
  draw data = *d;
  data.state = scramble(draw_bits(d) + d->variant);
  return data;
}
#define DRAW_FROM(d, items) ((items)[draw_below((d), LENGTH(items))])
void shuffle(draw *d, int64_t *items, int64_t count);

/* In [low, high], each scale as likely as another, and often beside a power of two or one of the
 * library's thresholds. */
int64_t draw_extent(draw *d, int64_t low, int64_t high);
/* The extent that brings `rest` elements up to the budget. */
int64_t remaining_extent(const draw *d, int64_t rest);
/* Mostly small, sometimes up to `highest`. */
int draw_rank(draw *d, int lowest, int highest);
/* With at most `elements` elements and no empty axis. */
extents draw_shape(draw *d, int rank, int64_t elements);
/* A small shape in which each axis may be empty. */
extents draw_hollow_shape(draw *d, int rank);
/* One of the first `choices` of every_dtype. */
dop_dtype draw_dtype(draw *d, int choices);
/* Sets "axis" in one of its spellings, the default among them. */
void draw_axis_spelling(draw *d, call *c, int axis, int rank);
/* Sets "along" to the flagged axes, in any order and spelling. */
void draw_along_spelling(draw *d, call *c, const bool *spanned, int rank);

/* ---- Layouts ---- */

/* An array that may be written has no stride of 0. */
typedef enum access { READ_ONLY, WRITABLE } access_kind;
array draw_layout(draw *d, dop_dtype dtype, extents shape, access_kind access);
/* The same, but with stride 0 on the axes whose bit is set. */
array draw_expanded_layout(draw *d, dop_dtype dtype, extents shape, uint32_t axes);
/* Dense but for two axes that have traded places. */
array draw_transposed_layout(draw *d, dop_dtype dtype, extents shape, int first, int second);

/* ---- Values ---- */

/* Adds an input whose values make that reduction's order, rounding and special cases show. */
void add_drawn_input(draw *d, call *c, array layout, reduction reduce);
/* Adds an input whose values are rich in ties, limits and special cases. */
void add_comparable_input(draw *d, call *c, array layout);
/* A scalar that the dtype can store. */
dop_value draw_storable_scalar(draw *d, dop_dtype dtype);
/* Any real scalar, often at or beside an element of x. */
dop_value draw_comparable_scalar(draw *d, const array *x);
/* How many terms an input of offsets cuts up; -1 for any other input. */
int64_t terms_under_offsets(const call *c, int input);
/* Gives a parsed call ordinary data. A signed input is offsets, or else an index, which ends on the
 * last row. */
void fill_plainly(draw *d, const call *c, int64_t index_limit);
/* Rewrites a matrix of f32 or f64, so that the sum down each column lingers at powers of two. */
void steer_sums_to_grid_edges(draw *d, const array *x);
/* Or so that it leaps now and then to a power of two, to zero or some exponents up, and back. */
void swing_sums(draw *d, const array *x);
/* Or so that it begins infinite, and meets a NaN halfway. Each column has one sign throughout. */
void put_nan_after_infinity(const array *x);
/* Rewrites dest and src, inputs 0 and 2, so that no order or rounding changes the result. */
void make_order_free(draw *d, call *c, target_finder *find_targets);

/* ---- Indices ---- */

/* Mostly i32 or i64, and otherwise any integer dtype that holds `highest`. */
dop_dtype draw_index_dtype(draw *d, int64_t highest);
/* For another index of the same call, which mostly has the first one's dtype. */
dop_dtype draw_second_index_dtype(draw *d, dop_dtype first, int64_t highest);
void draw_index_mode(draw *d, call *c);
/* Adds an index input in the call's mode. Its last axis runs over `limits`, if they are several.
 * A permutation runs along `lane_axis`, or over the whole index if that is WHOLE_INDEX. */
enum { WHOLE_INDEX = -1 };
void add_drawn_index(draw *d, call *c, array layout, extents limits, int lane_axis);

#endif
