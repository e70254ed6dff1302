#include "operands.h"

#include <string.h>

enum { MAX_ELEMENTS = 1 << 17, MAX_SPAN = 1 << 18 };

static const dop_dtype every_dtype[] = {
    DOP_F32, DOP_BOOL,      DOP_I8,      DOP_I16,       DOP_I32,       DOP_I64,
    DOP_U8,  DOP_U16,       DOP_U32,     DOP_U64,       DOP_F16,       DOP_BF16,
    DOP_F64, DOP_F8_E4M3FN, DOP_F8_E5M2, DOP_COMPLEX64, DOP_COMPLEX128};

void choose_extents(choices *c, int64_t *pool) {
  for (int i = 0; i < EXTENT_POOL; i++) {
    const int32_t kind = choose_below(c, 64);
    pool[i] = kind < 46   ? 1 + kind % 4
              : kind < 56 ? choose_below(c, 72)
              : kind < 58 ? choose_below(c, 1100)
              : kind < 59 ? choose_below(c, 65536)
              : kind < 62 ? 0
                          : choose_wild(c);
  }
}

static void append_axes(operand *o, const int64_t *extents, int32_t count) {
  for (int32_t i = 0; i < count && o->rank < MAX_AXES; i++) o->shape[o->rank++] = extents[i];
}

static void append_pooled_axes(choices *c, const int64_t *pool, operand *o, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    /* A high rank is mostly unit axes, or it would never be small enough to run. */
    const bool is_unit = count > 4 && !one_in(c, 8);
    append_axes(o, is_unit ? &(int64_t){1} : &pool[choose_below(c, EXTENT_POOL)], 1);
  }
}

static void choose_shape(choices *c, const int64_t *pool, const operand *first,
                         const operand *previous, operand *o) {
  switch (first == o ? 0 : choose_below(c, 6)) {
    case 0:
      append_pooled_axes(c, pool, o,
                         one_in(c, 16) ? choose_below(c, MAX_AXES + 1) : 1 + choose_below(c, 3));
      break;
    case 1: append_pooled_axes(c, pool, o, 1); break;
    case 2: append_pooled_axes(c, pool, o, first->rank); break;
    case 3: append_axes(o, previous->shape, choose_below(c, previous->rank + 1)); break;
    case 4: append_axes(o, previous->shape, previous->rank); break;
    default: { /* the first input, with some of its axes replaced by the index's */
      const int32_t begin = one_in(c, 2) ? choose_below(c, first->rank + 1) : 0;
      const int32_t end = begin + 1 + one_in(c, 4) * choose_below(c, 3);
      append_axes(o, first->shape, begin);
      append_axes(o, previous->shape, previous->rank - one_in(c, 4));
      if (end < first->rank) append_axes(o, first->shape + end, first->rank - end);
    }
  }
}

/* Dense in some order of the axes; then padded, reversed, repeated or broken here and there. */
static void choose_layout(choices *c, operand *o) {
  o->device = (dop_device){DOP_DEVICE_CPU, 0};
  if (one_in(c, 128)) o->device = (dop_device){choose_below(c, 16), choose_below(c, 3) - 1};
  o->has_strides = one_in(c, 2);
  if (!o->has_strides || o->rank == 0) return;
  const int32_t turn = one_in(c, 2) ? choose_below(c, o->rank) : 0;
  const bool is_fortran = one_in(c, 4);
  uint64_t step = 1; /* unsigned, since wild extents make it wrap */
  for (int32_t i = 0; i < o->rank; i++) {
    const int32_t axis = (turn + (is_fortran ? i : o->rank - 1 - i)) % o->rank;
    const int32_t kind = choose_below(c, 32);
    if (kind >= 20 && kind < 23) step += 1 + (uint64_t)choose_below(c, 3);
    if (kind == 23) step *= 2;
    o->strides[axis] = kind < 24    ? (int64_t)step
                       : kind < 27  ? (int64_t)-step
                       : kind < 30  ? 0
                       : kind == 30 ? (int8_t)choose_bytes(c, 1)
                                    : choose_wild(c);
    if (o->strides[axis] != 0) step *= (uint64_t)o->shape[axis];
  }
}

static bool allows(const dop_operand_schema *schema, dop_dtype dtype) {
  const dop_dtype *allowed = schema->dtypes;
  while (allowed && *allowed && *allowed != dtype) allowed++;
  return !allowed || *allowed;
}

static dop_dtype choose_dtype(choices *c, const dop_operand_schema *schema, const operand *inputs,
                              int32_t position) {
  if (one_in(c, 128)) return (dop_dtype)choose_bytes(c, 4);
  if (position > 0 && !one_in(c, schema->flags & DOP_OPERAND_INDICES ? 4 : 16)) {
    const dop_dtype like = inputs[one_in(c, 2) ? position - 1 : 0].dtype;
    if (allows(schema, like)) return like;
  }
  int32_t count = 0;
  while (schema->dtypes && schema->dtypes[count]) count++;
  if (count > 0 && !one_in(c, 32)) return schema->dtypes[choose_below(c, count)];
  return every_dtype[choose_below(c, COUNT_OF(every_dtype))];
}

void choose_input(choices *c, const dop_operand_schema *schema, const int64_t *pool,
                  operand *inputs, int32_t position) {
  operand *o = &inputs[position];
  *o = (operand){.dtype = choose_dtype(c, schema, inputs, position)};
  if (position > 0 && schema->flags & DOP_OPERAND_VARIADIC && !one_in(c, 8)) {
    append_axes(o, inputs->shape, inputs->rank);
  } else {
    choose_shape(c, pool, inputs, position > 0 ? o - 1 : o, o);
  }
  choose_layout(c, o);
}

void choose_output(choices *c, const dop_tensor *inferred, operand *output) {
  *output = (operand){.dtype = inferred->dtype};
  append_axes(output, inferred->shape, inferred->rank);
  if (one_in(c, 64)) output->dtype = every_dtype[choose_below(c, COUNT_OF(every_dtype))];
  if (one_in(c, 64)) output->rank = choose_below(c, MAX_AXES + 1);
  if (output->rank > 1 && one_in(c, 16)) { /* as many elements, which out_along may accept */
    output->rank--;
    output->shape[output->rank - 1] = (int64_t)((uint64_t)output->shape[output->rank - 1] *
                                                (uint64_t)output->shape[output->rank]);
  }
  if (one_in(c, 64)) output->shape[0] = choose_wild(c);
  choose_layout(c, output);
}

dop_tensor tensor_of(const operand *o) {
  return (dop_tensor){.data = o->block,
                      .device = o->device,
                      .rank = o->rank,
                      .dtype = o->dtype,
                      .shape = o->shape,
                      .strides = o->has_strides ? o->strides : NULL,
                      .byte_offset = o->origin};
}

bool measure_operand(operand *o) {
  const size_t width = dop_dtype_size(o->dtype);
  o->block_bytes = o->origin = 0;
  if (width == 0) return false;
  for (int32_t i = 0; i < o->rank; i++) {
    if (o->shape[i] == 0) return true;
  }
  int64_t count = 1, lowest = 0, highest = 0;
  for (int32_t i = o->rank - 1; i >= 0; i--) {
    const int64_t stride = o->has_strides ? o->strides[i] : count;
    if (o->shape[i] == 1) continue;
    if (o->shape[i] < 0 || o->shape[i] > MAX_ELEMENTS / count) return false;
    if (stride < -MAX_SPAN || stride > MAX_SPAN) return false;
    count *= o->shape[i];
    *(stride < 0 ? &lowest : &highest) += stride * (o->shape[i] - 1);
  }
  o->origin = (size_t)-lowest * width;
  o->block_bytes = (size_t)(highest - lowest + 1) * width;
  return highest - lowest < MAX_SPAN;
}

static bool is_integer(dop_dtype dtype) { return (dtype & 0xff) <= 1; }

void fill_operand(choices *c, const int64_t *pool, const operand *o) {
  uint64_t state = choose_bytes(c, 1);
  if (o->block_bytes == 0) return;
  if (!is_integer(o->dtype) || one_in(c, 16)) {
    for (size_t i = 0; i < o->block_bytes; i += sizeof state) {
      const uint64_t noise = next_noise(&state);
      memcpy(o->block + i, &noise, o->block_bytes - i < 8 ? o->block_bytes - i : 8);
    }
    return;
  }
  const size_t width = dop_dtype_size(o->dtype), count = o->block_bytes / width;
  const uint64_t extent = (uint64_t)pool[choose_below(c, EXTENT_POOL)];
  const uint64_t range = extent == 0 || one_in(c, 4) ? 1 : extent;
  const uint64_t shift = one_in(c, 4) ? (uint64_t)choose_below(c, 4) : 0;
  const bool ascends = one_in(c, 3); /* as offsets do */
  for (size_t i = 0; i < count; i++) {
    const uint64_t value =
        (ascends ? (i + 1) * range / (count + 1) : next_noise(&state) % range) - shift;
    memcpy(o->block + i * width, &value, width);
  }
  if (count > 0 && one_in(c, 8)) {
    const int64_t wild = choose_wild(c);
    memcpy(o->block + next_noise(&state) % count * width, &wild, width);
  }
}
