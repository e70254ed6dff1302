/* Two views share a byte exactly when a linear equation in their indices has a solution within the
 * extents. The terms are sorted by stride and cut in two where the larger ones, whose sum is a
 * multiple of their common divisor, can have the fewest sums. Slices of one array leave each cut
 * only a few, and come down to the two terms of one axis, which Euclid's algorithm solves. */
#include "shape/overlap.h"

#define SEARCH_STEPS 65536

__extension__ typedef __int128 wide;

/* stride * x, for 0 <= x <= most */
typedef struct term {
  int64_t stride;
  int64_t most;
} term;

/* Largest stride first. A term of stride 1 stands for the bytes inside elements. */
typedef struct equation {
  term terms[2 * DOP_MAX_RANK + 1];
  int32_t count;
  int32_t steps_left;
} equation;

dop_reach dop_reach_of(const dop_tensor *layout) {
  dop_reach reach = {0, dop_width(layout->dtype)};
  for (int32_t d = 0; d < layout->rank; d++) {
    if (layout->shape[d] == 0) return (dop_reach){0, 0};
    const int64_t far = (layout->shape[d] - 1) * dop_byte_stride(layout, d);
    *(far < 0 ? &reach.low : &reach.high) += far;
  }
  return reach;
}

static void add_term(equation *e, int64_t stride, int64_t most) {
  if (stride == 0 || most == 0) return;
  int32_t at = 0;
  while (at < e->count && e->terms[at].stride > stride) at++;
  if (at < e->count && e->terms[at].stride == stride) {
    e->terms[at].most += most;
    return;
  }
  memmove(&e->terms[at + 1], &e->terms[at], (size_t)(e->count++ - at) * sizeof(term));
  e->terms[at] = (term){stride, most};
}

/* An x in [0, modulus] with a * x = 1 modulo that, for coprime numbers. */
static int64_t inverse_of(int64_t a, int64_t modulus) {
  int64_t factor = 1;
  int64_t next_factor = 0;
  int64_t b = modulus;
  do {
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the modulus is at least 1 */
    const int64_t rest = a % b;
    const int64_t rest_factor = factor - a / b * next_factor;
    a = b, factor = next_factor;
    b = rest, next_factor = rest_factor;
  } while (b != 0);
  return factor < 0 ? factor + modulus : factor;
}

static bool pair_sums_to(term a, term b, int64_t sum) {
  const int64_t divisor = dop_gcd(a.stride, b.stride);
  if (sum % divisor != 0) return false;
  /* The x for which b's stride divides what is left lie a period apart. */
  const int64_t period = b.stride / divisor;
  const int64_t solution =
      (int64_t)((wide)inverse_of(a.stride / divisor, period) * (sum / divisor) % period);
  const int64_t fewest = dop_ceil_div(dop_max(sum - b.stride * b.most, 0), a.stride);
  const int64_t first = fewest + (solution - fewest % period + period) % period;
  return first <= dop_min(a.most, sum / a.stride);
}

/* The first `terms` may add up to divisor * x, for fewest <= x <= most. */
typedef struct cut {
  int32_t terms;
  int64_t divisor;
  int64_t fewest;
  int64_t most;
} cut;

static cut narrowest_cut(const term *terms, int32_t count, int64_t sum) {
  int64_t reach = 0;
  for (int32_t i = 0; i < count; i++) reach += terms[i].stride * terms[i].most;
  cut best = {.most = INT64_MAX};
  int64_t divisor = 0;
  int64_t taken = 0;
  for (int32_t i = 0; i + 1 < count && best.most > best.fewest; i++) {
    divisor = dop_gcd(terms[i].stride, divisor);
    taken += terms[i].stride * terms[i].most;
    const cut here = {i + 1, divisor, dop_ceil_div(dop_max(sum - (reach - taken), 0), divisor),
                      dop_min(sum, taken) / divisor};
    if (here.most - here.fewest < best.most - best.fewest) best = here;
  }
  return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the number of terms */
static bool search(equation *e, const term *terms, int32_t count, int64_t sum) {
  if (sum <= 0 || count == 0) return sum == 0;
  if (count == 1) return sum % terms->stride == 0 && sum / terms->stride <= terms->most;
  if (count == 2) return pair_sums_to(terms[0], terms[1], sum);
  const cut c = narrowest_cut(terms, count, sum);
  for (int64_t x = c.most; x >= c.fewest; x--) {
    if (e->steps_left-- <= 0 || (search(e, terms + c.terms, count - c.terms, sum - x * c.divisor) &&
                                 search(e, terms, c.terms, x * c.divisor))) {
      return true;
    }
  }
  return false;
}

static bool may_sum_to(equation *e, int64_t sum) { return search(e, e->terms, e->count, sum); }

static void start_equation(equation *e, int64_t slack) {
  e->count = 0;
  e->steps_left = SEARCH_STEPS;
  add_term(e, 1, slack);
}

static int64_t step_of(const dop_tensor *layout, int32_t axis) {
  return dop_abs(dop_byte_stride(layout, axis));
}

static void add_layout(equation *e, const dop_tensor *layout) {
  for (int32_t d = 0; d < layout->rank; d++) add_term(e, step_of(layout, d), layout->shape[d] - 1);
}

bool dop_may_overlap(const dop_tensor *a, uintptr_t a_low, const dop_tensor *b, uintptr_t b_low) {
  /* Going up from a's first byte and down from b's last, the two steps must close the gap. */
  const dop_reach b_reach = dop_reach_of(b);
  const uintptr_t gap = b_low + (uintptr_t)(b_reach.high - b_reach.low - 1) - a_low;
  equation e;
  start_equation(&e, dop_width(a->dtype) + dop_width(b->dtype) - 2);
  add_layout(&e, a);
  add_layout(&e, b);
  return may_sum_to(&e, (int64_t)gap);
}

bool dop_may_overlap_itself(const dop_tensor *layout) {
  if (dop_element_count(layout) == 0) return false;
  /* Two elements first differ in some dimension d, by 1 or more, and in later ones and in the byte
   * by anything from -(extent - 1) up. Shifting those differences to start at 0 gives the sum. */
  const int64_t last_byte = dop_width(layout->dtype) - 1;
  for (int32_t d = 0; d < layout->rank; d++) {
    if (layout->shape[d] == 1) continue;
    equation e;
    start_equation(&e, 2 * last_byte);
    add_term(&e, step_of(layout, d), layout->shape[d] - 2);
    int64_t sum = last_byte - step_of(layout, d);
    for (int32_t later = d + 1; later < layout->rank; later++) {
      add_term(&e, step_of(layout, later), 2 * (layout->shape[later] - 1));
      sum += step_of(layout, later) * (layout->shape[later] - 1);
    }
    if (may_sum_to(&e, sum)) return true;
  }
  return false;
}
