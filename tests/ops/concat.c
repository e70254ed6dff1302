#include "records/pieces.h"
#include "records/record.h"

static void sample_concat(draw *d, int kind, call *c) { sample_pieces(d, kind, c, true, true); }

static void reference(call *c) { trade_pieces(c, true); }

static const char *const examples[] = {
    "u8[2,1]={1,2} u8[2,0] u8[2,2]={3,4,5,6} axis=1 -> u8[2,3]={1,3,4,2,5,6}",
    "u8[1,2]={1,2} u8[2,2]={3,4,5,6} -> u8[3,2]={1,2,3,4,5,6}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2,3] f32[2,4] -> f32[4,3]", DOP_ERROR_SHAPE, "4"},
    {"f32[2,3] f32[0] -> f32[2,3]", DOP_ERROR_SHAPE, "1"},
    {"f32[] f32[] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2] f16[2] -> f32[4]", DOP_ERROR_TYPE, "f16"},
    {"f32[2] f32[2] axis=1 -> f32[4]", DOP_ERROR_VALUE, "axis"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,2] f32[65537,1] axis=1 -> f32[65537,3]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009,100] u8[1009,29] axis=1 -> u8[1009,129]", 0},
    {0},
};

const record concat_record = {
    .op = "concat",
    .kinds = piece_kinds,
    .sample = sample_concat,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
