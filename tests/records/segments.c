#include "records/segments.h"

#include <math.h>

#include "records/indexed.h"

enum { ANY_RANK, NARROW_ROWS, WIDE_ROWS, LONG_SEGMENTS, HOLLOW };
const char *const segment_kinds[] = {
    "any rank", "narrow rows", "wide rows", "a few long segments", "empty axes", NULL};

void add_drawn_offsets(draw *d, call *c, dop_dtype dtype, int64_t bags, int64_t count) {
  const array *offsets = add_input(c, draw_layout(d, dtype, EXTENTS(bags + 1), WRITABLE));
  draw data = data_stream(d);
  d = &data;
  const int64_t end = one_in(d, 4) ? count - draw_below(d, count / 4 + 1) : count;
  int64_t offset = one_in(d, 4) ? draw_below(d, end / 4 + 1) : 0;
  const int64_t giant = one_in(d, 3) ? draw_below(d, bags) : -1;
  const bool equal = one_in(d, 3);
  for (int64_t bag = 0; bag <= bags; bag++) {
    store_bits(dtype, offsets->span + byte_of(offsets, bag), (uint64_t)offset);
    const int64_t share = (end - offset) / larger(bags - bag, 1);
    const int64_t length = equal || bag == bags - 1 ? share : draw_below(d, 2 * share + 2);
    offset = smaller(offset + (bag == giant ? (end - offset) / 2 : length), end);
  }
  c->index_elements += bags + 1;
  if (!d->allows_bad_indices || !one_in(d, 10)) return;
  for (int64_t left = draw_between(d, 1, 3); left > 0; left--) {
    const int64_t wrong[] = {-1, 0, count + 1, INT32_MAX,
                             width_of(dtype) == 8 ? INT64_MIN : INT32_MIN};
    const size_t at = byte_of(offsets, draw_below(d, bags + 1));
    store_bits(dtype, offsets->span + at, (uint64_t)DRAW_FROM(d, wrong));
  }
}

segmenting draw_segmenting(draw *d, int kind) {
  segmenting s;
  const int64_t length = draw_extent(d, 1, smaller(d->budget, 600));
  switch (kind) {
    case ANY_RANK: s.row = draw_shape(d, draw_rank(d, 0, DOP_MAX_RANK - 1), length); break;
    case NARROW_ROWS: s.row = EXTENTS(draw_extent(d, 1, 16)); break;
    case WIDE_ROWS: s.row = EXTENTS(draw_extent(d, 32, smaller(d->budget / 2, 5000))); break;
    case HOLLOW: s.row = draw_hollow_shape(d, (int)draw_below(d, 3)); break;
    default: s.row = EXTENTS(one_in(d, 2) ? length : draw_between(d, 1, 8));
  }
  s.length = product(&s.row, 0, s.row.rank);
  s.terms = kind == HOLLOW ? draw_below(d, 4) : remaining_extent(d, s.length);
  s.segments = kind == HOLLOW ? draw_below(d, 3)
                              : draw_extent(d, 1, kind == LONG_SEGMENTS ? 8 : s.terms + 1);
  if (kind == NARROW_ROWS && s.terms > 10000 && one_in(d, 3)) {
    /* Most are empty. */
    s.segments = larger(s.terms, 65536);
    s.terms /= 3;
  }
  s.table_rows = kind == HOLLOW ? draw_below(d, 3) : draw_table_extent(d, s.terms, s.length);
  return s;
}

extents rows_of(int64_t count, const extents *row) {
  extents shape = EXTENTS(count);
  append_extents(&shape, row, 0, row->rank);
  return shape;
}

void add_scores(draw *d, call *c, array layout) {
  add_drawn_input(d, c, layout, ADD);
  draw data = data_stream(d);
  const array *x = &c->operands[c->input_count - 1];
  const size_t width = width_of(x->dtype);
  const double scales[] = {1, 1, 8, 64};
  const int64_t mask_odds[] = {0, 0, 1, 2, 9};
  const double scale = DRAW_FROM(&data, scales);
  const int64_t odds = DRAW_FROM(&data, mask_odds);
  if (scale == 1 && odds == 0) return;
  for (unsigned char *at = x->span, *end = at + span_bytes(x); at < end; at += width) {
    const bool masked = odds > 0 && one_in(&data, odds);
    store_float(x->dtype, at, masked ? -INFINITY : scale * load_float(x->dtype, at));
  }
}

extents add_segment_inputs(draw *d, int kind, call *c, dop_dtype dtype, reduction reduce) {
  const segmenting s = draw_segmenting(d, kind);
  const dop_dtype offsets_dtype = draw_index_dtype(d, s.terms);
  const bool has_order = !one_in(d, 3);
  const int64_t rows = has_order ? s.table_rows : s.terms;
  const array x = draw_layout(d, dtype, rows_of(rows, &s.row), READ_ONLY);
  draw_index_mode(d, c);
  if (reduce == ASSIGN) {
    add_scores(d, c, x);
  } else {
    add_drawn_input(d, c, x, reduce);
  }
  add_drawn_offsets(d, c, offsets_dtype, s.segments, s.terms);
  if (has_order) {
    const dop_dtype index_dtype = draw_second_index_dtype(d, offsets_dtype, rows - 1);
    add_drawn_index(d, c, draw_layout(d, index_dtype, EXTENTS(s.terms), READ_ONLY), EXTENTS(rows),
                    0);
  }
  c->index_elements = s.terms + s.segments + 1;
  return rows_of(s.segments, &s.row);
}
