/* The reductions, one term at a time. */
#include <math.h>
#include <string.h>

#include "reference/reference.h"

const char *const reduction_names[] = {"none", "add", "sub",  "mul", "div",
                                       "min",  "max", "mean", NULL};

reduction reduction_of(const call *c) {
  const bool adds = strcmp(c->op, "scatter_add") == 0 || strcmp(c->op, "pool_rows") == 0 ||
                    strcmp(c->op, "segment_reduce") == 0;
  if (adds && !get_value(c, "reduce")) return ADD;
  static const char *const synonyms[] = {"", "sum", "prod", "amin", "amax", NULL};
  static const reduction meanings[] = {ASSIGN, ADD, MUL, MIN, MAX};
  const int synonym = get_choice(c, "reduce", synonyms);
  return synonym ? meanings[synonym] : (reduction)get_choice(c, "reduce", reduction_names);
}

/* A double has over twice an f32's digits, so an operation in double and then this equals the
 * operation in f32. */
double to_accumulator(dop_dtype dtype, double value) {
  return dtype == DOP_F64 ? value : (double)(float)value;
}

static double apply_real(reduction reduce, double a, double b) {
  switch (reduce) {
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case MIN:
    case MAX: {
      if (isnan(a) || isnan(b)) return NAN;
      const bool a_is_lower = a < b || (a == b && signbit(a));
      return a_is_lower == (reduce == MIN) ? a : b;
    }
    default: return a + b;
  }
}

static uint64_t apply_integer(dop_dtype dtype, reduction reduce, uint64_t a, uint64_t b) {
  if (dtype == DOP_BOOL) return reduce == ADD || reduce == MAX ? a || b : a && b;
  const bool a_is_lower = is_signed(dtype) ? (int64_t)a < (int64_t)b : a < b;
  switch (reduce) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    default: return a_is_lower == (reduce == MIN) ? a : b;
  }
}

void combine_real(total *t, dop_dtype dtype, reduction reduce, double term) {
  const dop_dtype kept_as = reduce == MEAN ? DOP_F64 : dtype;
  t->real = t->terms++ ? to_accumulator(kept_as, apply_real(reduce, t->real, term)) : term;
}

void combine(total *t, dop_dtype dtype, reduction reduce, const void *term) {
  if (is_float(dtype)) {
    combine_real(t, dtype, reduce, load_float(dtype, term));
    return;
  }
  const uint64_t value = load_integer(dtype, term);
  t->integer = t->terms++ ? apply_integer(dtype, reduce, t->integer, value) : value;
}

void store_total(const total *t, dop_dtype dtype, reduction reduce, void *element) {
  if (!is_float(dtype)) {
    store_bits(dtype, element, t->integer);
  } else if (reduce == MEAN) {
    store_float(dtype, element, t->real / (double)t->terms);
  } else {
    store_float(dtype, element, t->real);
  }
}
