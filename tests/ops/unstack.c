#include "records/pieces.h"
#include "records/record.h"

static void sample_unstack(draw *d, int kind, call *c) { sample_pieces(d, kind, c, false, false); }

static void reference(call *c) { trade_pieces(c, false); }

static const char *const examples[] = {
    "i32[3]={1,2,3} axis=-1 -> i32[]={1} i32[]={2} i32[]={3}",
    "u8[2,2]={1,2,3,4} axis=1 -> u8[2]={1,3} u8[2]={2,4}",
    "f32[0,3] ->",
    NULL,
};

static const refusal refusals[] = {
    {"f32[] -> f32[]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2,3] axis=2 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[2,3] -> f32[3]", DOP_ERROR_ARGUMENT, "output"},
    {"f32[2,3] -> f32[3] f32[3] f32[3]", DOP_ERROR_ARGUMENT, "output"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,2,3] axis=1 -> f32[65537,3] f32[65537,3]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009,3] axis=1 -> u8[1009] u8[1009] u8[1009]", 0},
    {0},
};

const record unstack_record = {
    .op = "unstack",
    .kinds = piece_kinds,
    .sample = sample_unstack,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
