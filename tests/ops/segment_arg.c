#include <math.h>
#include <string.h>

#include "records/record.h"
#include "records/segments.h"

static void sample_segment_arg(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, NUMBER_DTYPES);
  if (!one_in(d, 4)) set_word(c, "reduce", one_in(d, 3) ? "max" : "min");
  const extents out = add_segment_inputs(d, kind, c, dtype, MAX);
  add_output(c, draw_layout(d, dtype, out, WRITABLE));
  add_output(c, draw_layout(d, DOP_I64, out, WRITABLE));
}

static void find_extreme(call *c, const term_column *terms, int64_t position) {
  const bool seeks_min = reduction_of(c) == MIN;
  int64_t winner = -1;
  long double best = 0;
  for (int64_t i = 0; i < terms->count && !isnan(best); i++) {
    const long double term = load_exact(terms->dtype, term_of(terms, i));
    if (i == 0 || isnan(term) || (seeks_min ? term < best : term > best)) {
      winner = i;
      best = term;
    }
  }
  const size_t width = width_of(terms->dtype);
  unsigned char *value = output_of(c, 0)->result + position * width;
  memset(value, 0, width);
  if (winner >= 0) memcpy(value, term_of(terms, winner), width);
  if (terms->dtype == DOP_BOOL) *value = *value != 0;
  store_bits(DOP_I64, output_of(c, 1)->result + position * 8,
             (uint64_t)(winner < 0 ? -1 : terms->rows[winner]));
}

static void reference(call *c) { visit_columns(c, find_extreme); }

static const char *const examples[] = {
    "f32[3,2]={1,4,3,2,5,6} i64[4]={0,2,2,3} -> f32[3,2]={3,4,0,0,5,6} i64[3,2]={1,0,-1,-1,2,2}",
    /* A tie goes to the first in the segment, which need not be the lowest row. */
    "i32[3]={7,7,9} i32[2]={0,3} i32[3]={2,1,0} reduce=min -> i32[1]={7} i64[1]={1}",
    "f32[4]={inf,#ffc00001,nan,1} i64[2]={0,4} -> f32[1]={#ffc00001} i64[1]={1}",
    "f16[3]={-inf,nan,nan} i64[2]={0,3} reduce=min -> f16[1]={nan} i64[1]={1}",
    "f64[2]={-0.0,0.0} i64[2]={0,2} -> f64[1]={-0.0} i64[1]={0}",
    "i64[2]={#8000000000000000} i64[2]={0,2} -> i64[1]={#8000000000000000} i64[1]={0}",
    "u64[2]={1,#ffffffffffffffff} i64[2]={0,2} -> u64[1]={#ffffffffffffffff} i64[1]={1}",
    "bool[3]={0,#02,#03} i64[2]={0,3} -> bool[1]={1} i64[1]={1}",
    "u8[5000]={3} i64[2]={7,5000} -> u8[1]={3} i64[1]={7}",
    "f32[2]={1,2} i64[3]={0,1,2} i64[2]={5,-1} index_mode=skip -> f32[2] i64[2]={-1}",
    "f32[2]={1,2} i64[2]={0,1} i64[1]={-1} index_mode=signed -> f32[1]={2} i64[1]={1}",
    "i8[3]={2,1,3} i64[2]={0,3} reduce=amin -> i8[1]={1} i64[1]={1}",
    "i8[3]={2,1,3} i64[2]={0,3} reduce=amax -> i8[1]={3} i64[1]={2}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3] i64[2] reduce=add -> f32[1] i64[1]", DOP_ERROR_VALUE, "add"},
    {"f32[3] f32[2] i32[2] -> f32[1] i64[1]", DOP_ERROR_TYPE, "offsets"},
    {"f32[3] i64[0] -> f32[0] i64[0]", DOP_ERROR_SHAPE, "offsets"},
    {"f32[3] i32[2] -> f32[1] i32[1]", DOP_ERROR_TYPE, "rows"},
    {"complex64[3] i64[2] -> complex64[1] i64[1]", DOP_ERROR_TYPE, "complex64"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3] i64[2]={0,4} -> f32[1] i64[1]", BAD_INDEX(1, 1, 4, 0, 4)},
    {"f32[3,0] i64[2]={0,2} i64[2]={0,3} -> f32[1,0] i64[1,0]", BAD_INDEX(2, 1, 3, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,4] i64[65538] -> f32[65537,4] i64[65537,4]", 0},
    {"f32[65537,4] i64[2] i64[65537] -> f32[1,4] i64[1,4]", 65537},
    {"u8[3,65537] i64[3] reduce=min -> u8[2,65537] i64[2,65537]", 0},
    {0},
};

static const plain_call giants[] = {{"u8[8,1009]/[1,8] i32[2] -> u8[1,1009] i64[1,1009]", 9}, {0}};

const record segment_arg_record = {
    .op = "segment_arg",
    .kinds = segment_kinds,
    .sample = sample_segment_arg,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
