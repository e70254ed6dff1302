/* Data for relaxed writes, whose result must not depend on the order of duplicates. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "samples/draw.h"

/* The `nth` term for one destination, such that every partial result is exact even in bf16. */
static double order_free_term(draw *d, dop_dtype dtype, reduction reduce, int64_t nth) {
  const double sign = one_in(d, 2) ? 1 : -1;
  if (reduce == MUL || reduce == DIV) return ldexp(sign, nth < 8 ? (int)draw_between(d, -1, 1) : 0);
  if (reduce == MIN || reduce == MAX) return sign * (double)draw_between(d, 1, 200);
  const bool counts = !is_half(dtype) || nth < 32 || (nth & (nth - 1)) == 0;
  return counts ? sign * (double)draw_between(d, 1, 2) : 0;
}

void make_order_free(draw *d, call *c, target_finder *find_targets) {
  const array *dest = &c->operands[0];
  const array *src = &c->operands[2];
  const dop_dtype dtype = src->dtype;
  const size_t width = width_of(dtype);
  const reduction reduce = reduction_of(c);
  if (reduce != ASSIGN && !is_float(dtype)) return;
  draw data = data_stream(d);
  d = &data;
  int64_t *targets = find_targets(c);
  int64_t *terms = allocate_zeroed(element_count(dest) + 1, sizeof *terms);
  unsigned char *packed = pack_elements(src, src->span);
  for (int64_t i = 0, count = element_count(src); i < count; i++) {
    if (reduce == ASSIGN) {
      const uint64_t bits[] = {scramble((uint64_t)targets[i] + 2), scramble(~(uint64_t)targets[i])};
      memcpy(packed + i * width, bits, width);
    } else {
      store_float(dtype, packed + i * width,
                  order_free_term(d, dtype, reduce, terms[targets[i] - SKIPPED]++));
    }
  }
  unpack_elements(src, src->span, packed);
  for (size_t at = 0, bytes = span_bytes(dest); reduce != ASSIGN && at < bytes;
       at += width_of(dest->dtype)) {
    store_float(dest->dtype, dest->span + at, order_free_term(d, dtype, reduce, 0));
  }
  free(packed);
  free(terms);
  free(targets);
}
