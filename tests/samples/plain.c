/* Ordinary data for calls that a test writes out. */
#include <string.h>

#include "samples/draw.h"

int64_t terms_under_offsets(const call *c, int input) {
  if (strcmp(c->op, "segment_reduce") == 0 || strcmp(c->op, "segment_arg") == 0) {
    return input == 1 ? c->operands[c->input_count > 2 ? 2 : 0].shape.at[0] : -1;
  }
  const bool has_offsets = strcmp(c->op, "pool_rows") == 0 || strcmp(c->op, "pool_matches") == 0 ||
                           strcmp(c->op, "segment_softmax") == 0;
  return has_offsets && input == 2 ? element_count(&c->operands[1]) : -1;
}

void fill_plainly(draw *d, const call *c, int64_t index_limit) {
  for (const array *a = c->operands; a < c->operands + c->input_count; a++) {
    const size_t width = width_of(a->dtype);
    const int64_t last = (int64_t)(span_bytes(a) / width) - 1;
    const int64_t terms = terms_under_offsets(c, (int)(a - c->operands));
    for (int64_t i = 0; i <= last; i++) {
      unsigned char *element = a->span + i * width;
      if (is_float(a->dtype)) {
        store_float(a->dtype, element, draw_fraction(d) - 0.5);
      } else if (!is_signed(a->dtype)) {
        store_bits(a->dtype, element, a->dtype == DOP_BOOL ? one_in(d, 2) : draw_bits(d));
      } else if (terms >= 0) {
        store_bits(a->dtype, element, terms * i / larger(last, 1));
      } else {
        store_bits(a->dtype, element, i == last ? index_limit - 1 : draw_below(d, index_limit));
      }
    }
  }
}
