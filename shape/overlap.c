/* Two views share a byte exactly when a linear equation in their indices has a solution within the
 * extents. Nested strides leave a search from the largest stride down only a few choices. */
#include "shape/overlap.h"

#define SEARCH_STEPS 65536

/* stride * x, for 0 <= x <= most */
typedef struct term {
  int64_t stride;
  int64_t most;
  int64_t reach;   /* the largest sum of this term, those after it and the slack */
  int64_t divisor; /* common to this stride and those after it */
} term;

/* The terms, largest stride first, plus any slack from 0 up, for the bytes inside elements. */
typedef struct equation {
  term terms[2 * DOP_MAX_RANK + 1];
  int32_t count;
  int64_t slack;
  int32_t steps_left;
} equation;

dop_reach dop_reach_of(const dop_tensor *layout) {
  const int64_t width = dop_width(layout->dtype);
  dop_reach reach = {0, width};
  for (int32_t d = 0; d < layout->rank; d++) {
    if (layout->shape[d] == 0) return (dop_reach){0, 0};
    const int64_t far = (layout->shape[d] - 1) * layout->strides[d] * width;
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
  e->terms[at] = (term){stride, most, 0, 0};
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the number of terms */
static bool search(equation *e, int32_t first, int64_t sum) {
  const term *t = &e->terms[first];
  if (sum < 0 || sum > t->reach) return false;
  if (first == e->count) return true;
  if (sum % t->divisor > e->slack) return false;
  const int64_t fewest = dop_ceil_div(dop_max(sum - t[1].reach, 0), t->stride);
  for (int64_t x = dop_min(t->most, sum / t->stride); x >= fewest; x--) {
    if (e->steps_left-- <= 0 || search(e, first + 1, sum - x * t->stride)) return true;
  }
  return false;
}

static bool may_sum_to(equation *e, int64_t sum) {
  e->terms[e->count] = (term){.reach = e->slack};
  for (int32_t i = e->count - 1; i >= 0; i--) {
    term *t = &e->terms[i];
    t->reach = t[1].reach + t->stride * t->most;
    t->divisor = dop_gcd(t->stride, t[1].divisor);
  }
  return search(e, 0, sum);
}

static void start_equation(equation *e, int64_t slack) {
  e->count = 0;
  e->slack = slack;
  e->steps_left = SEARCH_STEPS;
}

static void add_layout(equation *e, const dop_tensor *layout) {
  for (int32_t d = 0; d < layout->rank; d++) {
    add_term(e, dop_abs(layout->strides[d]) * dop_width(layout->dtype), layout->shape[d] - 1);
  }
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
  /* Two equal offsets first differ in some dimension d, by 1 or more, and in later ones by anything
   * from -(extent - 1) up. Shifting those differences to start at 0 gives the sum. */
  for (int32_t d = 0; d < layout->rank; d++) {
    if (layout->shape[d] == 1) continue;
    equation e;
    start_equation(&e, 0);
    add_term(&e, dop_abs(layout->strides[d]), layout->shape[d] - 2);
    int64_t sum = -dop_abs(layout->strides[d]);
    for (int32_t later = d + 1; later < layout->rank; later++) {
      add_term(&e, dop_abs(layout->strides[later]), 2 * (layout->shape[later] - 1));
      sum += dop_abs(layout->strides[later]) * (layout->shape[later] - 1);
    }
    if (may_sum_to(&e, sum)) return true;
  }
  return false;
}
