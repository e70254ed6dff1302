/* Every predicate of every dtype as one range test on the element's bits, so that loops are
 * compiled for each width alone:
 *
 *   key = bits & keep;  if the key's top bit is set, key ^= flip
 *   result = ((key - low) mod 2^(8 * width) <= span) != invert
 *
 * `keep` drops a float's sign for the abs predicates. `flip` puts floats in order, with the NaNs
 * beyond the infinities. Neither depends on the scalar. */
#ifndef DOP_LOOPS_PREDICATE_H
#define DOP_LOOPS_PREDICATE_H

#include "shape/dtype.h"

DOP_BEGIN_C

/* X(constant, name). Those from IS_NAN on take no scalar. */
#define DOP_PREDICATES(X) \
  X(EQ, eq)               \
  X(NE, ne)               \
  X(LT, lt)               \
  X(LE, le)               \
  X(GT, gt)               \
  X(GE, ge)               \
  X(AND, and)             \
  X(OR, or)               \
  X(XOR, xor)             \
  X(CLOSE, close)         \
  X(NOT_CLOSE, not_close) \
  X(ABS_LT, abs_lt)       \
  X(ABS_LE, abs_le)       \
  X(ABS_GT, abs_gt)       \
  X(ABS_GE, abs_ge)       \
  X(IS_NAN, is_nan)       \
  X(IS_INF, is_inf)       \
  X(IS_FINITE, is_finite) \
  X(NOT_FINITE, not_finite)

#define DOP_PREDICATE_CONSTANT(constant, name) DOP_TEST_##constant,
typedef enum dop_predicate { DOP_PREDICATES(DOP_PREDICATE_CONSTANT) } dop_predicate;
#undef DOP_PREDICATE_CONSTANT

/* A predicate on a dtype, still without its scalar. */
typedef struct dop_comparison {
  dop_dtype dtype;
  dop_kind kind;
  dop_predicate predicate;
  double eps;
  uint64_t keep;
  uint64_t flip;
  uint64_t sign;     /* the top bit */
  uint64_t infinity; /* a float's bits */
} dop_comparison;

/* `low` and `span` fit the element's width. */
typedef struct dop_range {
  uint64_t low;
  uint64_t span;
  bool invert;
} dop_range;

dop_comparison dop_comparison_of(dop_dtype dtype, dop_predicate predicate, double eps);
/* For a real scalar of any type, or none. */
dop_range dop_range_of_value(const dop_comparison *comparison, const dop_value *scalar);

DOP_INLINE uint64_t dop_all_bits(const dop_comparison *c) { return c->sign | (c->sign - 1); }

DOP_INLINE bool dop_range_test(const dop_comparison *c, dop_range range, uint64_t bits) {
  uint64_t key = bits & c->keep;
  if (key & c->sign) key ^= c->flip;
  return (((key - range.low) & dop_all_bits(c)) <= range.span) != range.invert;
}

/* A rank is an element's place among all bit patterns in order of value, from 0. */
DOP_INLINE uint64_t dop_rank_of(const dop_comparison *c, uint64_t bits) {
  if (bits & c->sign) bits ^= c->flip;
  return c->kind == DOP_KIND_SIGNED || c->kind == DOP_KIND_FLOAT ? bits ^ c->sign : bits;
}

DOP_INLINE dop_range dop_range_constant(const dop_comparison *c, bool result) {
  const dop_range range = {0, dop_all_bits(c), !result};
  return range;
}

/* True for the ranks from `first` to `last`, or, inverted, for the rest. */
DOP_INLINE dop_range dop_range_between(const dop_comparison *c, uint64_t first, uint64_t last,
                                       bool invert) {
  const dop_range range = {first ^ dop_rank_of(c, 0), last - first, invert};
  return first > last ? dop_range_constant(c, invert) : range;
}

/* One result for zero and one for all else. */
DOP_INLINE dop_range dop_range_by_truth(const dop_comparison *c, bool if_zero, bool otherwise) {
  const uint64_t zero = dop_rank_of(c, 0);
  if (if_zero == otherwise) return dop_range_constant(c, if_zero);
  return dop_range_between(c, zero - (c->kind == DOP_KIND_FLOAT), zero, otherwise);
}

DOP_INLINE dop_range dop_range_of_logic(const dop_comparison *c, bool scalar) {
  if (c->predicate == DOP_TEST_AND) return dop_range_by_truth(c, false, scalar);
  return dop_range_by_truth(c, scalar, c->predicate == DOP_TEST_OR || !scalar);
}

DOP_INLINE double dop_float_at_rank(const dop_comparison *c, uint64_t rank) {
  const uint64_t bits = rank & c->sign ? rank ^ c->sign : rank ^ c->sign ^ c->flip;
  DOP_DISPATCH_DTYPE_OR(DOP_FLOAT_TYPES, c->dtype, T, break, {
    T element;
    memcpy(&element, &bits, sizeof element);
    return DOP_LOAD(T, &element);
  });
  return 0;
}

/* The rank farthest towards `end` that is close to the one at `centre`. Rounding keeps the
 * distance monotonic, so bisection finds the exact edge. */
DOP_INLINE uint64_t dop_close_edge(const dop_comparison *c, uint64_t centre, uint64_t end) {
  const double scalar = dop_float_at_rank(c, centre);
  const bool up = end > centre;
  uint64_t reached = 0;
  uint64_t most = up ? end - centre : centre - end;
  while (reached < most) {
    const uint64_t step = most - (most - reached) / 2;
    const double x = dop_float_at_rank(c, up ? centre + step : centre - step);
    if ((up ? x - scalar : scalar - x) <= c->eps) {
      reached = step;
    } else {
      most = step - 1;
    }
  }
  return up ? centre + reached : centre - reached;
}

DOP_INLINE dop_range dop_range_of_float(const dop_comparison *c, uint64_t scalar) {
  const uint64_t magnitude = scalar & (c->sign - 1);
  const uint64_t bottom = dop_rank_of(c, c->sign | c->infinity);
  const uint64_t top = dop_rank_of(c, c->infinity);
  /* The ranks that equal the scalar: two for a zero. */
  const uint64_t first = dop_rank_of(c, magnitude ? scalar : c->sign);
  const uint64_t last = dop_rank_of(c, magnitude ? scalar : 0);
  const bool negated = c->predicate == DOP_TEST_NE || c->predicate == DOP_TEST_NOT_CLOSE;
  if (magnitude > c->infinity) return dop_range_constant(c, negated);
  switch (c->predicate) {
    case DOP_TEST_LT:
    case DOP_TEST_ABS_LT: return dop_range_between(c, bottom, first - 1, false);
    case DOP_TEST_LE:
    case DOP_TEST_ABS_LE: return dop_range_between(c, bottom, last, false);
    case DOP_TEST_GT:
    case DOP_TEST_ABS_GT: return dop_range_between(c, last + 1, top, false);
    case DOP_TEST_GE:
    case DOP_TEST_ABS_GE: return dop_range_between(c, first, top, false);
    case DOP_TEST_CLOSE:
    case DOP_TEST_NOT_CLOSE:
      return dop_range_between(c, dop_close_edge(c, first, bottom), dop_close_edge(c, last, top),
                               negated);
    default: return dop_range_between(c, first, last, negated);
  }
}

/* The ranks within `radius` of `centre`. */
DOP_INLINE dop_range dop_range_around(const dop_comparison *c, uint64_t centre, uint64_t radius,
                                      bool invert) {
  const uint64_t top = dop_all_bits(c);
  return dop_range_between(c, radius < centre ? centre - radius : 0,
                           radius < top - centre ? centre + radius : top, invert);
}

DOP_INLINE dop_range dop_range_of_integer(const dop_comparison *c, uint64_t scalar) {
  const dop_predicate p = c->predicate;
  const uint64_t rank = dop_rank_of(c, scalar);
  const uint64_t zero = dop_rank_of(c, 0);
  switch (p) {
    case DOP_TEST_LT:
    case DOP_TEST_GE: return dop_range_between(c, rank, dop_all_bits(c), p == DOP_TEST_LT);
    case DOP_TEST_LE:
    case DOP_TEST_GT: return dop_range_between(c, 0, rank, p == DOP_TEST_GT);
    case DOP_TEST_ABS_LT:
    case DOP_TEST_ABS_GE:
      if (rank <= zero) return dop_range_constant(c, p == DOP_TEST_ABS_GE);
      return dop_range_around(c, zero, scalar - 1, p == DOP_TEST_ABS_GE);
    case DOP_TEST_ABS_LE:
    case DOP_TEST_ABS_GT:
      if (rank < zero) return dop_range_constant(c, p == DOP_TEST_ABS_GT);
      return dop_range_around(c, zero, scalar, p == DOP_TEST_ABS_GT);
    case DOP_TEST_CLOSE:
    case DOP_TEST_NOT_CLOSE:
      return dop_range_around(c, rank, c->eps < 0x1p64 ? (uint64_t)c->eps : UINT64_MAX,
                              p == DOP_TEST_NOT_CLOSE);
    default: return dop_range_between(c, rank, rank, p == DOP_TEST_NE);
  }
}

/* Widens a range that is right for the bytes 0 and 1 to every true byte. */
DOP_INLINE dop_range dop_range_for_bool(const dop_comparison *c, dop_range range) {
  return dop_range_by_truth(c, dop_range_test(c, range, 0), dop_range_test(c, range, 1));
}

/* For a scalar of the dtype itself, given as its bits, and a predicate that takes one. */
DOP_INLINE dop_range dop_range_of_element(const dop_comparison *c, uint64_t scalar) {
  const bool is_float = c->kind == DOP_KIND_FLOAT;
  if (c->predicate >= DOP_TEST_AND && c->predicate <= DOP_TEST_XOR) {
    return dop_range_of_logic(c, (is_float ? scalar & (c->sign - 1) : scalar) != 0);
  }
  if (is_float) return dop_range_of_float(c, scalar);
  if (c->kind != DOP_KIND_BOOL) return dop_range_of_integer(c, scalar);
  return dop_range_for_bool(c, dop_range_of_integer(c, scalar != 0));
}

DOP_END_C

#endif
