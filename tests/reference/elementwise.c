/* where and scalar_bool. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/reference.h"

const char *const predicate_names[] = {"eq",        "ne",     "lt",        "le",         "gt",
                                       "ge",        "and",    "or",        "xor",        "close",
                                       "not_close", "abs_lt", "abs_le",    "abs_gt",     "abs_ge",
                                       "is_nan",    "is_inf", "is_finite", "not_finite", NULL};

static unsigned char *pack_broadcast(const array *a, const extents *shape) {
  array view = {.dtype = a->dtype, .shape = *shape};
  const int missing = shape->rank - a->shape.rank;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    if (a->shape.at[axis] != 1) view.strides[missing + axis] = a->strides[axis];
  }
  return pack_elements(&view, a->span);
}

void reference_where(call *c) {
  const array *out = output_of(c, 0);
  const size_t width = width_of(out->dtype);
  const int64_t count = element_count(out);
  unsigned char *condition = pack_broadcast(&c->operands[0], &out->shape);
  unsigned char *a = pack_broadcast(&c->operands[1], &out->shape);
  unsigned char *b = pack_broadcast(&c->operands[2], &out->shape);
  for (int64_t i = 0; i < count; i++) {
    memcpy(out->result + i * width, (condition[i] ? a : b) + i * width, width);
  }
  free(condition);
  free(a);
  free(b);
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
  int64_t stride = scalars->shape.rank > 0;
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

void reference_scalar_bool(call *c) {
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
