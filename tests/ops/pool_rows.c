#include <stdlib.h>

#include "records/indexed.h"
#include "records/record.h"
#include "records/segments.h"

enum { ANY_RANK, NARROW_ROWS, WIDE_ROWS, LONG_BAGS, WEIGHTED, HEADS, SHORT_HEADS, HOLLOW };
static const char *const kinds[] = {"any rank",        "narrow rows",      "wide rows",
                                    "a few long bags", "a weight per row", "a weight per head",
                                    "short heads",     "empty axes",       NULL};

static extents draw_row_shape(draw *d, int kind) {
  const int64_t length = draw_extent(d, 1, smaller(d->budget, 600));
  switch (kind) {
    case ANY_RANK: return draw_shape(d, draw_rank(d, 0, DOP_MAX_RANK - 1), length);
    case NARROW_ROWS: return EXTENTS(draw_extent(d, 1, 16));
    case WIDE_ROWS: return EXTENTS(8 * draw_extent(d, 4, smaller(d->budget / 16, 1200)));
    case HEADS: return draw_shape(d, (int)draw_between(d, 1, 3), length);
    case SHORT_HEADS: return EXTENTS(draw_between(d, 2, 9), 8 * draw_extent(d, 1, 16));
    case HOLLOW: return draw_hollow_shape(d, (int)draw_below(d, 3));
    default: return EXTENTS(one_in(d, 2) ? length : (length + 7) / 8 * 8);
  }
}

static void sample_pool_rows(draw *d, int kind, call *c) {
  static const reduction reductions[] = {ADD, ADD, MEAN, MIN, MAX};
  const bool weighted = kind == WEIGHTED || kind == HEADS || kind == SHORT_HEADS || one_in(d, 6);
  const reduction reduce = weighted ? ADD : DRAW_FROM(d, reductions);
  const dop_dtype dtype = draw_dtype(d, weighted || reduce == MEAN ? FLOAT_DTYPES : NUMBER_DTYPES);
  const extents row = draw_row_shape(d, kind);
  const int64_t length = product(&row, 0, row.rank);
  const int64_t count = kind == HOLLOW ? draw_below(d, 4) : remaining_extent(d, length);
  extents table = EXTENTS(kind == HOLLOW ? draw_below(d, 3) : draw_table_extent(d, count, length));
  extents out = EXTENTS(kind == HOLLOW ? draw_below(d, 3)
                                       : draw_extent(d, 1, kind == LONG_BAGS ? 8 : count + 1));
  append_extents(&table, &row, 0, row.rank);
  append_extents(&out, &row, 0, row.rank);
  if (reduce != ADD || one_in(d, 2)) set_word(c, "reduce", reduction_names[reduce]);
  draw_index_mode(d, c);
  const dop_dtype index_dtype = draw_index_dtype(d, table.at[0] - 1);

  add_drawn_input(d, c, draw_layout(d, dtype, table, READ_ONLY), reduce);
  add_drawn_index(d, c, draw_layout(d, index_dtype, EXTENTS(count), READ_ONLY),
                  EXTENTS(table.at[0]), 0);
  add_drawn_offsets(d, c, draw_second_index_dtype(d, index_dtype, count), out.at[0], count);
  if (weighted) {
    extents shape = EXTENTS(count);
    append_extents(&shape, &row, 0,
                   kind == WEIGHTED      ? 0
                   : kind == SHORT_HEADS ? 1
                                         : (int)draw_between(d, kind == HEADS, row.rank));
    const dop_dtype weight_dtype = is_half(dtype) && one_in(d, 2) ? DOP_F32 : dtype;
    add_drawn_input(d, c, draw_layout(d, weight_dtype, shape, READ_ONLY), ADD);
  }
  add_output(c, draw_layout(d, dtype, out, WRITABLE));
}

typedef struct pool {
  const call *c;
  unsigned char *x;
  unsigned char *weights; /* or NULL */
  int64_t *rows;          /* resolved, within the bags */
  int64_t length;         /* of a row */
} pool;

static void pool_bag(const pool *p, int64_t begin, int64_t end, unsigned char *out) {
  const dop_dtype dtype = p->c->operands[0].dtype;
  const size_t width = width_of(dtype);
  const reduction reduce = reduction_of(p->c);
  const array *weights = &p->c->operands[3];
  const int64_t heads = p->weights ? product(&weights->shape, 1, weights->shape.rank) : 1;
  for (int64_t k = 0; k < p->length; k++) {
    /* A sum has +0 as its first term, which a mean does not count. */
    const int64_t zeros = reduce == ADD || reduce == MEAN;
    total t = {.terms = zeros};
    for (int64_t i = begin; i < end; i++) {
      if (p->rows[i] == SKIPPED) continue;
      const unsigned char *term = p->x + (p->rows[i] * p->length + k) * width;
      if (!p->weights) {
        combine(&t, dtype, reduce, term);
        continue;
      }
      const int64_t at = i * heads + k / (p->length / heads);
      const double weight = load_float(weights->dtype, p->weights + at * width_of(weights->dtype));
      combine_real(&t, dtype, ADD, to_accumulator(dtype, weight * load_float(dtype, term)));
    }
    t.terms -= zeros;
    store_total(&t, dtype, t.terms > 0 ? reduce : ADD, out + k * width);
  }
}

static void reference(call *c) {
  const array *x = &c->operands[0];
  const int64_t count = element_count(&c->operands[1]);
  const int64_t bags = element_count(&c->operands[2]) - 1;
  const index_mode mode = index_mode_of(c);
  int64_t *offsets = checked_offsets(c, 2, count);
  if (c->error.status == DOP_OK) {
    pool p = {c, pack_elements(x, x->span), NULL, pack_integers(&c->operands[1]),
              product(&x->shape, 1, x->shape.rank)};
    if (c->input_count > 3) p.weights = pack_elements(&c->operands[3], c->operands[3].span);
    for (int64_t i = offsets[0]; i < offsets[bags]; i++) {
      p.rows[i] = resolve_index(c, mode, 1, i, p.rows[i], x->shape.at[0]);
    }
    for (int64_t bag = 0; bag < bags; bag++) {
      pool_bag(&p, offsets[bag], offsets[bag + 1],
               output_of(c, 0)->result + bag * p.length * width_of(x->dtype));
    }
    free(p.x);
    free(p.weights);
    free(p.rows);
  }
  free(offsets);
}

static const char *const examples[] = {
    "f32[3,2]={1,2,3,4,5,6} i64[3]={2,0,1} i64[4]={0,2,2,3} -> f32[3,2]={6,8,0,0,3,4}",
    "f32[2]={-3,-5} i64[3]={0,-1,1} i64[3]={0,0,3} reduce=mean index_mode=padded -> f32[2]={0,-4}",
    /* A mean sums in f64, and rounds once. */
    "f32[3]={16777216,1,-16777216} i64[4]={0,1,2,1} i64[2]={0,4} reduce=mean -> f32[1]={0.5}",
    "f32[1,40]={3e38} i32[2] i32[2]={0,2} reduce=mean -> f32[1,40]={3e38}",
    "bf16[4]={4,0.015625,1e-12,0} i32[4]={0,1,2,3} i32[2]={0,4} reduce=mean -> bf16[1]={#3f81}",
    "f16[4]={4,#1800,#0001,0} i32[4]={0,1,2,3} i32[2]={0,4} reduce=mean -> f16[1]={#3c01}",
    "bf16[3]={#0002,#0001,0} i32[5]={0,1,2,2,2} i32[2]={0,5} reduce=mean -> bf16[1]={#0001}",
    "i32[2]={-3,-5} i32[2]={0,1} i32[3]={0,2,2} reduce=max -> i32[2]={-3,0}",
    "f32[1]={-0.0} i32[1] i32[2]={0,1} -> f32[1]={0.0}",
    "f32[1]={-0.0} i32[1] i32[2]={0,1} reduce=min -> f32[1]={-0.0}",
    "f32[3,0] i64[5]/[0]={2} i64[2]={0,5} -> f32[1,0]",
    "u8[1]={7} i64[3]={99,0,-99} i64[2]={1,2} -> u8[1]={7}",
    ("f32[1,2,2]={1,2,3,4} i64[2] i64[2]={0,2} f32[2,2]={1,10,100,1000} -> "
     "f32[1,2,2]={101,202,3030,4040}"),
    "bf16[1]={1} i64[300] i64[2]={0,300} f32[300]={1} -> bf16[1]={300}",
    /* A fused multiply-add would leave 2^-24. */
    "f32[2]={-0x1.002p0,0x1.001p0} i64[2]={0,1} i64[2]={0,2} f32[2]={1,0x1.001p0} -> f32[1]={0}",
    "f32[2]={2,3} i64[2]={0,1} i64[2]={0,2} f32[2]={1,2} reduce=sum -> f32[1]={8}",
    "i8[3]={2,1,3} i64[3]={0,1,2} i64[2]={0,3} reduce=amin -> i8[1]={1}",
    "i8[3]={2,1,3} i64[3]={0,1,2} i64[2]={0,3} reduce=amax -> i8[1]={3}",
    "f32[2]={2,3} i32[3]={1,0,1} i64[3]={0,1,3} -> f32[2]={3,5}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] i64[2] f32[2] -> f32[1,2]", DOP_ERROR_TYPE, "offsets"},
    {"f32[3,2] i64[2] i64[0] -> f32[0,2]", DOP_ERROR_SHAPE, "offsets"},
    {"f32[3,2] i64[2,1] i64[2] -> f32[1,2]", DOP_ERROR_SHAPE, "index"},
    {"f32[] i64[2] i64[2] -> f32[1]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i64[2] i64[2] reduce=mul -> f32[1,2]", DOP_ERROR_VALUE, "mul"},
    {"i32[3,2] i64[2] i64[2] reduce=mean -> i32[1,2]", DOP_ERROR_TYPE, "mean"},
    {"complex64[3] i64[2] i64[2] -> complex64[1]", DOP_ERROR_TYPE, "complex64"},
    {"f32[3,2] i64[2] i64[2] f32[2] reduce=max -> f32[1,2]", DOP_ERROR_VALUE, "weights"},
    {"i32[3,2] i64[2] i64[2] i32[2] -> i32[1,2]", DOP_ERROR_TYPE, "weights"},
    {"f64[3,2] i64[2] i64[2] f32[2] -> f64[1,2]", DOP_ERROR_TYPE, "weights"},
    {"f16[3,2] i64[2] i64[2] bf16[2] -> f16[1,2]", DOP_ERROR_TYPE, "weights"},
    {"f32[3,2] i64[2] i64[2] f32[3] -> f32[1,2]", DOP_ERROR_SHAPE, "weights"},
    {"f32[3,2] i64[2] i64[2] f32[2,1] -> f32[1,2]", DOP_ERROR_SHAPE, "weights"},
    {"f32[3,2] i64[2] i64[2] f32[2,2,1] -> f32[1,2]", DOP_ERROR_SHAPE, "weights"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3] i8[2] u64[2]={0,#8000000000000001} -> f32[1]", BAD_INDEX(2, 1, INT64_MAX, 0, 3)},
    {"f32[3] u64[2]={0,#fffffffffffffffe} u64[2]={0,2} -> f32[1]",
     BAD_INDEX(1, 1, INT64_MAX, 0, 3)},
    {"f32[3,0] i64[2]={0,3} i64[2]={0,2} -> f32[1,0]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[3] i64[2]={9} i64[3]={0,2,1} -> f32[2]", BAD_INDEX(2, 2, 1, 2, 3)},
    {"f32[3] i64[2] i64[1]={3} -> f32[0]", BAD_INDEX(2, 0, 3, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,4] i64[65537] i64[65538] -> f32[65537,4]", 65537},
    {"f32[9,4] i64[65537] i64[2] reduce=mean -> f32[1,4]", 9},
    {"f32[3,65537] i64[4] i64[3] -> f32[2,65537]", 3},
    {0},
};

static const plain_call giants[] = {
    {"u8[1,1009] i32[3] i32[2] -> u8[1,1009]", 1},
    {"u8[251,256] i64[1009] i64[2] -> u8[1,256]", 251},
    {0},
};

const record pool_rows_record = {
    .op = "pool_rows",
    .kinds = kinds,
    .sample = sample_pool_rows,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
