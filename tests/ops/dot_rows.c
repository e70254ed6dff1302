#include <stdlib.h>

#include "records/indexed.h"
#include "records/record.h"
#include "records/segments.h"

enum { ANY_RANK, SHORT_SUMS, LONG_SUMS, HEADS, HOLLOW };
static const char *const kinds[] = {"any rank", "short sums", "long sums",
                                    "heads",    "empty axes", NULL};

static extents draw_row(draw *d, int kind) {
  const int64_t length = draw_extent(d, 1, smaller(d->budget, 600));
  switch (kind) {
    case ANY_RANK: return draw_shape(d, draw_rank(d, 1, DOP_MAX_RANK - 1), length);
    case SHORT_SUMS: return EXTENTS(draw_extent(d, 1, 32));
    case LONG_SUMS: return EXTENTS(one_in(d, 2) ? 32 + length : 4 * (8 + length));
    case HEADS: return EXTENTS(draw_between(d, 2, 9), 4 * draw_extent(d, 1, 20));
    default: return draw_hollow_shape(d, (int)draw_between(d, 1, 3));
  }
}

static void sample_dot_rows(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, FLOAT_DTYPES);
  const extents row = draw_row(d, kind);
  const int64_t length = product(&row, 0, row.rank);
  const int64_t entries = kind == HOLLOW ? draw_below(d, 4) : remaining_extent(d, length);
  draw_index_mode(d, c);
  for (int side = 0; side < 2; side++) {
    const int64_t rows = kind == HOLLOW ? draw_below(d, 3) : draw_table_extent(d, entries, length);
    const dop_dtype index_dtype = draw_index_dtype(d, rows - 1);
    add_drawn_input(d, c, draw_layout(d, dtype, rows_of(rows, &row), READ_ONLY), ADD);
    add_drawn_index(d, c, draw_layout(d, index_dtype, EXTENTS(entries), READ_ONLY), EXTENTS(rows),
                    0);
  }
  extents out = rows_of(entries, &row);
  out.rank--;
  add_output(c, draw_layout(d, dtype, out, WRITABLE));
}

static void reference(call *c) {
  const array *in = c->operands;
  const dop_dtype dtype = in[0].dtype;
  const size_t width = width_of(dtype);
  const int64_t heads = product(&in[0].shape, 1, in[0].shape.rank - 1);
  const int64_t terms = in[0].shape.at[in[0].shape.rank - 1];
  const index_mode mode = index_mode_of(c);
  unsigned char *a = pack_elements(&in[0], in[0].span);
  unsigned char *b = pack_elements(&in[2], in[2].span);
  int64_t *a_index = pack_integers(&in[1]);
  int64_t *b_index = pack_integers(&in[3]);
  for (int64_t e = 0, entries = element_count(&in[1]); e < entries; e++) {
    const int64_t i = resolve_index(c, mode, 1, e, a_index[e], in[0].shape.at[0]);
    const int64_t j = resolve_index(c, mode, 3, e, b_index[e], in[2].shape.at[0]);
    for (int64_t h = 0; h < heads; h++) {
      double sum = 0;
      for (int64_t k = 0; i != SKIPPED && j != SKIPPED && k < terms; k++) {
        const double term = load_float(dtype, a + ((i * heads + h) * terms + k) * width) *
                            load_float(dtype, b + ((j * heads + h) * terms + k) * width);
        sum = to_accumulator(dtype, sum + to_accumulator(dtype, term));
      }
      store_float(dtype, output_of(c, 0)->result + (e * heads + h) * width, sum);
    }
  }
  free(a);
  free(b);
  free(a_index);
  free(b_index);
}

static const char *const examples[] = {
    "f32[2,2]={1,2,3,4} i64[3]={0,1,1} f32[2,2]={10,100,5,6} i32[3]={0,0,1} -> f32[3]={210,430,39}",
    "f64[1,2,2]={1,2,3,4} i64[1] f64[1,2,2]={1,10,100,1000} i64[1] -> f64[1,2]={21,4300}",
    "f32[1,1]={nan} i64[2]={-1,0} f32[1,1]={inf} i64[2]={0,-1} index_mode=padded -> f32[2]",
    "f32[1,4]={16777216,1,1,-16777216} i64[1] f32[1,4]={1} i64[1] -> f32[1]={0}",
    /* A fused multiply-add would leave 2^-24. */
    "f32[1,2]={-0x1.002p0,0x1.001p0} i64[1] f32[1,2]={1,0x1.001p0} i64[1] -> f32[1]={0}",
    "bf16[1,300]={1} i64[1] bf16[1,300]={1} i64[1] -> bf16[1]={300}",
    "f16[1,2]={300,-300} i64[1] f16[1,2]={300} i64[1] -> f16[1]={0}",
    "f32[1,1]={-0.0} i64[1] f32[1,1]={1} i64[1] -> f32[1]={0.0}",
    "f32[2,0] i64[3]={1} f32[1,0] i64[3] -> f32[3]",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3] i64[2] f32[3] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i64[2] f32[] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i64[2] f32[3,4] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "b has shape"},
    {"f32[3,2] i64[2] f64[3,2] i64[2] -> f32[2]", DOP_ERROR_TYPE, "f64"},
    {"i32[3,2] i64[2] i32[3,2] i64[2] -> i32[2]", DOP_ERROR_TYPE, "i32"},
    {"f32[3,2] i64[2,1] f32[3,2] i64[2,1] -> f32[2]", DOP_ERROR_SHAPE, "a_index"},
    {"f32[3,2] i64[2] f32[3,2] i64[3] -> f32[2]", DOP_ERROR_SHAPE, "b_index"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3,0] i64[2]={0,3} f32[5,0] i64[2]={0,5} -> f32[2]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[3,0,2] i64[2]={0,3} f32[5,0,2] i64[2]={5} -> f32[2,0]", BAD_INDEX(3, 0, 5, 0, 5)},
    {"f32[3,2] i64[1]={-1} f32[5,2] i64[1]={5} index_mode=padded -> f32[1]",
     BAD_INDEX(3, 0, 5, 0, 5)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,4] i64[65537] f32[65537,4] i32[65537] -> f32[65537]", 65537},
    {"f32[2,65537] i64[3] f32[2,65537] i64[3] -> f32[3]", 2},
    {"f32[2,65537,2] i64[3] f32[2,65537,2] i64[3] -> f32[3,65537]", 2},
    {0},
};

static const plain_call giants[] = {
    {"f16[3,64,2] i32[1009] f16[3,64,2] i32[1009] -> f16[1009,64]", 3}, {0}};

const record dot_rows_record = {
    .op = "dot_rows",
    .kinds = kinds,
    .sample = sample_dot_rows,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
