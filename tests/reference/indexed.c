/* The ops that read or write by index. */
#include <stdlib.h>
#include <string.h>

#include "reference/reference.h"

void read_targets(call *c, int64_t *targets) {
  const array *out = output_of(c, 0);
  const size_t width = width_of(out->dtype);
  const int64_t count = element_count(out);
  unsigned char fill[MAX_WIDTH] = {0};
  if (get_value(c, "fill")) store_scalar(out->dtype, fill, get_value(c, "fill"));
  unsigned char *x = pack_elements(&c->operands[0], c->operands[0].span);
  for (int64_t i = 0; i < count; i++) {
    memcpy(out->result + i * width, targets[i] == SKIPPED ? fill : x + targets[i] * width, width);
  }
  free(x);
  free(targets);
}

static void reduce_into(const call *c, const int64_t *targets, int64_t count,
                        const unsigned char *src) {
  const array *out = output_of(c, 0);
  const size_t width = width_of(out->dtype);
  const int64_t size = element_count(out);
  const dop_dtype src_dtype = c->operands[2].dtype;
  const reduction reduce = reduction_of(c);
  const bool include_self = get_int(c, "include_self", true);
  total *totals = allocate_zeroed(size, sizeof *totals);
  for (int64_t i = 0; i < count; i++) {
    if (targets[i] == SKIPPED) continue;
    total *t = &totals[targets[i]];
    if (t->terms == 0 && include_self)
      combine(t, out->dtype, reduce, out->result + targets[i] * width);
    if (src_dtype == out->dtype) {
      combine(t, out->dtype, reduce, src + i * width);
    } else {
      combine_real(t, out->dtype, reduce, load_float(src_dtype, src + i * width_of(src_dtype)));
    }
  }
  for (int64_t i = 0; i < size; i++) {
    if (totals[i].terms > 0) store_total(&totals[i], out->dtype, reduce, out->result + i * width);
  }
  free(totals);
}

/* src, in its full shape even if it is one value for all. Only the number of elements counts. */
static array updates_of(const call *c) {
  array src = c->operands[2];
  if (src.shape.rank > 0) return src;
  const extents *table = &c->operands[0].shape;
  const extents *index = &c->operands[1].shape;
  int64_t count = element_count(&c->operands[1]);
  if (strcmp(c->op, "scatter_nd") == 0) {
    const int depth = (int)index->at[index->rank - 1];
    count = count / depth * product(table, depth, table->rank);
  } else if (strcmp(c->op, "push_rows") == 0) {
    bool spanned[DOP_MAX_RANK];
    spanned_axes(c, spanned);
    for (int axis = 0; axis < table->rank; axis++) {
      if (get_value(c, "along") ? spanned[axis] : axis != get_axis(c, table->rank))
        count *= table->at[axis];
    }
  }
  src.shape = EXTENTS(count);
  src.strides[0] = 0;
  return src;
}

void write_targets(call *c, int64_t *targets) {
  array *out = output_of(c, 0);
  const size_t width = width_of(out->dtype);
  const dop_value *value = get_value(c, "value");
  const array updates = value ? c->operands[1] : updates_of(c);
  const int64_t count = element_count(&updates);
  unsigned char *src = value ? allocate_zeroed(1, width) : pack_elements(&updates, updates.span);
  if (value) store_scalar(out->dtype, src, value);
  free(out->result);
  out->result = pack_elements(&c->operands[0], c->operands[0].span);
  if (reduction_of(c) == ASSIGN) {
    for (int64_t i = 0; i < count; i++) {
      if (targets[i] == SKIPPED) continue;
      memcpy(out->result + targets[i] * width, value ? src : src + i * width, width);
    }
  } else {
    reduce_into(c, targets, count, src);
  }
  free(src);
  free(targets);
}
