#include "records/indexed.h"
#include "records/record.h"

static void sample_gather_nd(draw *d, int kind, call *c) {
  const int batch_rank = one_in(d, 2) ? 0 : (int)draw_between(d, 1, 2);
  const geometry g = draw_tuple_geometry(d, kind, batch_rank);
  if (batch_rank > 0 || one_in(d, 2)) set_value(c, "batch_dims", int_value(batch_rank));
  finish_read(d, c, &g);
}

static void reference(call *c) { read_targets(c, tuple_targets(c)); }

static const char *const examples[] = {
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={1,2,0,1} -> i32[2]={6,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[1]={1} -> i32[3]={4,5,6}",
    "i32[2,3]={1,2,3,4,5,6} i64[2,1]={2,0} batch_dims=1 -> i32[2]={3,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={1,3,1,0} index_mode=skip fill=-1 -> i32[2]={-1,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={-2,-1} index_mode=signed -> i32[]={3}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2,3] i64[4,3] -> f32[4]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[4,0] -> f32[4,2,3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[] -> f32[3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[3,1] batch_dims=1 -> f32[3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[2,2] batch_dims=1 -> f32[2]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[2,1] batch_dims=-1 -> f32[2]", DOP_ERROR_VALUE, "batch_dims"},
    {"f32[2,3] i64[2,1] batch_dims=2 -> f32[2]", DOP_ERROR_VALUE, "batch_dims"},
    {"f32[2,3] f16[2,1] -> f32[2,3]", DOP_ERROR_TYPE, "index"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[2,3] i64[2]={-1,3} index_mode=padded -> f32[]", BAD_INDEX(1, 1, 3, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,3,2] i64[65537,1] batch_dims=1 -> f32[65537,2]", 3},
    {"f32[300,300] i64[65537,2] -> f32[65537]", 300},
    {0},
};

static const plain_call giants[] = {
    {"u8[15,15,101] i32[1009,2] -> u8[1009,101]", 15},
    {0},
};

const record gather_nd_record = {
    .op = "gather_nd",
    .kinds = tuple_kinds,
    .sample = sample_gather_nd,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
