/* group_index and pool_rows. */
#include <stdlib.h>

#include "reference/reference.h"

void reference_group_index(call *c) {
  const dop_dtype dtype = c->operands[0].dtype;
  const size_t width = width_of(dtype);
  const int64_t count = element_count(&c->operands[0]);
  const int64_t size = get_int(c, "size", 0);
  const index_mode mode = index_mode_of(c);
  int64_t *groups = pack_integers(&c->operands[0]);
  int64_t *next = allocate_zeroed(size + 2, sizeof *next);
  for (int64_t i = 0; i < count; i++) {
    const int64_t group = resolve_index(c, mode, 0, i, groups[i], size);
    groups[i] = group == SKIPPED ? size : group;
    next[groups[i] + 1]++;
  }
  for (int64_t group = 0; group <= size; group++) {
    next[group + 1] += next[group];
    store_bits(dtype, output_of(c, 1)->result + group * width, (uint64_t)next[group]);
  }
  for (int64_t i = 0; i < count; i++) {
    store_bits(dtype, output_of(c, 0)->result + next[groups[i]]++ * width, (uint64_t)i);
  }
  free(next);
  free(groups);
}

typedef struct pool {
  const call *c;
  unsigned char *x;
  unsigned char *weights; /* or NULL */
  int64_t *rows;          /* resolved, within the bags */
  int64_t length;         /* of a row */
} pool;

static void pool_bag(const pool *p, int64_t begin, int64_t end, unsigned char *out) {
  const dop_dtype dtype = p->c->operands[0].dtype;
  const size_t width = width_of(dtype);
  const reduction reduce = reduction_of(p->c);
  const array *weights = &p->c->operands[3];
  const int64_t heads = p->weights ? product(&weights->shape, 1, weights->shape.rank) : 1;
  for (int64_t k = 0; k < p->length; k++) {
    /* A sum has +0 as its first term, which a mean does not count. */
    const int64_t zeros = reduce == ADD || reduce == MEAN;
    total t = {.terms = zeros};
    for (int64_t i = begin; i < end; i++) {
      if (p->rows[i] == SKIPPED) continue;
      const unsigned char *term = p->x + (p->rows[i] * p->length + k) * width;
      if (!p->weights) {
        combine(&t, dtype, reduce, term);
        continue;
      }
      const int64_t at = i * heads + k / (p->length / heads);
      const double weight = load_float(weights->dtype, p->weights + at * width_of(weights->dtype));
      combine_real(&t, dtype, ADD, to_accumulator(dtype, weight * load_float(dtype, term)));
    }
    t.terms -= zeros;
    store_total(&t, dtype, t.terms > 0 ? reduce : ADD, out + k * width);
  }
}

void reference_pool_rows(call *c) {
  const array *x = &c->operands[0];
  const int64_t count = element_count(&c->operands[1]);
  const int64_t bags = element_count(&c->operands[2]) - 1;
  const index_mode mode = index_mode_of(c);
  int64_t *offsets = pack_integers(&c->operands[2]);
  for (int64_t i = 0; i <= bags; i++) {
    const int64_t lowest = i > 0 ? offsets[i - 1] : 0;
    if (offsets[i] < lowest || offsets[i] > count)
      note_bad_index(c, 2, i, offsets[i], lowest, count + 1);
  }
  if (c->error.status == DOP_OK) {
    pool p = {c, pack_elements(x, x->span), NULL, pack_integers(&c->operands[1]),
              product(&x->shape, 1, x->shape.rank)};
    if (c->input_count > 3) p.weights = pack_elements(&c->operands[3], c->operands[3].span);
    for (int64_t i = offsets[0]; i < offsets[bags]; i++) {
      p.rows[i] = resolve_index(c, mode, 1, i, p.rows[i], x->shape.at[0]);
    }
    for (int64_t bag = 0; bag < bags; bag++) {
      pool_bag(&p, offsets[bag], offsets[bag + 1],
               output_of(c, 0)->result + bag * p.length * width_of(x->dtype));
    }
    free(p.x);
    free(p.weights);
    free(p.rows);
  }
  free(offsets);
}
