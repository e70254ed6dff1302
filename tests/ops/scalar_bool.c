#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "records/record.h"

typedef enum predicate {
  EQ,
  NE,
  LT,
  LE,
  GT,
  GE,
  AND,
  OR,
  XOR,
  CLOSE,
  NOT_CLOSE,
  ABS_LT,
  ABS_LE,
  ABS_GT,
  ABS_GE,
  IS_NAN,
  IS_INF,
  IS_FINITE,
  NOT_FINITE,
  PREDICATES
} predicate;

static const char *const predicate_names[] = {
    "eq",     "ne",     "lt",     "le",        "gt",         "ge",     "and",
    "or",     "xor",    "close",  "not_close", "abs_lt",     "abs_le", "abs_gt",
    "abs_ge", "is_nan", "is_inf", "is_finite", "not_finite", NULL};

enum { FLAT, ROWS, ANY_RANK, SCALAR_TENSOR, PER_ROW, PER_COLUMN, PER_TAD, HOLLOW };
static const char *const kinds[] = {"flat",
                                    "rows",
                                    "any rank",
                                    "a rank-0 scalar tensor",
                                    "a scalar per row",
                                    "a scalar per column",
                                    "a scalar per TAD",
                                    "empty axes",
                                    NULL};

static void add_scalar_tensor(draw *d, int kind, call *c) {
  const array x = c->operands[0];
  extents shape = {0};
  if (kind != SCALAR_TENSOR || one_in(d, 3)) {
    bool spanned[DOP_MAX_RANK];
    for (int axis = 0; axis < x.shape.rank; axis++) {
      spanned[axis] = kind == PER_ROW ? axis == 1 : kind == PER_COLUMN ? axis == 0 : one_in(d, 2);
      if (!spanned[axis] && kind != SCALAR_TENSOR) append_extents(&shape, &x.shape, axis, axis + 1);
    }
    draw_along_spelling(d, c, spanned, x.shape.rank);
    if (kind != SCALAR_TENSOR && one_in(d, 2)) shape = EXTENTS(product(&shape, 0, shape.rank));
  }
  while (shape.rank < DOP_MAX_RANK && one_in(d, 3)) {
    const int axis = (int)draw_between(d, 0, shape.rank);
    for (int moved = shape.rank++; moved > axis; moved--) shape.at[moved] = shape.at[moved - 1];
    shape.at[axis] = 1;
  }
  add_comparable_input(d, c, draw_layout(d, x.dtype, shape, READ_ONLY));
  /* Borrow some of x's elements, so that there are ties. */
  const array *scalars = &c->operands[1];
  for (int64_t i = 0; element_count(&x) > 0 && i < smaller(element_count(scalars), 2000); i++) {
    if (one_in(d, 3)) continue;
    memcpy(scalars->span + byte_of(scalars, i),
           x.span + byte_of(&x, draw_below(d, element_count(&x))), width_of(x.dtype));
  }
}

static void sample_scalar_bool(draw *d, int kind, call *c) {
  static const double tolerances[] = {0,   1e-40,  0x1p-7, 0.5,    1,     2.5,
                                      300, 0x1p53, 0x1p63, 0x1p64, 1e300, INFINITY};
  const dop_dtype dtype = draw_dtype(d, NUMBER_DTYPES);
  int rank = kind == FLAT ? 1 : 2;
  if (kind == ANY_RANK || kind == PER_TAD) rank = draw_rank(d, 0, DOP_MAX_RANK);
  const extents shape =
      kind == HOLLOW ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  const bool has_tensor = kind >= SCALAR_TENSOR && (kind != HOLLOW || one_in(d, 2));
  const predicate test = (predicate)draw_below(d, has_tensor ? IS_NAN : PREDICATES);
  set_word(c, "op", predicate_names[test]);
  if ((test == CLOSE || test == NOT_CLOSE) && !one_in(d, 6))
    set_value(c, "eps", float_value(DRAW_FROM(d, tolerances)));
  add_comparable_input(d, c, draw_layout(d, dtype, shape, READ_ONLY));
  if (has_tensor) {
    add_scalar_tensor(d, kind, c);
  } else if (test < IS_NAN) {
    set_value(c, "scalar", draw_comparable_scalar(d, &c->operands[0]));
  }
  add_output(c, draw_layout(d, DOP_BOOL, shape, WRITABLE));
}

static bool is_close(dop_dtype dtype, long double x, long double s, double eps) {
  if (x == s) return true;
  if (is_float(dtype)) return fabs((double)x - (double)s) <= eps;
  const long double gap = x - s;
  if (fabsl(gap) != eps || isinf(eps)) return fabsl(gap) <= eps;
  /* The rounded gap is eps itself, so the side on which it was rounded decides (Knuth's two-sum).
   */
  const long double s_part = x - gap;
  const long double lost = (x - (gap + s_part)) + (s_part - s);
  return gap > 0 ? lost <= 0 : lost >= 0;
}

static bool holds(predicate test, dop_dtype dtype, long double x, long double s, double eps) {
  switch (test) {
    case EQ: return x == s;
    case NE: return x != s;
    case LT: return x < s;
    case LE: return x <= s;
    case GT: return x > s;
    case GE: return x >= s;
    case AND: return x != 0 && s != 0;
    case OR: return x != 0 || s != 0;
    case XOR: return (x != 0) != (s != 0);
    case CLOSE: return is_close(dtype, x, s, eps);
    case NOT_CLOSE: return !is_close(dtype, x, s, eps);
    case ABS_LT: return fabsl(x) < s;
    case ABS_LE: return fabsl(x) <= s;
    case ABS_GT: return fabsl(x) > s;
    case ABS_GE: return fabsl(x) >= s;
    case IS_NAN: return isnan(x);
    case IS_INF: return isinf(x);
    case IS_FINITE: return isfinite(x);
    default: return !isfinite(x);
  }
}

/* The scalar that each element of x meets, from a tensor of them. */
static unsigned char *spread_scalars(const call *c) {
  const array *scalars = &c->operands[1];
  array view = {.dtype = scalars->dtype, .shape = c->operands[0].shape};
  bool spanned[DOP_MAX_RANK];
  spanned_axes(c, spanned);
  int64_t stride = element_count(scalars) > 1;
  for (int axis = view.shape.rank - 1; axis >= 0; axis--) {
    if (spanned[axis]) continue;
    view.strides[axis] = stride;
    stride *= view.shape.at[axis];
  }
  unsigned char *packed = pack_elements(scalars, scalars->span);
  unsigned char *spread = pack_elements(&view, packed);
  free(packed);
  return spread;
}

static long double attribute_scalar(const call *c, dop_dtype dtype) {
  const dop_value *scalar = get_value(c, "scalar");
  if (!scalar) return 0;
  if (!is_float(dtype)) return exact_scalar(scalar);
  unsigned char rounded[MAX_WIDTH];
  store_scalar(dtype, rounded, scalar);
  return load_float(dtype, rounded);
}

static void reference(call *c) {
  const dop_dtype dtype = c->operands[0].dtype;
  const size_t width = width_of(dtype);
  const int64_t count = element_count(&c->operands[0]);
  const predicate test = (predicate)get_choice(c, "op", predicate_names);
  const double eps = get_value(c, "eps") ? (double)exact_scalar(get_value(c, "eps")) : 1e-5;
  const long double scalar = attribute_scalar(c, dtype);
  unsigned char *x = pack_elements(&c->operands[0], c->operands[0].span);
  unsigned char *scalars = c->input_count > 1 ? spread_scalars(c) : NULL;
  for (int64_t i = 0; i < count; i++) {
    const long double s = scalars ? load_exact(dtype, scalars + i * width) : scalar;
    output_of(c, 0)->result[i] = holds(test, dtype, load_exact(dtype, x + i * width), s, eps);
  }
  free(scalars);
  free(x);
}

static const char *const examples[] = {
    "bf16[1]={0.10009765625} op=eq scalar=0.1 -> bool[1]={1}",
    "bf16[1]={0.10009765625} op=gt scalar=0.1 -> bool[1]={0}",
    "f16[2]={65504,inf} op=lt scalar=1e9 -> bool[2]={1,0}",
    "f32[3]={nan,-0.0,1} op=ne scalar=0 -> bool[3]={1,0,1}",
    "f32[3]={nan,-0.0,1} op=and scalar=nan -> bool[3]={1,0,1}",
    "i32[2]={0,5} op=xor scalar=0.5 -> bool[2]={1,0}",
    "i32[2]={0,5} op=or scalar=0 -> bool[2]={0,1}",
    "i64[2]={9007199254740993,9007199254740992} op=gt scalar=9007199254740992.0 -> bool[2]={1,0}",
    "i64[1]={9223372036854775807} op=lt scalar=0x1p63 -> bool[1]={1}",
    "u8[2]={0,255} op=ge scalar=-1 -> bool[2]={1}",
    "i8[2]={-1,127} op=le scalar=18446744073709551615 -> bool[2]={1}",
    "i32[3]={1,2,3} op=le scalar=2.5 -> bool[3]={1,1,0}",
    "i8[2]={-128,127} op=abs_gt scalar=127 -> bool[2]={1,0}",
    "i64[1]={-9223372036854775808} op=abs_ge scalar=9223372036854775808 -> bool[1]={1}",
    "f64[3]={-2,1,nan} op=abs_lt scalar=2 -> bool[3]={0,1,0}",
    "f64[3]={-2,1,nan} op=abs_le scalar=2 -> bool[3]={1,1,0}",
    "f64[3]={1.000001,1.0001,nan} op=close scalar=1 -> bool[3]={1,0,0}",
    "f32[2]={inf,-inf} op=not_close scalar=inf -> bool[2]={0,1}",
    ("i64[2]={9223372036854775807,9223372036854775805} op=close scalar=0x1p63 eps=2 -> "
     "bool[2]={1,0}"),
    "i32[2]={1,-1} op=close scalar=-1e-300 eps=1 -> bool[2]={0,1}",
    "bool[2]={#00,#80} op=eq scalar=1 -> bool[2]={0,1}",
    "f16[3]={nan,-inf,1} op=is_nan -> bool[3]={1,0,0}",
    "f16[3]={nan,-inf,1} op=is_inf -> bool[3]={0,1,0}",
    "f16[3]={nan,-inf,1} op=not_finite -> bool[3]={1,1,0}",
    "i16[1]={#7c00} op=is_finite -> bool[1]={1}",
    "i32[2,2]={1,2,3,4} i32[2]={1,4} op=gt along=(1) -> bool[2,2]={0,1,0,0}",
    "i32[2,2]={1,2,3,4} i32[2]={1,4} op=gt along=(0) -> bool[2,2]={0,0,1,0}",
    "i32[2,2]={1,2,3,4} i32[1]={2} op=gt -> bool[2,2]={0,0,1,1}",
    "i32[2,2]={1,2,3,4} i32[1,1]={2} op=gt along=(0) -> bool[2,2]={0,0,1,1}",
    "i32[2,2]={1,2,3,4} i32[2,1]={1,4} op=gt along=(1) -> bool[2,2]={0,1,0,0}",
    "i32[2,1,2]={1,2,3,4} i32[1,2,2]/[9,1,2]={0,2,2,4} op=gt along=(1) -> bool[2,1,2]={1,0,1,0}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[2] scalar=1 -> bool[2]", DOP_ERROR_TYPE, "op"},
    {"f32[2] op=greater scalar=1 -> bool[2]", DOP_ERROR_VALUE, "greater"},
    {"f32[2] op=gt -> bool[2]", DOP_ERROR_VALUE, "scalar"},
    {"f32[2] f32[] op=gt scalar=1 -> bool[2]", DOP_ERROR_VALUE, "scalar"},
    {"f32[2] op=is_nan scalar=1 -> bool[2]", DOP_ERROR_VALUE, "scalar"},
    {"f32[2] f32[] op=is_inf -> bool[2]", DOP_ERROR_VALUE, "scalar"},
    {"f32[2] op=gt scalar=1 along=(0) -> bool[2]", DOP_ERROR_VALUE, "along"},
    {"f32[2] op=gt scalar=1+1i -> bool[2]", DOP_ERROR_VALUE, "scalar"},
    {"f32[2] op=close scalar=1 eps=-1 -> bool[2]", DOP_ERROR_VALUE, "eps"},
    {"f32[2] op=close scalar=1 eps=nan -> bool[2]", DOP_ERROR_VALUE, "eps"},
    {"f32[2] f64[] op=gt -> bool[2]", DOP_ERROR_TYPE, "f64"},
    {"f32[2] f32[2] op=gt -> bool[2]", DOP_ERROR_SHAPE, "scalar"},
    {"f32[2,3] f32[3] op=gt along=(1) -> bool[2,3]", DOP_ERROR_SHAPE, "scalar"},
    {"f32[2,3,4] f32[3,2] op=gt along=(2) -> bool[2,3,4]", DOP_ERROR_SHAPE, "scalar"},
    {"complex64[2] op=eq scalar=1 -> bool[2]", DOP_ERROR_TYPE, "complex64"},
    {"f8_e4m3fn[2] op=is_nan -> bool[2]", DOP_ERROR_TYPE, "f8_e4m3fn"},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,3] f32[65537] op=gt along=(1) -> bool[65537,3]", 0},
    {0},
};

static const plain_call giants[] = {
    {"u8[1009] op=gt scalar=100 -> bool[1009]", 0},
    {"u8[1009,101] u8[1009] op=gt along=(1) -> bool[1009,101]", 0},
    {0},
};

const record scalar_bool_record = {
    .op = "scalar_bool",
    .kinds = kinds,
    .sample = sample_scalar_bool,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
    .giants = giants,
};
