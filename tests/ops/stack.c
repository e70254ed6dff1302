#include "records/pieces.h"
#include "records/record.h"

static void sample_stack(draw *d, int kind, call *c) { sample_pieces(d, kind, c, true, false); }

static void reference(call *c) { trade_pieces(c, true); }

static const char *const examples[] = {
    "i32[]={1} i32[]={2} i32[]={3} axis=-1 -> i32[3]={1,2,3}",
    "u8[2]={1,2} u8[2]/[-1]={3,4} -> u8[2,2]={1,2,3,4}",
    "u8[2]={1,2} u8[2]/[3]={3,4} axis=1 -> u8[2,2]={1,3,2,4}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2] f32[3] -> f32[2,2]", DOP_ERROR_SHAPE, "3"},
    {"f32[2] f32[2,1] -> f32[2,2]", DOP_ERROR_SHAPE, "1"},
    {"f32[2] i32[2] -> f32[2,2]", DOP_ERROR_TYPE, "i32"},
    {"f32[2] f32[2] axis=2 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"f32[2] f32[2] axis=-3 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"u8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] -> u8[1]",
     DOP_ERROR_SHAPE, "32"},
    {"-> f32[0]", DOP_ERROR_ARGUMENT, "input"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,2] f32[65537,2] axis=1 -> f32[65537,2,2]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009] u8[1009] u8[1009] axis=1 -> u8[1009,3]", 0},
    {"u8[1009] -> u8[1,1009]", 0},
    {0},
};

const record stack_record = {
    .op = "stack",
    .kinds = piece_kinds,
    .sample = sample_stack,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
