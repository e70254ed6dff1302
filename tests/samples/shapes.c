/* Random extents, axes and layouts. */
#include <math.h>
#include <stdlib.h>

#include "samples/draw.h"
#include "support/internals.h"

int64_t draw_extent(draw *d, int64_t low, int64_t high) {
  if (high <= low) return low;
  const double ratio = (double)(high + 1) / (double)larger(low, 1);
  const int64_t plain = (int64_t)((double)larger(low, 1) * pow(ratio, draw_fraction(d)));
  int64_t edge = plain;
  if (one_in(d, 3)) {
    edge = INT64_C(1) << ilogb((double)plain);
  } else if (one_in(d, 2)) {
    /* A threshold may count bytes, of any width. */
    const int64_t width = one_in(d, 2) ? 1 : INT64_C(1) << draw_below(d, 5);
    edge = threshold_near(plain * width) / width;
  }
  if (edge != plain && one_in(d, 2)) edge += one_in(d, 2) ? 1 : -1;
  return larger(low, smaller(edge, high));
}

int64_t remaining_extent(const draw *d, int64_t rest) {
  return larger(d->budget / larger(rest, 1), 1);
}

int draw_rank(draw *d, int lowest, int highest) {
  if (one_in(d, 16)) return highest;
  return (int)draw_between(d, lowest, one_in(d, 8) ? highest : smaller(lowest + 4, highest));
}

void shuffle(draw *d, int64_t *items, int64_t count) {
  for (int64_t i = count - 1; i > 0; i--) {
    const int64_t other = draw_below(d, i + 1);
    const int64_t item = items[i];
    items[i] = items[other];
    items[other] = item;
  }
}

extents draw_shape(draw *d, int rank, int64_t elements) {
  extents shape = {.rank = rank};
  for (int axis = 0; axis < rank; axis++) {
    const int64_t share = (int64_t)pow((double)elements, 2.0 / (rank - axis));
    shape.at[axis] = axis == rank - 1 ? larger(elements, 1)
                                      : draw_extent(d, 1, smaller(larger(share, 3), elements));
    elements /= shape.at[axis];
  }
  shuffle(d, shape.at, rank);
  return shape;
}

extents draw_hollow_shape(draw *d, int rank) {
  extents shape = {.rank = rank};
  for (int axis = 0; axis < rank; axis++) shape.at[axis] = one_in(d, 3) ? 0 : draw_between(d, 1, 5);
  return shape;
}

dop_dtype draw_dtype(draw *d, int choices) {
  return every_dtype[draw_below(d, one_in(d, 3) ? FLOAT_DTYPES : choices)];
}

void draw_axis_spelling(draw *d, call *c, int axis, int rank) {
  if (axis == 0 && one_in(d, 2)) return;
  set_value(c, "axis", int_value(one_in(d, 3) ? axis - rank : axis));
}

void draw_along_spelling(draw *d, call *c, const bool *spanned, int rank) {
  extents axes = {0};
  for (int axis = 0; axis < rank; axis++) {
    if (spanned[axis]) axes.at[axes.rank++] = one_in(d, 3) ? axis - rank : axis;
  }
  shuffle(d, axes.at, axes.rank);
  set_list(c, "along", axes.at, axes.rank);
}

/* Nests the axes in `order`, outermost first. A few gaps keep the span within reason. */
static void nest(draw *d, array *a, const int64_t *order, int gaps) {
  int64_t stride = 1;
  for (int i = a->shape.rank - 1; i >= 0; i--) {
    const bool innermost = i == a->shape.rank - 1;
    if (gaps > 0 && (innermost ? d->disorder == ANY_STRIDES && one_in(d, 4) : !one_in(d, 3))) {
      const int64_t vector = larger(16 / (int64_t)width_of(a->dtype), 1);
      const bool keeps_alignment = stride >= vector && one_in(d, 2);
      stride = keeps_alignment ? (stride / vector + 1) * vector : stride + draw_between(d, 1, 2);
      gaps--;
    }
    a->strides[order[i]] = stride;
    stride *= larger(a->shape.at[order[i]], 1);
  }
}

static void draw_shift(draw *d, array *a) {
  const int64_t step = one_in(d, 3) ? 16 : (int64_t)alignment_of(a->dtype);
  if (d->disorder != TIDY && one_in(d, 2)) a->shift = (size_t)(step * draw_below(d, 256 / step));
}

static extents axes_in_order(int rank) {
  extents order = {.rank = rank};
  for (int axis = 0; axis < rank; axis++) order.at[axis] = axis;
  return order;
}

array draw_layout(draw *d, dop_dtype dtype, extents shape, access_kind access) {
  array a = dense_array(dtype, shape);
  draw_shift(d, &a);
  if (d->disorder == TIDY || one_in(d, d->disorder == ANY_STRIDES ? 4 : 2)) return a;
  extents order = axes_in_order(shape.rank);
  if (d->disorder == ANY_STRIDES && one_in(d, 2)) shuffle(d, order.at, order.rank);
  nest(d, &a, order.at, (int)draw_between(d, d->disorder != ANY_STRIDES, 2));
  for (int axis = 0; axis < shape.rank && d->disorder == ANY_STRIDES; axis++) {
    if (one_in(d, 4)) a.strides[axis] = -a.strides[axis];
    if (access == READ_ONLY && one_in(d, 10)) a.strides[axis] = 0;
    if (shape.at[axis] == 1 && one_in(d, 2)) a.strides[axis] = draw_between(d, -2, 2) * 999983;
  }
  return a;
}

array draw_expanded_layout(draw *d, dop_dtype dtype, extents shape, uint32_t axes) {
  extents stored = shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (axes >> axis & 1) stored.at[axis] = 1;
  }
  array a = draw_layout(d, dtype, stored, READ_ONLY);
  a.shape = shape;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (axes >> axis & 1) a.strides[axis] = 0;
  }
  return a;
}

array draw_transposed_layout(draw *d, dop_dtype dtype, extents shape, int first, int second) {
  array a = dense_array(dtype, shape);
  extents order = axes_in_order(shape.rank);
  order.at[first] = second;
  order.at[second] = first;
  draw_shift(d, &a);
  nest(d, &a, order.at, d->disorder != TIDY);
  return a;
}
