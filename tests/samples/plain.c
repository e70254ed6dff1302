/* Ordinary data for calls that a test writes out. */
#include "samples/draw.h"

void fill_plainly(draw *d, const call *c, int64_t index_limit) {
  const array *index = NULL;
  for (const array *a = c->operands; a < c->operands + c->input_count; a++) {
    const size_t width = width_of(a->dtype);
    const int64_t last = (int64_t)(span_bytes(a) / width) - 1;
    for (int64_t i = 0; i <= last; i++) {
      unsigned char *element = a->span + i * width;
      if (is_float(a->dtype)) {
        store_float(a->dtype, element, draw_fraction(d) - 0.5);
      } else if (!is_signed(a->dtype)) {
        store_bits(a->dtype, element, a->dtype == DOP_BOOL ? one_in(d, 2) : draw_bits(d));
      } else if (index) {
        store_bits(a->dtype, element, element_count(index) * i / larger(last, 1));
      } else {
        store_bits(a->dtype, element, i == last ? index_limit - 1 : draw_below(d, index_limit));
      }
    }
    if (is_signed(a->dtype)) index = a;
  }
}
