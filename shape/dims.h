/* The dimensions that several operands are walked over together. */
#ifndef DOP_SHAPE_DIMS_H
#define DOP_SHAPE_DIMS_H

#include "runtime/base.h"

DOP_BEGIN_C

#define DOP_DIM_STRIDES 4

/* One stride for each operand, in bytes. Each user names the places. */
typedef struct dop_dim {
  int64_t extent;
  int64_t stride[DOP_DIM_STRIDES];
} dop_dim;

/* Outermost first, with no extent of 1: a single element has rank 0. */
typedef struct dop_dims {
  int32_t rank;
  int64_t count;                 /* the product of the extents */
  dop_dim dim[DOP_MAX_RANK + 2]; /* with room for a loop to cut dimensions into tiles */
} dop_dims;

void dop_dims_init(dop_dims *dims);
/* Adds an innermost dimension, unless its extent is 1. */
void dop_dims_add(dop_dims *dims, dop_dim dim);
void dop_dims_add_all(dop_dims *dims, const dop_dims *more);
dop_dim dop_dims_remove(dop_dims *dims, int32_t position);
/* Orders them by one operand's absolute stride, largest first. Ties keep their order. */
void dop_dims_sort(dop_dims *dims, int operand);
/* Joins neighbours that every operand walks as one. The order of the walk stays the same.
 * With no elements, one dimension of extent 0 is left. */
void dop_dims_merge(dop_dims *dims);
/* Removes the dimensions that continue a `width`-byte element contiguously in both operands, and
 * returns the bytes of the run that they make. */
int64_t dop_dims_take_run(dop_dims *dims, int operand, int other, int64_t width);

/* Gives one more operand its strides from `other`, which is merged and has as many elements, in the
 * same order but perhaps another shape. That cuts dimensions up. False if no cuts suit both. */
bool dop_dims_zip(dop_dims *dims, const dop_dims *other, int operand);

/* One operand's offset at the flat row-major position `flat`. */
DOP_INLINE int64_t dop_dims_offset(const dop_dims *dims, int operand, int64_t flat) {
  int64_t offset = 0;
  for (int32_t d = dims->rank - 1; d > 0; d--) {
    offset += flat % dims->dim[d].extent * dims->dim[d].stride[operand];
    flat /= dims->dim[d].extent;
  }
  return dims->rank > 0 ? offset + flat * dims->dim[0].stride[operand] : 0;
}

DOP_END_C

#endif
