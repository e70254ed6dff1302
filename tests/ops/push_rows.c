#include "records/indexed.h"
#include "records/record.h"

static void sample_push_rows(draw *d, int kind, call *c) {
  const geometry g = draw_row_geometry(d, kind, c);
  finish_write(d, c, &g, row_targets);
}

static void reference(call *c) { write_targets(c, row_targets(c)); }

static const char *const examples[] = {
    "i32[3,2]={9} i64[2]={2,0} i32[2,2]={1,2,3,4} -> i32[3,2]={3,4,9,9,1,2}",
    "i32[2,3] i64[2]={2,2} i32[2,2]={1,2,3,4} axis=1 reduce=add -> @0={0,0,3,0,0,7}",
    "i32[2,3] i64[2]={2,2} i32[2,2]={1,2,3,4} along=(0) reduce=add -> @0={0,0,4,0,0,6}",
    ("f32[2,1]={7} i64[3]={1,-1,1} f32[3,1]={1,50,2} reduce=mean include_self=false "
     "index_mode=padded -> @0={7,1.5}"),
    "f32[1,9]={16777216} i64[3] f32[3,9]={1} reduce=mean -> @0={4194305}",
    "f32[1,9]={3e38} i64[1] f32[1,9]={3e38} reduce=mean -> @0={3e38}",
    ("f32[2,8]/[9,1]={1} i64[3]={1,0,1} f32[3,8]/[9,1]={2} reduce=add -> "
     "@0={3,3,3,3,3,3,3,3,5,5,5,5,5,5,5,5}"),
    "i32[2,2] i64[3]={1,0,1} i32[]={1} reduce=sum -> @0={1,1,2,2}",
    "f32[1,9]={256} i64[3] bf16[3,9]={1} reduce=add -> @0={259}",
    "f32[1,16]={inf} i64[1] f16[1,16]={-inf,1} reduce=add -> @0={nan,inf}",
    "f64[1,2] i64[2] f32[]={0.5} reduce=add -> @0={1}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] i64[2] f32[2,3] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3,2] i64[2] f32[2] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3,2] i64[2] f16[2,2] -> @0", DOP_ERROR_TYPE, "f16"},
    {"f32[3,2] i64[2] f16[2,2] reduce=max -> @0", DOP_ERROR_TYPE, "only add"},
    {"f64[3,2] i64[2] f16[2,2] reduce=add -> @0", DOP_ERROR_TYPE, "f16"},
    {"f16[3,2] i64[2] f32[2,2] reduce=add -> @0", DOP_ERROR_TYPE, "f32"},
    {"f32[3,2] i64[2] f32[2,2] axis=0 along=(1) -> @0", DOP_ERROR_VALUE, "along"},
    {"u8[3,2] i64[2] u8[2,2] reduce=mean -> @0", DOP_ERROR_TYPE, "mean"},
    {"f32[3,2] i64[2] f32[2,2] reduce=sub include_self=false -> @0", DOP_ERROR_VALUE,
     "include_self"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[3,0] i64[2]={1,3} f32[2,0] reduce=add -> @0", BAD_INDEX(1, 1, 3, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,12] i64[65537] f32[65537,12] -> @0", 65537},
    {"f32[65537,12] i64[65537] f32[65537,12] reduce=add -> @0", 65537},
    {"f32[65537,3,2] i64[4] f32[65537,4,2] axis=1 reduce=add -> @0", 3},
    {"f32[9,16] i64[65537] f16[65537,16] reduce=add -> @0", 9},
    {"f64[65537,3] i32[65537] f32[65537,3] reduce=add -> @0", 65537},
    {"f32[3,65537] i64[4] bf16[4,65537] reduce=add -> @0", 3},
    {"bf16[3,65537] i64[4] bf16[4,65537] reduce=add -> @0", 3},
    {0},
};

static const plain_call giants[] = {
    {"u8[251,128] i64[1009] u8[1009,128] reduce=add -> @0", 251},
    {"bf16[1009,4,64] i32[8] bf16[1009,8,64] axis=1 reduce=mean -> @0", 4},
    {0},
};

const record push_rows_record = {
    .op = "push_rows",
    .kinds = row_kinds,
    .sample = sample_push_rows,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
