/* segment_softmax. Inputs: x, the ids and, optionally, their offsets and order. */
#ifndef DOP_HELPERS_SEGMENT_SOFTMAX_H
#define DOP_HELPERS_SEGMENT_SOFTMAX_H

#include "helpers/helper.h"
#include "loops/softmax.h"

#define DOP_GROUP_OFFSETS_INPUT 2
#define DOP_GROUP_ORDER_INPUT 3

/* The `limit` of the error for an order that does not match the ids. */
#define DOP_MISMATCH (-1)

/* What the check of a grouping needs. Strides are in bytes. */
typedef struct dop_grouping_shape {
  int64_t rows;
  int64_t size;
  dop_index_mode mode;
  int32_t width;
  int64_t id_stride;
  int64_t offsets_stride;
  int64_t order_stride;
} dop_grouping_shape;

typedef struct dop_segment_softmax_args {
  dop_bagging bagging; /* its index is the order; with no grouping, it names no input */
  dop_indexing ids;    /* a walk over them, into `size` slots; no lanes and no row */
  dop_grouping_shape shape;
  dop_softmax_kind kind;
} dop_segment_softmax_args;

/* Checks one position of the ids, and that position of an order whose offsets are good. Returns the
 * input that is at fault there, or 0. If none is anywhere, the order is the one of group_index: a
 * row is only in its own group, and there only once. */
DOP_INLINE int32_t dop_grouping_fault(const dop_grouping_shape *shape, const char *ids,
                                      const char *offsets, const char *order, int64_t position,
                                      int64_t *value) {
  const int32_t width = shape->width;
  *value = dop_load_index(ids + position * shape->id_stride, width);
  if (dop_resolve_index(*value, shape->size, shape->mode) == DOP_SLOT_BAD) return DOP_INDEX_INPUT;
  const int64_t row = *value = dop_load_index(order + position * shape->order_stride, width);
  if ((uint64_t)row >= (uint64_t)shape->rows) return DOP_GROUP_ORDER_INPUT;
  const int64_t id = dop_load_index(ids + row * shape->id_stride, width);
  const int64_t slot = dop_resolve_index(id, shape->size, shape->mode);
  if (slot == DOP_SLOT_BAD) return 0; /* that is the fault of its own position */
  const char *bounds = offsets + (slot < 0 ? shape->size : slot) * shape->offsets_stride;
  const int64_t begin = dop_load_index(bounds, width);
  const int64_t end =
      slot < 0 ? shape->rows : dop_load_index(bounds + shape->offsets_stride, width);
  const int64_t before =
      dop_load_index(order + dop_max(position - 1, 0) * shape->order_stride, width);
  const bool fits = (position == begin) | ((position > begin) & (before < row));
  return (fits & (position < end)) ? 0 : DOP_GROUP_ORDER_INPUT;
}

DOP_DECLARE_HELPER(segment_softmax)

#endif
