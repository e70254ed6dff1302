#include "shape/dims.h"

void dop_dims_init(dop_dims *dims) {
  dims->rank = 0;
  dims->count = 1;
}

void dop_dims_add(dop_dims *dims, dop_dim dim) {
  if (dim.extent == 1) return;
  dims->dim[dims->rank++] = dim;
  dims->count *= dim.extent;
}

void dop_dims_add_all(dop_dims *dims, const dop_dims *more) {
  for (int32_t d = 0; d < more->rank; d++) dop_dims_add(dims, more->dim[d]);
}

dop_dim dop_dims_remove(dop_dims *dims, int32_t position) {
  const dop_dim removed = dims->dim[position];
  dims->rank--;
  dims->count = 1;
  for (int32_t d = 0; d < dims->rank; d++) {
    if (d >= position) dims->dim[d] = dims->dim[d + 1];
    dims->count *= dims->dim[d].extent;
  }
  return removed;
}

void dop_dims_sort(dop_dims *dims, int operand) {
  for (int32_t next = 1; next < dims->rank; next++) {
    const dop_dim moved = dims->dim[next];
    int32_t d = next;
    for (; d > 0 && dop_abs(dims->dim[d - 1].stride[operand]) < dop_abs(moved.stride[operand]);
         d--) {
      dims->dim[d] = dims->dim[d - 1];
    }
    dims->dim[d] = moved;
  }
}

static bool continues(const dop_dim *outer, const dop_dim *inner) {
  for (int s = 0; s < DOP_DIM_STRIDES; s++) {
    if (outer->stride[s] != inner->stride[s] * inner->extent) return false;
  }
  return true;
}

void dop_dims_merge(dop_dims *dims) {
  if (dims->count == 0) {
    dims->rank = 1;
    dims->dim[0] = (dop_dim){0};
    return;
  }
  int32_t kept = 0;
  for (int32_t d = 0; d < dims->rank; d++) {
    dop_dim dim = dims->dim[d];
    if (kept > 0 && continues(&dims->dim[kept - 1], &dim)) dim.extent *= dims->dim[--kept].extent;
    dims->dim[kept++] = dim;
  }
  dims->rank = kept;
}

int64_t dop_dims_take_run(dop_dims *dims, int operand, int other, int64_t width) {
  int64_t run = width;
  for (int32_t d = dims->rank - 1; d >= 0 && dims->count > 0; d--) {
    if (dims->dim[d].stride[operand] == run && dims->dim[d].stride[other] == run) {
      run *= dop_dims_remove(dims, d).extent;
    }
  }
  return run;
}

static void pass_over(dop_dim *dim, int64_t steps) {
  dim->extent /= steps;
  for (int s = 0; s < DOP_DIM_STRIDES && dim->extent > 1; s++) dim->stride[s] *= steps;
}

bool dop_dims_zip(dop_dims *dims, const dop_dims *other, int operand) {
  if (dims->count == 0) return true;
  dop_dim cut[DOP_MAX_RANK];
  int32_t count = 0;
  dop_dim ours = {.extent = 1};
  dop_dim theirs = {.extent = 1};
  for (int32_t d = dims->rank, o = other->rank; d > 0 || ours.extent > 1; count++) {
    if (ours.extent == 1) ours = dims->dim[--d];
    if (theirs.extent == 1) theirs = other->dim[--o];
    const int64_t steps = dop_gcd(ours.extent, theirs.extent);
    if (steps == 1 || count == DOP_MAX_RANK) return false;
    cut[count] = ours;
    cut[count].extent = steps;
    cut[count].stride[operand] = theirs.stride[operand];
    pass_over(&ours, steps);
    pass_over(&theirs, steps);
  }
  dop_dims_init(dims);
  while (count > 0) dop_dims_add(dims, cut[--count]);
  return true;
}
