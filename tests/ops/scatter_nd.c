#include "records/indexed.h"
#include "records/record.h"

static void sample_scatter_nd(draw *d, int kind, call *c) {
  const geometry g = draw_tuple_geometry(d, kind, 0);
  finish_write(d, c, &g, tuple_targets);
}

static void reference(call *c) { write_targets(c, tuple_targets(c)); }

static const char *const examples[] = {
    "i32[2,2] i64[3,2]={1,0,0,1,1,0} i32[3]={5,6,7} -> @0={0,6,7,0}",
    "i32[2,2]={1} i64[2,1]={1} i32[2,2]={2,3,4,5} reduce=mul -> i32[2,2]={1,1,8,15}",
    "i32[2,2] i64[2,2]={0,-1,1,1} i32[2]={5,6} index_mode=padded -> @0={0,0,0,6}",
    "i32[2,2] i64[2,1]={1,1} i32[]={3} reduce=amax -> @0={0,0,3,3}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2,3] i64[4,1] f32[4] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[2,3] i64[4,3] f32[4] -> @0", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[4,2] i32[4] -> @0", DOP_ERROR_TYPE, "src"},
    {"f32[2,3] i64[4,2] f32[4] axis=0 -> @0", DOP_ERROR_NOT_FOUND, "axis"},
    {"i64[2,3] i64[4,2] i64[4] reduce=div -> @0", DOP_ERROR_TYPE, "div"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[2,3,0] i64[2,2]={1,2,2,3} f32[2,0] -> @0", BAD_INDEX(1, 2, 2, 0, 2)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[300,300] i64[65537,2] f32[65537] reduce=add -> @0", 300},
    {0},
};

static const plain_call giants[] = {
    {"u8[15,15,101] i32[1009,2] u8[1009,101] -> @0", 15},
    {0},
};

const record scatter_nd_record = {
    .op = "scatter_nd",
    .kinds = tuple_kinds,
    .sample = sample_scatter_nd,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
