#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "records/record.h"

static const char *const kinds[] = {"to a float",
                                    "to a half type",
                                    "to an 8-bit float",
                                    "to a signed integer",
                                    "to an unsigned integer or bool",
                                    NULL};
static const dop_dtype targets[][5] = {{DOP_F32, DOP_F64},
                                       {DOP_F16, DOP_BF16},
                                       {DOP_F8_E4M3FN, DOP_F8_E5M2},
                                       {DOP_I8, DOP_I16, DOP_I32, DOP_I64},
                                       {DOP_U8, DOP_U16, DOP_U32, DOP_U64, DOP_BOOL}};

static void sample_cast(draw *d, int kind, call *c) {
  dop_dtype from = DOP_COMPLEX64;
  dop_dtype to = 0;
  while (is_complex(from)) from = draw_dtype(d, ALL_DTYPES);
  while (!to) to = DRAW_FROM(d, targets[kind]);
  const extents shape = one_in(d, 20) ? draw_hollow_shape(d, (int)draw_below(d, 4))
                                      : draw_shape(d, draw_rank(d, 1, DOP_MAX_RANK), d->budget);
  const array x = draw_layout(d, from, shape, READ_ONLY);
  set_word(c, "dtype", dop_dtype_name(to));
  if (!one_in(d, 3)) set_flag(c, "saturate", !one_in(d, 4));
  if (is_f8(from) || one_in(d, 3)) {
    add_drawn_input(d, c, x, ASSIGN);
  } else {
    add_comparable_input(d, c, x);
  }
  add_output(c, draw_layout(d, to, shape, WRITABLE));
}

static long double value_of(dop_dtype dtype, const unsigned char *element) {
  if (!is_f8(dtype)) return load_exact(dtype, element);
  if (dtype == DOP_F8_E5M2) return load_float(DOP_F16, (unsigned char[]){0, *element});
  const int exponent = *element >> 3 & 15;
  const int fraction = *element & 7;
  if (exponent == 15 && fraction == 7) return NAN;
  const double size = exponent ? ldexp(8 + fraction, exponent - 10) : ldexp(fraction, -9);
  return *element >> 7 ? -size : size;
}

static long double within(long double value, long double lowest, long double highest) {
  return value < lowest ? lowest : value > highest ? highest : value;
}

static void store_integer(dop_dtype to, void *element, long double value, bool clamps) {
  const long double span = 2 * (long double)(UINT64_C(1) << ((8 * width_of(to) - 1) & 63));
  const long double lowest = is_signed(to) ? -span / 2 : 0;
  if (clamps) value = isnan(value) ? 0 : within(value, lowest, lowest + span - 1);
  store_bits(to, element, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
}

static double largest_of(dop_dtype dtype) {
  switch (dtype) {
    case DOP_F8_E4M3FN: return 448;
    case DOP_F8_E5M2: return 57344;
    case DOP_F16: return 65504;
    case DOP_BF16: return 255 * 0x1p120;
    case DOP_F32: return FLT_MAX;
    default: return DBL_MAX;
  }
}

static void store_real(dop_dtype from, dop_dtype to, void *element, long double value,
                       bool clamps) {
  if (clamps) value = within(value, -largest_of(to), largest_of(to));
  /* 464 is a tie between the largest value and the place of the NaN, and the former is even. */
  if (to == DOP_F8_E4M3FN && fabsl(value) > 464) value = NAN;
  dop_value scalar = float_value((double)value);
  if (is_integral(from) && !isnan(value)) {
    scalar = value < 0 ? int_value((int64_t)value)
                       : (dop_value){.type = DOP_VALUE_UINT, .unsigned_integer = (uint64_t)value};
  }
  store_scalar(to, element, &scalar);
}

static void reference(call *c) {
  const array *x = &c->operands[0];
  const array *out = output_of(c, 0);
  const bool saturate = get_int(c, "saturate", false);
  unsigned char *packed = pack_elements(x, x->span);
  for (int64_t i = 0, count = element_count(x); i < count; i++) {
    const long double value = value_of(x->dtype, packed + i * width_of(x->dtype));
    unsigned char *element = out->result + i * width_of(out->dtype);
    if (out->dtype == DOP_BOOL) {
      *element = value != 0;
    } else if (is_integral(out->dtype)) {
      store_integer(out->dtype, element, value, saturate || !is_integral(x->dtype));
    } else {
      store_real(x->dtype, out->dtype, element, value, saturate);
    }
  }
  free(packed);
}

static const char *const examples[] = {
    "f32[4]={1.00390625,1.01171875,-0.0,#ffc12345} dtype=bf16 -> bf16[4]={#3f80,#3f82,#8000,#7fc0}",
    /* By way of f32, each of these would be rounded twice, and down. */
    "f64[1]={0x1.0100000001p0} dtype=bf16 -> bf16[1]={#3f81}",
    "f64[1]={0x1.0020000001p0} dtype=f16 -> f16[1]={#3c01}",
    "i32[1]={#40400001} dtype=bf16 -> bf16[1]={#4e81}",
    "i64[1]={#4040000000000001} dtype=bf16 -> bf16[1]={#5e81}",
    "u64[1]={#8000008000000001} dtype=f32 -> f32[1]={#5f000001}",
    "f32[4]={65519,65520,-1e9,-inf} dtype=f16 -> f16[4]={65504,inf,-inf,-inf}",
    "f32[3]={65520,-inf,nan} dtype=f16 saturate=true -> f16[3]={65504,-65504,nan}",
    "f64[2]={1e300,-1e300} dtype=f32 saturate=true -> f32[2]={#7f7fffff,#ff7fffff}",
    ("f32[6]={464,465,-inf,0x1p-10,0x1.8p-9,-1} dtype=f8_e4m3fn -> "
     "f8_e4m3fn[6]={#7e,#7f,#7f,0,#02,#b8}"),
    "f32[3]={465,-inf,nan} dtype=f8_e4m3fn saturate=true -> f8_e4m3fn[3]={#7e,#fe,#7f}",
    "f32[4]={61439,61440,0x1p-16,nan} dtype=f8_e5m2 -> f8_e5m2[4]={#7b,#7c,#01,#7e}",
    "f8_e4m3fn[4]={#7e,#ff,#01,#80} dtype=f32 -> f32[4]={448,nan,0x1p-9,-0.0}",
    "f32[6]={-1.9,1.9,300,-300,nan,inf} dtype=i8 -> i8[6]={-1,1,127,-128,0,127}",
    "f64[3]={-0.9,0x1p64,0x1p63} dtype=u64 -> u64[3]={0,#ffffffffffffffff,#8000000000000000}",
    "f32[2]={0x1p63,-inf} dtype=i64 -> i64[2]={#7fffffffffffffff,#8000000000000000}",
    "i32[2]={300,-1} dtype=u8 -> u8[2]={44,255}",
    "i32[2]={300,-1} dtype=u8 saturate=true -> u8[2]={255,0}",
    "u64[1]={#8000000000000000} dtype=i64 saturate=true -> i64[1]={#7fffffffffffffff}",
    "f64[4]={-0.0,1e-320,nan,0.5} dtype=bool -> bool[4]={0,1,1,1}",
    "i64[1]={#100000000} dtype=bool -> bool[1]={1}",
    "bool[]={#02} dtype=f16 -> f16[]={1}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2] -> f16[2]", DOP_ERROR_TYPE, "dtype"},
    {"f32[2] dtype=complex64 -> f16[2]", DOP_ERROR_VALUE, "complex64"},
    {"complex64[2] dtype=f32 -> f32[2]", DOP_ERROR_TYPE, "complex64"},
    {"f32[2] dtype=f16 -> bf16[2]", DOP_ERROR_TYPE, "bf16"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537] dtype=bf16 -> bf16[65537]", 0},
    {"u8[65537,3]/[1,65537] dtype=f32 -> f32[65537,3]", 0},
    {0},
};

static const plain_call giants[] = {{"u8[1009] dtype=f8_e5m2 -> f8_e5m2[1009]", 0}, {0}};

const record cast_record = {
    .op = "cast",
    .kinds = kinds,
    .sample = sample_cast,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
