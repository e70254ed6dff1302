#include "records/pieces.h"
#include "records/record.h"

static void sample_split(draw *d, int kind, call *c) { sample_pieces(d, kind, c, false, true); }

static void reference(call *c) { trade_pieces(c, false); }

static const char *const examples[] = {
    "u8[2,3]={1,2,3,4,5,6} axis=1 sizes=(1,0,2) -> u8[2,1]={1,4} u8[2,0] u8[2,2]={2,3,5,6}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[4] -> f32[4]", DOP_ERROR_TYPE, "sizes"},
    {"f32[4] sizes=(1,2) -> f32[1] f32[2]", DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(5,-1) -> f32[5] f32[1]", DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(9223372036854775807,9223372036854775807,6) -> f32[1] f32[1] f32[2]",
     DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(4) axis=1 -> f32[4]", DOP_ERROR_VALUE, "axis"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,3] axis=1 sizes=(2,1) -> f32[65537,2] f32[65537,1]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009,128] axis=1 sizes=(112,16) -> u8[1009,112] u8[1009,16]", 0},
    {0},
};

const record split_record = {
    .op = "split",
    .kinds = piece_kinds,
    .sample = sample_split,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
