#include "records/indexed.h"
#include "records/record.h"

static void sample_scatter_add(draw *d, int kind, call *c) {
  const geometry g = draw_element_geometry(d, kind, c);
  finish_write(d, c, &g, element_targets);
}

static void reference(call *c) { write_targets(c, element_targets(c)); }

static const char *const examples[] = {
    "f32[2,2] i64[3,2]/[1,0]={1,1,0,0,1,1} f32[3,2]={1,2,3,4,5,6} -> @0={3,4,6,8}",
    "f32[1] i64[3] f32[3]={16777216,1,-16777216} -> @0={0}",
    "bf16[1] i64[300] bf16[300]={1} -> @0={300}",
    "f16[1] i64[4096] f16[4096]={1} -> @0={4096}",
    "i32[2] i64[100000]={0,1} i32[100000]={1} -> @0={50000}",
    "f32[1] i64[3] f16[3]={60000,60000,1} -> @0={120001}",
    "f32[2]={7} i32[2] f16[2]={#0001} include_self=false -> @0={0x1p-23,7}",
    "f64[1]={1} i64[2] f32[2]={16777216,1} -> @0={16777218}",
    "f32[2]={#ffc00001} i64[1] bf16[1]={#ffc1} -> @0={nan,#ffc00001}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] i64[4,2] f32[4,2,2] -> @0", DOP_ERROR_SHAPE, "use push_rows"},
    {"f32[3,2] i64[4] f32[4,2] -> @0", DOP_ERROR_SHAPE, "use push_rows with reduce = \"add\""},
    {"f32[3] i64[2] f32[2] reduce=add -> @0", DOP_ERROR_NOT_FOUND, "reduce"},
    {"complex128[3] i64[2] complex128[2] -> @0", DOP_ERROR_TYPE, "complex128"},
    {"f32[3] i64[2] f32[1] -> @0", DOP_ERROR_SHAPE, "src"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"i32[3,4] i32[2,4]/[1,0]={0,0,0,0,5,5,5,5} i32[2,4]={1} -> @0", BAD_INDEX(1, 4, 5, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537] i32[65537] f32[65537] -> @0", 65537},
    {"f32[65537,3] i64[65537,4] f32[65537,4] axis=1 -> @0", 3},
    {0},
};

static const plain_call giants[] = {
    {"u8[251] i32[1009] u8[1009] -> @0", 251},
    {"f16[1009,16] i32[1009,64]/[0,1] f16[1009,64] axis=1 -> @0", 16},
    {0},
};

const record scatter_add_record = {
    .op = "scatter_add",
    .kinds = element_kinds,
    .sample = sample_scatter_add,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
