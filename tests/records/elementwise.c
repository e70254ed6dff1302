/* scalar_bool and where. */
#include <math.h>
#include <string.h>

#include "records/record.h"

enum { FLAT, ROWS, ANY_RANK, SCALAR_TENSOR, PER_ROW, PER_COLUMN, PER_TAD, HOLLOW };
static const char *const scalar_bool_kinds[] = {"flat",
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

enum { WHERE_ONE_SHAPE, WHERE_SCALARS, WHERE_ROWS, WHERE_ANY_RANK, WHERE_HOLLOW };
static const char *const where_kinds[] = {
    "one shape", "a or b of rank 0", "rows and columns broadcast", "any rank", "empty axes", NULL};

static extents draw_broadcast_shape(draw *d, const extents *full) {
  extents shape = {0};
  append_extents(&shape, full, one_in(d, 2) ? 0 : (int)draw_below(d, full->rank + 1), full->rank);
  for (int axis = 0; axis < shape.rank; axis++) {
    if (one_in(d, 3)) shape.at[axis] = 1;
  }
  return shape;
}

static void sample_where(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  const int rank = kind == WHERE_ANY_RANK ? draw_rank(d, 0, DOP_MAX_RANK)
                                          : (int)draw_between(d, kind == WHERE_ROWS ? 2 : 1, 3);
  const extents full =
      kind == WHERE_HOLLOW ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  extents shapes[] = {full, full, full};
  const int whole = kind == WHERE_SCALARS ? 0 : (int)draw_below(d, 3);
  for (int i = 0; i < 3; i++) {
    if (i == whole || kind == WHERE_ONE_SHAPE || one_in(d, 3)) continue;
    shapes[i] = kind == WHERE_SCALARS ? (extents){0} : draw_broadcast_shape(d, &full);
  }
  /* Spread the full shape over two operands, as an outer product does. */
  if (kind == WHERE_ROWS && one_in(d, 3)) {
    shapes[whole].at[0] = 1;
    shapes[(whole + 1) % 3] = full;
    shapes[(whole + 1) % 3].at[1] = 1;
  }
  int in_place = (int)draw_between(d, 1, 4);
  if (in_place > 2 || shapes[in_place].rank != rank ||
      memcmp(shapes[in_place].at, full.at, rank * sizeof *full.at) != 0) {
    in_place = NOT_IN_PLACE;
  }
  for (int i = 0; i < 3; i++) {
    add_drawn_input(
        d, c, draw_layout(d, i ? dtype : DOP_BOOL, shapes[i], i == in_place ? WRITABLE : READ_ONLY),
        ASSIGN);
  }
  if (in_place == NOT_IN_PLACE) {
    add_output(c, draw_layout(d, dtype, full, WRITABLE));
  } else {
    add_output_in_place(c, in_place);
  }
}

static const char *const scalar_bool_examples[] = {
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
    NULL};

static const refusal scalar_bool_refusals[] = {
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
    {0}};

static const char *const where_examples[] = {
    "bool[3]={#00,#01,#80} i32[3]={1,2,3} i32[]={9} -> i32[3]={9,2,3}",
    "bool[2,1]={1,0} u8[2]={1,2} u8[2,2]={5,6,7,8} -> @2={1,2,7,8}",
    "bool[1]={1} f32[0] f32[2,1] -> f32[2,0]", NULL};

static const refusal where_refusals[] = {
    {"u8[2] f32[2] f32[2] -> f32[2]", DOP_ERROR_TYPE, "condition"},
    {"bool[2] f32[2] f64[2] -> f32[2]", DOP_ERROR_TYPE, "f64"},
    {"bool[2] f32[3] f32[3] -> f32[3]", DOP_ERROR_SHAPE, "3"},
    {"bool[1] f32[0] f32[2] -> f32[2]", DOP_ERROR_SHAPE, "2"},
    {"bool[2] bool[2] bool[2] -> @0", DOP_ERROR_OVERLAP, "condition"},
    {0}};

const record scalar_bool_record = {"scalar_bool",        scalar_bool_kinds,
                                   sample_scalar_bool,   reference_scalar_bool,
                                   scalar_bool_examples, scalar_bool_refusals};
const record where_record = {"where",         where_kinds,    sample_where,
                             reference_where, where_examples, where_refusals};
