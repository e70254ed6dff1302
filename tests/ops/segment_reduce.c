#include <math.h>

#include "records/record.h"
#include "records/segments.h"

static void sample_segment_reduce(draw *d, int kind, call *c) {
  static const reduction reductions[] = {ADD, MEAN, MIN, MAX, ASSIGN, ASSIGN};
  const reduction reduce = DRAW_FROM(d, reductions);
  const bool takes_floats = reduce == MEAN || reduce == ASSIGN;
  const dop_dtype dtype = draw_dtype(d, takes_floats ? FLOAT_DTYPES : NUMBER_DTYPES);
  if (reduce != ADD || one_in(d, 2))
    set_word(c, "reduce", reduce == ASSIGN ? "logsumexp" : reduction_names[reduce]);
  const extents out = add_segment_inputs(d, kind, c, dtype, reduce);
  add_output(c, draw_layout(d, dtype, out, WRITABLE));
}

static void fold_column(call *c, const term_column *terms, int64_t position) {
  const reduction reduce = reduction_of(c);
  /* A sum has +0 as its first term, which a mean does not count. */
  const int64_t zeros = reduce == ADD || reduce == MEAN;
  total t = {.terms = zeros};
  for (int64_t i = 0; i < terms->count; i++) combine(&t, terms->dtype, reduce, term_of(terms, i));
  t.terms -= zeros;
  store_total(&t, terms->dtype, t.terms > 0 ? reduce : ADD,
              output_of(c, 0)->result + position * width_of(terms->dtype));
}

static void take_logsumexp(call *c, const term_column *terms, int64_t position) {
  const normaliser n = normaliser_of(terms);
  store_float(terms->dtype, output_of(c, 0)->result + position * width_of(terms->dtype),
              isfinite(n.peak) ? n.peak + defined_log(n.sum) : n.peak);
}

static void reference(call *c) {
  const bool takes_logsumexp = get_choice(c, "reduce", (const char *[]){"add", "logsumexp", NULL});
  visit_columns(c, takes_logsumexp ? take_logsumexp : fold_column);
}

static const char *const examples[] = {
    "f32[3,2]={1,2,3,4,5,6} i64[4]={0,2,2,3} -> f32[3,2]={4,6,0,0,5,6}",
    "f32[3,2]={1,2,3,4,5,6} i32[3]={0,2,3} i32[3]={2,0,1} -> f32[2,2]={6,8,3,4}",
    "i8[4]={9,-3,-5,9} i64[2]={1,3} reduce=max -> i8[1]={-3}",
    "f32[2]={-3,-5} i64[2]={0,3} i64[3]={0,-1,1} reduce=mean index_mode=padded -> f32[1]={-4}",
    "f32[4]={16777216,1,-16777216,1} i64[2]={0,4} reduce=mean -> f32[1]={0.5}",
    "f64[3]={0,0,1e300} i64[3]={0,2,3} reduce=logsumexp -> f64[2]={0.6931471805599453,1e300}",
    "f32[3]={1000,1000,1000} i64[2]={0,3} reduce=logsumexp -> f32[1]={1001.0986122886682}",
    ("f32[8]={-inf,-inf,-inf,3,inf,1,nan,inf} i32[6]={0,0,2,4,6,8} reduce=logsumexp -> "
     "f32[5]={-inf,-inf,3,inf,nan}"),
    "bf16[3000] i64[2]={0,3000} reduce=logsumexp -> bf16[1]={8.006367567650246}",
    "f32[0,2] i64[3] reduce=logsumexp -> f32[2,2]={-inf}",
    "i8[3]={2,1,3} i64[2]={0,3} reduce=sum -> i8[1]={6}",
    "i8[3]={2,1,3} i64[2]={0,3} reduce=amin -> i8[1]={1}",
    "i8[3]={2,1,3} i64[2]={0,3} reduce=amax -> i8[1]={3}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] f32[2] i32[2] -> f32[1,2]", DOP_ERROR_TYPE, "offsets"},
    {"f32[3,2] i64[0] -> f32[0,2]", DOP_ERROR_SHAPE, "offsets"},
    {"f32[3,2] i64[2] i64[2,1] -> f32[1,2]", DOP_ERROR_SHAPE, "order"},
    {"f32[] i64[2] -> f32[1]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3] i64[2] reduce=mul -> f32[1]", DOP_ERROR_VALUE, "mul"},
    {"i32[3] i64[2] reduce=mean -> i32[1]", DOP_ERROR_TYPE, "mean"},
    {"i32[3] i64[2] reduce=logsumexp -> i32[1]", DOP_ERROR_TYPE, "logsumexp"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3] i64[2]={0,4} -> f32[1]", BAD_INDEX(1, 1, 4, 0, 4)},
    {"f32[3] i64[3]={0,2,1} i64[2]={9} reduce=logsumexp -> f32[2]", BAD_INDEX(1, 2, 1, 2, 3)},
    {"f32[3,0] i64[2]={0,2} i64[2]={0,3} -> f32[1,0]", BAD_INDEX(2, 1, 3, 0, 3)},
    {"f32[3,0] i64[2]={0,2} i64[2]={0,3} reduce=logsumexp -> f32[1,0]", BAD_INDEX(2, 1, 3, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,4] i64[65538] -> f32[65537,4]", 0},
    {"f32[65537,4] i64[65538] reduce=logsumexp -> f32[65537,4]", 0},
    {"f32[9,4] i64[2] i64[65537] reduce=logsumexp -> f32[1,4]", 9},
    {"f32[3,65537] i64[3] reduce=logsumexp -> f32[2,65537]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[2,1009]/[1,2] i32[2] -> u8[1,1009]", 3},
    {"f16[2,1009]/[1,2] i32[2] reduce=logsumexp -> f16[1,1009]", 3},
    {0},
};

const record segment_reduce_record = {
    .op = "segment_reduce",
    .kinds = segment_kinds,
    .sample = sample_segment_reduce,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
