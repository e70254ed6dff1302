#include "records/indexed.h"
#include "records/record.h"

static void sample_scatter(draw *d, int kind, call *c) {
  const geometry g = draw_element_geometry(d, kind, c);
  finish_write(d, c, &g, element_targets);
}

static void reference(call *c) { write_targets(c, element_targets(c)); }

static const char *const examples[] = {
    "i32[2] i64[3]={1} i32[3]={5,6,7} -> @0={0,7}",
    "i32[2,3]={9} i64[2,1]={2,0} i32[2,1]={1,2} axis=1 -> i32[2,3]={9,9,1,2,9,9}",
    "f32[1]={1} i64[2] f32[2]={nan,2} reduce=max -> @0={#7fc00000}",
    "f32[2]={#ffc00123} i64[1] f32[1]={1} reduce=add -> @0={#7fc00000,#ffc00123}",
    "f16[1] i64[1] f16[1]={#fd01} reduce=add include_self=false -> @0={#7e00}",
    "f32[1] i64[2] f32[2]={-7,-2} reduce=max include_self=false -> @0={-2}",
    "f32[2]={0.0,-0.0} i64[2]={0,1} f32[2]={-0.0,0.0} reduce=min -> @0={-0.0}",
    "f32[2]={0.0,-0.0} i64[2]={0,1} f32[2]={-0.0,0.0} reduce=max -> @0={0.0}",
    "f32[1]={5} i64[1] f32[1]={-0.0} reduce=add include_self=false -> @0={-0.0}",
    "bf16[1] i64[600] bf16[600]={1,0} reduce=mean include_self=false -> @0={0.5}",
    /* A mean sums in f64, and rounds once. */
    "f32[1]={16777216} i64[3] f32[3]={1,-16777216,1} reduce=mean -> @0={0.5}",
    "f32[1]={3e38} i64[1] f32[1]={3e38} reduce=mean -> @0={3e38}",
    "bf16[1]={4} i64[3] bf16[3]={0.015625,1e-12,0} reduce=mean -> @0={#3f81}",
    "f16[1]={4} i64[3] f16[3]={#1800,#0001,0} reduce=mean -> @0={#3c01}",
    "f64[2]={3,8} i64[2] f64[2]={4,5} reduce=mean -> @0={4,8}",
    "f64[1]={24} i64[2] f64[2]={2,3} reduce=div -> @0={4}",
    "u8[1]={1} i64[2] u8[2]={2,3} reduce=sub -> @0={252}",
    "i8[1]={64} i64[1] i8[1]={2} reduce=mul -> @0={-128}",
    "u64[1]={1} i64[1] u64[1]={18446744073709551615} reduce=max -> @0={18446744073709551615}",
    "bool[3]={#00,#04,#07} i64[2]={0,1} bool[2]={#02,#02} reduce=min -> @0={0,1,#07}",
    "bool[1] i64[1] bool[1]={#82} -> @0={#82}",
    "f32[1]={#00000001} i64[1] f32[1]={#00000002} reduce=add -> @0={#00000003}",
    "i32[1]={2} i64[2] i32[2]={3,4} reduce=sum -> @0={9}",
    "i32[1]={2} i64[2] i32[2]={3,4} reduce=prod -> @0={24}",
    "i32[1]={2} i64[2] i32[2]={1,4} reduce=amin -> @0={1}",
    "i32[1]={2} i64[2] i32[2]={4,3} reduce=amax -> @0={4}",
    "f32[3] i64[2]={2,0} f32[]={7} -> @0={7,0,7}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] i64[4] f32[4,2] -> @0", DOP_ERROR_SHAPE, "use push_rows"},
    {"f32[3] i64[2] f64[2] -> @0", DOP_ERROR_TYPE, "src"},
    {"f32[3] i64[2] f32[3] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3] i64[2] f32[1] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3] bool[3] f32[3] -> @0", DOP_ERROR_TYPE, "nonzero"},
    {"f32[] i64[] f32[] -> @0", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i64[2,3] f32[2,3] -> @0", DOP_ERROR_SHAPE, "index"},
    {"i32[3] i64[2] i32[2] reduce=div -> @0", DOP_ERROR_TYPE, "div"},
    {"i32[3] i64[2] i32[2] reduce=mean -> @0", DOP_ERROR_TYPE, "mean"},
    {"bool[3] i64[2] bool[2] reduce=sub -> @0", DOP_ERROR_TYPE, "sub"},
    {"complex64[3] i64[2] complex64[2] reduce=add -> @0", DOP_ERROR_TYPE, "complex64"},
    {"f8_e5m2[3] i64[2] f8_e5m2[2] reduce=max -> @0", DOP_ERROR_TYPE, "f8_e5m2"},
    {"f32[3] i64[2] f32[2] reduce=sub include_self=false -> @0", DOP_ERROR_VALUE, "include_self"},
    {"f32[3] i64[2] f32[2] reduce=div include_self=false -> @0", DOP_ERROR_VALUE, "include_self"},
    {"f32[3] i64[2] f32[2] reduce=plus -> @0", DOP_ERROR_VALUE, "add"},
    {"f32[3] i64[2] f32[2] reduce=1 -> @0", DOP_ERROR_TYPE, "reduce"},
    {"f32[2] i64[2] f32[2] -> @2", DOP_ERROR_OVERLAP, "src"},
    {"f32[3]/[0] i64[2] f32[2] -> @0", DOP_ERROR_OVERLAP, "out"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"i32[3] i64[3]={0,3,-1} i32[3]={1} -> @0", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[0] i64[1] f32[1] reduce=mean index_mode=clamp -> @0", BAD_INDEX(1, 0, 0, 0, 0)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537] i32[65537] f32[65537] -> @0", 65537},
    {"f32[65537,3] i64[65537,2] f32[65537,2] axis=1 -> @0", 3},
    {"f16[3,65537] i64[2,65537] f16[2,65537] reduce=mean -> f16[3,65537]", 3},
    {"f32[1] i32[65537] f32[65537] reduce=mean -> @0", 1},
    {0},
};

static const plain_call giants[] = {
    {"u8[251] i32[1009] u8[1009] -> @0", 251},
    {"u8[1009,67] i32[1009,64]/[0,1] u8[1009,64] axis=1 -> @0", 67},
    {0},
};

const record scatter_record = {
    .op = "scatter",
    .kinds = element_kinds,
    .sample = sample_scatter,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
