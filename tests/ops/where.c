#include <stdlib.h>
#include <string.h>

#include "records/record.h"

enum { ONE_SHAPE, SCALARS, ROWS, ANY_RANK, HOLLOW };
static const char *const kinds[] = {"one shape", "a or b of rank 0", "rows and columns broadcast",
                                    "any rank",  "empty axes",       NULL};

static extents draw_broadcast_shape(draw *d, const extents *full) {
  extents shape = {0};
  append_extents(&shape, full, one_in(d, 2) ? 0 : (int)draw_below(d, full->rank + 1), full->rank);
  for (int axis = 0; axis < shape.rank; axis++) {
    if (one_in(d, 3)) shape.at[axis] = 1;
  }
  return shape;
}

static void sample_where(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  const int rank = kind == ANY_RANK ? draw_rank(d, 0, DOP_MAX_RANK)
                                    : (int)draw_between(d, kind == ROWS ? 2 : 1, 3);
  const extents full = kind == HOLLOW ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  extents shapes[] = {full, full, full};
  const int whole = kind == SCALARS ? 0 : (int)draw_below(d, 3);
  for (int i = 0; i < 3; i++) {
    if (i == whole || kind == ONE_SHAPE || one_in(d, 3)) continue;
    shapes[i] = kind == SCALARS ? (extents){0} : draw_broadcast_shape(d, &full);
  }
  /* Spread the full shape over two operands, as an outer product does. */
  if (kind == ROWS && one_in(d, 3)) {
    shapes[whole].at[0] = 1;
    shapes[(whole + 1) % 3] = full;
    shapes[(whole + 1) % 3].at[1] = 1;
  }
  int in_place = (int)draw_between(d, 1, 4);
  if (in_place > 2 || shapes[in_place].rank != rank ||
      memcmp(shapes[in_place].at, full.at, rank * sizeof *full.at) != 0) {
    in_place = NOT_IN_PLACE;
  }
  for (int i = 0; i < 3; i++) {
    add_drawn_input(
        d, c, draw_layout(d, i ? dtype : DOP_BOOL, shapes[i], i == in_place ? WRITABLE : READ_ONLY),
        ASSIGN);
  }
  if (in_place == NOT_IN_PLACE) {
    add_output(c, draw_layout(d, dtype, full, WRITABLE));
  } else {
    add_output_in_place(c, in_place);
  }
}

static unsigned char *pack_broadcast(const array *a, const extents *shape) {
  array view = {.dtype = a->dtype, .shape = *shape};
  const int missing = shape->rank - a->shape.rank;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    if (a->shape.at[axis] != 1) view.strides[missing + axis] = a->strides[axis];
  }
  return pack_elements(&view, a->span);
}

static void reference(call *c) {
  const array *out = output_of(c, 0);
  const size_t width = width_of(out->dtype);
  const int64_t count = element_count(out);
  unsigned char *condition = pack_broadcast(&c->operands[0], &out->shape);
  unsigned char *a = pack_broadcast(&c->operands[1], &out->shape);
  unsigned char *b = pack_broadcast(&c->operands[2], &out->shape);
  for (int64_t i = 0; i < count; i++) {
    memcpy(out->result + i * width, (condition[i] ? a : b) + i * width, width);
  }
  free(condition);
  free(a);
  free(b);
}

static const char *const examples[] = {
    "bool[3]={#00,#01,#80} i32[3]={1,2,3} i32[]={9} -> i32[3]={9,2,3}",
    "bool[2,1]={1,0} u8[2]={1,2} u8[2,2]={5,6,7,8} -> @2={1,2,7,8}",
    "bool[1]={1} f32[0] f32[2,1] -> f32[2,0]",
    NULL,
};

static const refusal refusals[] = {
    {"u8[2] f32[2] f32[2] -> f32[2]", DOP_ERROR_TYPE, "condition"},
    {"bool[2] f32[2] f64[2] -> f32[2]", DOP_ERROR_TYPE, "f64"},
    {"bool[2] f32[3] f32[3] -> f32[3]", DOP_ERROR_SHAPE, "3"},
    {"bool[1] f32[0] f32[2] -> f32[2]", DOP_ERROR_SHAPE, "2"},
    {"bool[2] bool[2] bool[2] -> @0", DOP_ERROR_OVERLAP, "condition"},
    {0},
};

static const plain_call oversized[] = {
    {"bool[65537,1] f32[65537,3] f32[3] -> f32[65537,3]", 0},
    {0},
};

static const plain_call giants[] = {
    {"bool[1009] u8[1009] u8[] -> u8[1009]", 0},
    {0},
};

const record where_record = {
    .op = "where",
    .kinds = kinds,
    .sample = sample_where,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
