#include "records/indexed.h"
#include "records/record.h"

static void sample_gather(draw *d, int kind, call *c) {
  const geometry g = draw_element_geometry(d, kind, c);
  finish_read(d, c, &g);
}

static void reference(call *c) { read_targets(c, element_targets(c)); }

static const char *const examples[] = {
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={2,0,1,1} axis=1 -> i32[2,2]={3,1,5,5}",
    "i32[2,3]={1,2,3,4,5,6} i32[1,2]={1,0} -> i32[1,2]={4,2}",
    "u8[3]={1,2,3} i64[2]={-1,-3} index_mode=signed -> u8[2]={3,1}",
    "u8[3]={1,2,3} i64[2]={-100,2} index_mode=padded fill=9 -> u8[2]={9,3}",
    "u8[3]={1,2,3} i64[2]={-5,7} index_mode=clamp -> u8[2]={1,3}",
    "f32[3]={1,2,3} i32[3]={3,-1,1} index_mode=skip -> f32[3]={0,0,2}",
    "f16[2]={#7d01,#8000} i32[2]={1,0} -> f16[2]={#8000,#7d01}",
    "f32[2,0] i64[2,1]={0} axis=1 index_mode=skip fill=-1.5 -> f32[2,1]={-1.5}",
    "u8[3]={1,2,3} i8[2]={-1,1} index_mode=signed -> u8[2]={3,2}",
    "u8[3]={1,2,3} u8[2]={255,1} index_mode=clamp -> u8[2]={3,2}",
    "u8[3]={1,2,3} u32[1]={4294967295} index_mode=clamp -> u8[1]={3}",
    "u8[3]={1,2,3} u64[2]={#ffffffffffffffff,#8000000000000000} index_mode=clamp -> u8[2]={3,3}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3,2] i64[4] -> f32[4,2]", DOP_ERROR_SHAPE, "use pull_rows"},
    {"f32[] i64[1] -> f32[1]", DOP_ERROR_SHAPE, "rank"},
    {"f32[] i64[] -> f32[]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2,3] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[3,3] axis=1 -> f32[3,3]", DOP_ERROR_SHAPE, "index"},
    {"f32[3] f32[2] -> f32[2]", DOP_ERROR_TYPE, "index"},
    {"f32[3] bool[2] -> f32[2]", DOP_ERROR_TYPE, "nonzero"},
    {"f32[3] i64[2] axis=1 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=-2 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=4294967296 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=0.0 -> f32[2]", DOP_ERROR_TYPE, "axis"},
    {"f32[3] i64[2] index_mode=wrap -> f32[2]", DOP_ERROR_VALUE, "strict"},
    {"u8[3] i64[2] fill=256 -> u8[2]", DOP_ERROR_VALUE, "fill"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"i32[3] u8[2]={0,255} index_mode=padded -> i32[2]", BAD_INDEX(1, 1, 255, 0, 3)},
    {"i32[3] u64[2]={0,#ffffffffffffffff} index_mode=signed -> i32[2]",
     BAD_INDEX(1, 1, INT64_MAX, -3, 3)},
    {"i32[3]={1,2,3} i64[2]={0,3} -> i32[2]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"i32[3] i64[3]={-3,-4,3} index_mode=signed -> i32[3]", BAD_INDEX(1, 1, -4, -3, 3)},
    {"i32[3] i64[2]={-9,3} index_mode=padded -> i32[2]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"i32[0] i64[2] index_mode=clamp -> i32[2]", BAD_INDEX(1, 0, 0, 0, 0)},
    {"i32[3] i64[1]={4294967297} -> i32[1]", BAD_INDEX(1, 0, 4294967297, 0, 3)},
    {"i32[3,2] i32[2,2]/[1,2]={0,8,9,0} -> i32[2,2]", BAD_INDEX(1, 1, 8, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537] i32[65537] -> f32[65537]", 65537},
    {"f32[65537,3] i64[65537,2] axis=1 -> f32[65537,2]", 3},
    {"f32[3,65537] i64[2,65537] -> f32[2,65537]", 3},
    {"f32[65537,2,8] i64[65537,3,8]/[3,1,0] axis=1 -> f32[65537,3,8]", 2},
    {0},
};

static const plain_call giants[] = {
    {"u8[251] i32[1009] -> u8[1009]", 251},
    {"u8[1009,61] i32[1009,64]/[0,1] axis=1 -> u8[1009,64]", 61},
    {0},
};

const record gather_record = {
    .op = "gather",
    .kinds = element_kinds,
    .sample = sample_gather,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
