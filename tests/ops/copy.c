#include <stdlib.h>

#include "records/record.h"

enum { ANY_RANK, ROWS, MATRIX, THIN_MATRIX, BATCHES, HOLLOW };
static const char *const kinds[] = {
    "any rank",   "rows", "a transpose", "a thin transpose", "two of several axes swapped",
    "empty axes", NULL};

static void sample_copy(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  int rank = kind == BATCHES ? (int)draw_between(d, 3, 4) : 2;
  if (kind == ANY_RANK) rank = draw_rank(d, 0, DOP_MAX_RANK);
  extents shape = kind == HOLLOW ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  if (kind == THIN_MATRIX || kind == MATRIX) {
    const int64_t side = kind == MATRIX
                             ? draw_extent(d, smaller(d->budget / 16 + 1, 16), d->budget / 16)
                             : draw_extent(d, 2, 20);
    shape = one_in(d, 2) ? EXTENTS(side, remaining_extent(d, side))
                         : EXTENTS(remaining_extent(d, side), side);
  }
  array layouts[] = {draw_layout(d, dtype, shape, READ_ONLY),
                     draw_layout(d, dtype, shape, WRITABLE)};
  if (kind == MATRIX || kind == THIN_MATRIX || kind == BATCHES) {
    const int first = (int)draw_below(d, rank - 1);
    const int second = one_in(d, 4) ? first + 1 : rank - 1;
    const bool swaps_output = one_in(d, 3);
    layouts[swaps_output] = draw_transposed_layout(d, dtype, shape, first, second);
  }
  add_drawn_input(d, c, layouts[0], ASSIGN);
  add_output(c, layouts[1]);
}

static void reference(call *c) {
  free(output_of(c, 0)->result);
  output_of(c, 0)->result = pack_elements(&c->operands[0], c->operands[0].span);
}

static const char *const examples[] = {
    "u8[2,3]/[1,2]={1,2,3,4,5,6} -> u8[2,3]={1,2,3,4,5,6}",
    "f32[]={#ff800001} -> f32[]={#ff800001}",
    "bool[3]/[0]={#42} -> bool[3]/[-2]={#42}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2,3] -> f32[3,2]", DOP_ERROR_SHAPE, "out"},
    {"f32[3] -> f32[2,3]", DOP_ERROR_SHAPE, "out"},
    {"f32[2,2] -> f32[2,2]/[1,1]", DOP_ERROR_OVERLAP, "out"},
    {0},
};

static const plain_call oversized[] = {
    {"f16[65537,4,8]/[32,1,4] -> f16[65537,4,8]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009] -> u8[1009]", 0},
    {"u8[1009,64,48]/[3072,1,64] -> u8[1009,64,48]", 0},
    {0},
};

const record copy_record = {
    .op = "copy",
    .kinds = kinds,
    .sample = sample_copy,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
