#include "records/indexed.h"
#include "records/record.h"

static void sample_scatter_fill(draw *d, int kind, call *c) {
  const geometry g = draw_element_geometry(d, kind, c);
  finish_write(d, c, &g, element_targets);
}

static void reference(call *c) { write_targets(c, element_targets(c)); }

static const char *const examples[] = {
    "f32[2,3] i64[2,1]={2,0} value=-1.5 axis=1 -> @0={0,0,-1.5,-1.5,0,0}",
    "i64[1] i64[1] value=9007199254740993 -> @0={9007199254740993}",
    "u64[1] i64[1] value=18446744073709551615 -> @0={#ffffffffffffffff}",
    "i8[1] i64[1] value=-128.0 -> @0={#80}",
    "bool[1] i64[1] value=true -> @0={#01}",
    "bf16[1] i64[1] value=0.1 -> @0={#3dcd}",
    /* Each is just over a tie that rounding through a wider float would land on. */
    "bf16[1] i64[1] value=1.003906250001 -> @0={#3f81}",
    "f16[1] i64[1] value=1.000488281251 -> @0={#3c01}",
    "f32[1] i64[1] value=1152921573326323713 -> @0={#5d800001}",
    "f16[1] i64[1] value=2049 -> @0={#6800}",
    "f16[1] i64[1] value=65519.9 -> @0={#7bff}",
    "f16[1] i64[1] value=3e-8 -> @0={#0001}",
    "f16[1] i64[1] value=-1e-30 -> @0={#8000}",
    "f16[1] i64[1] value=-inf -> @0={#fc00}",
    "f64[1] i64[1] value=-nan -> @0={#7ff8000000000000}",
    "f8_e4m3fn[1] i64[1] value=464 -> @0={#7e}",
    "f8_e4m3fn[1] i64[1] value=nan -> @0={#7f}",
    "f8_e5m2[1] i64[1] value=-57344 -> @0={#fb}",
    "f8_e5m2[1] i64[1] value=nan -> @0={#7e}",
    "complex64[1] i64[1] value=1-2i -> @0={#c00000003f800000}",
    "i32[1] i64[1] value=3+0i -> @0={3}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3] i64[2] -> @0", DOP_ERROR_TYPE, "value"},
    {"f32[3] i64[2] value=one -> @0", DOP_ERROR_TYPE, "value"},
    {"f32[3] i64[2,1] value=1 -> @0", DOP_ERROR_SHAPE, "index"},
    {"i32[3] i64[2] value=0.5 -> @0", DOP_ERROR_VALUE, "i32"},
    {"i32[3] i64[2] value=nan -> @0", DOP_ERROR_VALUE, "value"},
    {"i32[3] i64[2] value=2147483648 -> @0", DOP_ERROR_VALUE, "value"},
    {"i8[3] i64[2] value=-129 -> @0", DOP_ERROR_VALUE, "value"},
    {"u64[3] i64[2] value=-1 -> @0", DOP_ERROR_VALUE, "value"},
    {"u64[3] i64[2] value=0x1p64 -> @0", DOP_ERROR_VALUE, "value"},
    {"i64[3] i64[2] value=0x1p63 -> @0", DOP_ERROR_VALUE, "value"},
    {"i64[3] i64[2] value=9223372036854775808 -> @0", DOP_ERROR_VALUE, "value"},
    {"bool[3] i64[2] value=2 -> @0", DOP_ERROR_VALUE, "value"},
    {"f16[3] i64[2] value=65520 -> @0", DOP_ERROR_VALUE, "f16"},
    {"bf16[3] i64[2] value=3.4e38 -> @0", DOP_ERROR_VALUE, "value"},
    {"f32[3] i64[2] value=-1e39 -> @0", DOP_ERROR_VALUE, "value"},
    {"f32[3] i64[2] value=1+1i -> @0", DOP_ERROR_VALUE, "value"},
    {"complex64[3] i64[2] value=1+1e39i -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e4m3fn[3] i64[2] value=465 -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e4m3fn[3] i64[2] value=inf -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e5m2[3] i64[2] value=61440 -> @0", DOP_ERROR_VALUE, "value"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"i32[3] i64[3]={0,1,-1} value=1 -> @0", BAD_INDEX(1, 2, -1, 0, 3)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,3] i64[65537,1] axis=1 value=2 -> @0", 3},
    {"f32[65537] i64[65537] value=2 -> @0", 65537},
    {0},
};

static const plain_call giants[] = {
    {"u8[2000] i32[1009] value=7 -> @0", 2000},
    {"u8[1009,64] i32[1009,3] value=7 axis=1 -> u8[1009,64]", 64},
    {0},
};

const record scatter_fill_record = {
    .op = "scatter_fill",
    .kinds = element_kinds,
    .sample = sample_scatter_fill,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
