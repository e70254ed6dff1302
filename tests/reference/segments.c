/* Segments of rows, one column at a time. */
#include <math.h>
#include <stdlib.h>

#include "reference/reference.h"

int64_t *checked_offsets(call *c, int input, int64_t count) {
  int64_t *offsets = pack_integers(&c->operands[input]);
  for (int64_t i = 0, end = element_count(&c->operands[input]); i < end; i++) {
    const int64_t lowest = i > 0 ? offsets[i - 1] : 0;
    if (offsets[i] < lowest || offsets[i] > count)
      note_bad_index(c, input, i, offsets[i], lowest, count + 1);
  }
  return offsets;
}

void visit_columns(call *c, void (*visit)(call *c, const term_column *terms, int64_t position)) {
  const array *x = &c->operands[0];
  const int64_t width = (int64_t)width_of(x->dtype);
  const int64_t length = product(&x->shape, 1, x->shape.rank);
  const int64_t count = c->operands[c->input_count > 2 ? 2 : 0].shape.at[0];
  const int64_t segments = element_count(&c->operands[1]) - 1;
  const index_mode mode = index_mode_of(c);
  int64_t *offsets = checked_offsets(c, 1, count);
  int64_t *order = c->input_count > 2 ? pack_integers(&c->operands[2]) : NULL;
  int64_t *rows = allocate_zeroed(count, sizeof *rows);
  unsigned char *packed = pack_elements(x, x->span);
  for (int64_t s = 0; s < segments && c->error.status == DOP_OK; s++) {
    term_column terms = {x->dtype, 0, rows, packed, length * width};
    for (int64_t i = offsets[s]; i < offsets[s + 1]; i++) {
      const int64_t row = order ? resolve_index(c, mode, 2, i, order[i], x->shape.at[0]) : i;
      if (row != SKIPPED) rows[terms.count++] = row;
    }
    for (int64_t k = 0; k < length; k++, terms.first += width) visit(c, &terms, s * length + k);
  }
  free(offsets);
  free(order);
  free(rows);
  free(packed);
}

double softmax_weight(dop_dtype dtype, double term, double peak) {
  return dtype == DOP_F64 ? defined_exp_f64(term - peak) : defined_exp_f32((float)(term - peak));
}

normaliser normaliser_of(const term_column *terms) {
  normaliser n = {-INFINITY, 0};
  for (int64_t i = 0; i < terms->count; i++) {
    const double term = load_float(terms->dtype, term_of(terms, i));
    if (isnan(term) || term > n.peak) n.peak = term;
  }
  for (int64_t i = 0; isfinite(n.peak) && i < terms->count; i++) {
    n.sum += softmax_weight(terms->dtype, load_float(terms->dtype, term_of(terms, i)), n.peak);
  }
  return n;
}
