#include "records/indexed.h"
#include "records/record.h"

static void sample_pull_rows(draw *d, int kind, call *c) {
  const geometry g = draw_row_geometry(d, kind, c);
  finish_read(d, c, &g);
}

static void reference(call *c) { read_targets(c, row_targets(c)); }

static const char *const examples[] = {
    "i32[3,2]={1,2,3,4,5,6} i64[2]={2,0} -> i32[2,2]={5,6,1,2}",
    "i32[3,2]={1,2,3,4,5,6} i64[2]={2,0} along=(1) -> i32[2,2]={5,6,1,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={2,0} axis=1 -> i32[2,2]={3,1,6,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={2,0} along=(0) -> i32[2,2]={3,6,1,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={5,1} along=() -> i32[2]={6,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[]={1} -> i32[3]={4,5,6}",
    "u8[2,2,2]={0,1,2,3,4,5,6,7} i32[1]={1} along=(2,0) -> u8[1,2,2]={2,3,6,7}",
    "f32[2,5] i64[0] -> f32[0,5]",
    NULL,
};

static const refusal refusals[] = {
    {"u8[2,2,3] i64[2] along=(0,2) out_along=(0,2) -> u8[3,2,2]", DOP_ERROR_UNSUPPORTED, "TADs"},
    {"f32[3,2] i64[4] -> f32[2,4]", DOP_ERROR_SHAPE, "[4, 2]"},
    {"f32[3,2] i64[4] out_along=(0) -> f32[4,2]", DOP_ERROR_SHAPE, "2 TADs of 4"},
    {"f32[3,2] i64[4] out_along=(0) -> f32[2,5]", DOP_ERROR_SHAPE, "[2, 4]"},
    {"f32[3,2] i64[4] out_along=(0,0) -> f32[2,4]", DOP_ERROR_VALUE, "repeated"},
    {"f32[3,2] i64[4] out_along=(99) -> f32[2,4]", DOP_ERROR_VALUE, "99"},
    {"f32[3,2] i64[4] out_along=() -> f32[8]", DOP_ERROR_VALUE, "out_along"},
    {"f32[3,2] i64[2] axis=0 along=(1) -> f32[2,2]", DOP_ERROR_VALUE, "along"},
    {"f32[3,2] i64[2] axis=0 along=() -> f32[2]", DOP_ERROR_VALUE, "along"},
    {"f32[3,2] i64[2] along=(2) -> f32[2,2]", DOP_ERROR_VALUE, "2"},
    {"f32[3,2] i64[2] along=(1,-1) -> f32[2,2]", DOP_ERROR_VALUE, "1"},
    {"f32[3,2] i64[2] axis=2 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"f32[] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] f16[2] -> f32[2,2]", DOP_ERROR_TYPE, "f16"},
    {"u8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] i64[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] -> u8[1]",
     DOP_ERROR_SHAPE, "32"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3,0] i64[2]={1,3} -> f32[2,0]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[0,3] i64[2]={1,3} axis=1 -> f32[0,2]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[2,5,3] i64[2]={5,6} along=(1) -> f32[2,5]", BAD_INDEX(1, 1, 6, 0, 6)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,12] i64[65537] -> f32[65537,12]", 65537},
    {"f32[65537,3,2] i64[2] axis=1 -> f32[65537,2,2]", 3},
    {"f32[3,65537] i64[4] -> f32[4,65537]", 3},
    {0},
};

static const plain_call giants[] = {
    {"u8[251,128] i64[1009] -> u8[1009,128]", 251},
    {0},
};

const record pull_rows_record = {
    .op = "pull_rows",
    .kinds = row_kinds,
    .sample = sample_pull_rows,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
