#include "support/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocate_zeroed(int64_t count, size_t size) {
  void *memory = calloc((size_t)larger(count, 1), size ? size : 1);
  if (!memory) {
    fputs("the tests ran out of memory\n", stderr);
    abort();
  }
  return memory;
}

int64_t product(const extents *shape, int begin, int end) {
  int64_t result = 1;
  for (int axis = begin; axis < end; axis++) result *= shape->at[axis];
  return result;
}

void append_extents(extents *to, const extents *from, int begin, int end) {
  for (int axis = begin; axis < end; axis++) to->at[to->rank++] = from->at[axis];
}

void advance(int64_t *coordinates, const extents *shape) {
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    if (++coordinates[axis] < shape->at[axis]) return;
    coordinates[axis] = 0;
  }
}

array dense_array(dop_dtype dtype, extents shape) {
  array a = {.dtype = dtype, .shape = shape};
  for (int axis = 0; axis < shape.rank; axis++) {
    a.strides[axis] = product(&shape, axis + 1, shape.rank);
  }
  return a;
}

int64_t element_count(const array *a) { return product(&a->shape, 0, a->shape.rank); }

size_t span_bytes(const array *a) {
  if (element_count(a) == 0) return 0;
  int64_t last = 0;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    last += (a->shape.at[axis] - 1) * llabs(a->strides[axis]);
  }
  return (size_t)(last + 1) * width_of(a->dtype);
}

size_t byte_of(const array *a, int64_t position) {
  if (element_count(a) == 0) return 0;
  int64_t offset = 0;
  for (int axis = a->shape.rank - 1; axis >= 0; axis--) {
    const int64_t extent = a->shape.at[axis];
    const int64_t coordinate = position % extent;
    offset += (a->strides[axis] < 0 ? coordinate - (extent - 1) : coordinate) * a->strides[axis];
    position /= extent;
  }
  return (size_t)offset * width_of(a->dtype);
}

/* Copies from `axis` on, between two layouts of one shape. */
static void copy_strided(const array *to_layout, unsigned char *to, const array *from_layout,
                         const unsigned char *from, int axis) {
  const int64_t width = (int64_t)width_of(to_layout->dtype);
  const int axes_left = to_layout->shape.rank - axis;
  if (axes_left == 0) {
    memcpy(to, from, (size_t)width);
    return;
  }
  const int64_t extent = to_layout->shape.at[axis];
  const int64_t to_step = to_layout->strides[axis];
  const int64_t from_step = from_layout->strides[axis];
  if (axes_left == 1 && to_step == 1 && from_step == 1) {
    memcpy(to, from, (size_t)(extent * width));
    return;
  }
  for (int64_t i = 0; i < extent; i++) {
    copy_strided(to_layout, to + i * to_step * width, from_layout, from + i * from_step * width,
                 axis + 1);
  }
}

unsigned char *pack_elements(const array *a, const unsigned char *span) {
  const array dense = dense_array(a->dtype, a->shape);
  unsigned char *packed = allocate_zeroed(element_count(a), width_of(a->dtype));
  if (element_count(a) > 0) copy_strided(&dense, packed, a, span + byte_of(a, 0), 0);
  return packed;
}

void unpack_elements(const array *a, unsigned char *span, const unsigned char *packed) {
  const array dense = dense_array(a->dtype, a->shape);
  if (element_count(a) > 0) copy_strided(a, span + byte_of(a, 0), &dense, packed, 0);
}

int64_t *pack_integers(const array *a) {
  unsigned char *packed = pack_elements(a, a->span);
  if (a->dtype == DOP_I64) return (int64_t *)packed;
  const int64_t count = element_count(a);
  int64_t *values = allocate_zeroed(count, sizeof *values);
  for (int64_t i = 0; i < count; i++) {
    const uint64_t value = load_integer(a->dtype, packed + i * width_of(a->dtype));
    values[i] = a->dtype == DOP_U64 && value > INT64_MAX ? INT64_MAX : (int64_t)value;
  }
  free(packed);
  return values;
}
