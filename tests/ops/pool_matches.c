#include <stdlib.h>
#include <string.h>

#include "records/record.h"
#include "records/segments.h"

/* Keys that are drawn by themselves would seldom match, so most become an element of x from their
 * own column. */
static void take_keys_from_x(draw *d, const array *x, const array *keys, int64_t length) {
  draw data = data_stream(d);
  for (int64_t i = 0; x->shape.at[0] > 0 && i < element_count(keys); i++) {
    if (one_in(&data, 8)) continue;
    const int64_t source = draw_below(&data, x->shape.at[0]) * length + i % length;
    memcpy(keys->span + byte_of(keys, i), x->span + byte_of(x, source), width_of(x->dtype));
  }
}

static void sample_pool_matches(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, FLOAT_DTYPES);
  const segmenting s = draw_segmenting(d, kind);
  const extents table = rows_of(s.table_rows, &s.row);
  const extents out = rows_of(s.segments, &s.row);
  draw_index_mode(d, c);
  const dop_dtype index_dtype = draw_index_dtype(d, s.table_rows - 1);
  add_comparable_input(d, c, draw_layout(d, dtype, table, READ_ONLY));
  add_drawn_index(d, c, draw_layout(d, index_dtype, EXTENTS(s.terms), READ_ONLY),
                  EXTENTS(s.table_rows), 0);
  add_drawn_offsets(d, c, draw_second_index_dtype(d, index_dtype, s.terms), s.segments, s.terms);
  add_comparable_input(d, c, draw_layout(d, dtype, out, READ_ONLY));
  take_keys_from_x(d, &c->operands[0], &c->operands[3], s.length);
  if (!one_in(d, 3)) add_drawn_input(d, c, draw_layout(d, dtype, table, READ_ONLY), ADD);
  add_output(c, draw_layout(d, dtype, out, WRITABLE));
}

static void sum_matches(const call *c, const int64_t *rows, const int64_t *offsets) {
  const array *in = c->operands;
  const dop_dtype dtype = in[0].dtype;
  const size_t width = width_of(dtype);
  const int64_t length = product(&in[0].shape, 1, in[0].shape.rank);
  unsigned char *x = pack_elements(&in[0], in[0].span);
  unsigned char *keys = pack_elements(&in[3], in[3].span);
  unsigned char *values = c->input_count > 4 ? pack_elements(&in[4], in[4].span) : NULL;
  for (int64_t k = 0; k < element_count(&in[3]); k++) {
    const double key = load_float(dtype, keys + k * width);
    double sum = 0;
    for (int64_t i = offsets[k / length]; i < offsets[k / length + 1]; i++) {
      if (rows[i] == SKIPPED) continue;
      const size_t at = (rows[i] * length + k % length) * width;
      const double match = load_float(dtype, x + at) == key;
      sum = to_accumulator(dtype, sum + match * (values ? load_float(dtype, values + at) : 1));
    }
    store_float(dtype, output_of(c, 0)->result + k * width, sum);
  }
  free(x);
  free(keys);
  free(values);
}

static void reference(call *c) {
  const int64_t bags = element_count(&c->operands[2]) - 1;
  const index_mode mode = index_mode_of(c);
  int64_t *offsets = checked_offsets(c, 2, element_count(&c->operands[1]));
  if (c->error.status == DOP_OK) {
    int64_t *rows = pack_integers(&c->operands[1]);
    for (int64_t i = offsets[0]; i < offsets[bags]; i++) {
      rows[i] = resolve_index(c, mode, 1, i, rows[i], c->operands[0].shape.at[0]);
    }
    sum_matches(c, rows, offsets);
    free(rows);
  }
  free(offsets);
}

static const char *const examples[] = {
    ("f32[3,2]={1,2,1,4,5,4} i64[4]={0,1,1,2} i64[4]={0,2,2,4} f32[3,2]={1,4,0,0,5,4} -> "
     "f32[3,2]={2,1,0,0,1,2}"),
    "f64[3]={7,8,7} i32[3]={2,1,0} i32[2]={0,3} f64[1]={7} f64[3]={1,10,100} -> f64[1]={101}",
    /* The zeros are equal, and a NaN equals nothing. */
    "f16[2]={-0.0,nan} i64[2]={0,1} i64[3]={0,1,2} f16[2]={0.0,nan} -> f16[2]={1,0}",
    /* A value is multiplied even if it does not match, unless its row is skipped. */
    "f32[1]={1} i64[1] i64[2]={0,1} f32[1]={2} f32[1]={-inf} -> f32[1]={nan}",
    "f32[1]={1} i64[1]={-1} i64[2]={0,1} f32[1]={1} f32[1]={inf} index_mode=padded -> f32[1]={0}",
    "f32[1]={1} i64[1] i64[2]={0,1} f32[1]={1} f32[1]={-0.0} -> f32[1]={0.0}",
    /* The sum is in f32, and in order. */
    "f32[3] i64[3]={0,1,2} i64[2]={0,3} f32[1] f32[3]={16777216,1,-16777216} -> f32[1]={0}",
    "bf16[1]={1} i64[300] i64[2]={0,300} bf16[1]={1} -> bf16[1]={300}",
    "f32[1]={7} i64[3]={99,0,-99} i64[2]={1,2} f32[1]={7} -> f32[1]={1}",
    NULL,
};

static const refusal refusals[] = {
    {"i32[3] i64[2] i64[2] i32[1] -> i32[1]", DOP_ERROR_TYPE, "i32"},
    {"f32[] i64[2] i64[2] f32[1] -> f32[1]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3] i64[2] i64[0] f32[0] -> f32[0]", DOP_ERROR_SHAPE, "offsets"},
    {"f32[3,2] i64[2] i64[2] f64[1,2] -> f32[1,2]", DOP_ERROR_TYPE, "keys"},
    {"f32[3,2] i64[2] i64[2] f32[3,2] -> f32[1,2]", DOP_ERROR_SHAPE, "keys"},
    {"f32[3,2] i64[2] i64[2] f32[1] -> f32[1,2]", DOP_ERROR_SHAPE, "keys"},
    {"f16[3,2] i64[2] i64[2] f16[1,2] f32[3,2] -> f16[1,2]", DOP_ERROR_TYPE, "values"},
    {"f32[3,2] i64[2] i64[2] f32[1,2] f32[2,2] -> f32[1,2]", DOP_ERROR_SHAPE, "values"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3,0] i64[2]={0,3} i64[2]={0,2} f32[1,0] -> f32[1,0]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[3] i64[2]={9} i64[3]={0,2,1} f32[2] -> f32[2]", BAD_INDEX(2, 2, 1, 2, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f16[65537,4] i64[65537] i64[65538] f16[65537,4] -> f16[65537,4]", 65537},
    {"bf16[900,4] i64[65537] i64[2] bf16[1,4] bf16[900,4] -> bf16[1,4]", 900},
    {"bf16[3,65537] i64[4] i64[3] bf16[2,65537] bf16[3,65537] -> bf16[2,65537]", 3},
    {0},
};

static const plain_call giants[] = {
    {"bf16[1,1009] i32[3] i32[2] bf16[1,1009] -> bf16[1,1009]", 1},
    {0},
};

const record pool_matches_record = {
    .op = "pool_matches",
    .kinds = segment_kinds,
    .sample = sample_pool_matches,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
