#include "records/indexed.h"

#include <string.h>

#include "samples/crowds.h"

int64_t draw_table_extent(draw *d, int64_t picks, int64_t row_length) {
  const int64_t most = larger(2 * d->budget / larger(row_length, 1), 4);
  if (one_in(d, 4)) return larger(smaller(picks, most), 1);
  return draw_extent(d, one_in(d, 2) ? 1 : smaller(picks / 16 + 1, most),
                     smaller(4 * picks + 4, most));
}

int64_t draw_vast_extent(draw *d, int64_t picks, int64_t row_length) {
  const int64_t most = smaller(larger(d->budget * 8, 300000), 6000000) / larger(row_length, 1) + 1;
  return draw_extent(d, smaller(picks * 8 + 1, most), most);
}

static void add_index(draw *d, call *c, const geometry *g) {
  int64_t highest = 0;
  for (int k = 0; k < g->limits.rank; k++) highest = larger(highest, g->limits.at[k] - 1);
  const dop_dtype dtype = draw_index_dtype(d, highest);
  draw_index_mode(d, c);
  add_drawn_index(d, c, draw_expanded_layout(d, dtype, g->index, g->expanded), g->limits,
                  g->lane_axis);
  if (g->ascends) crowd_in_order(d, &c->operands[1], g->limits.at[0]);
}

void finish_read(draw *d, call *c, const geometry *g) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  add_drawn_input(d, c, draw_layout(d, dtype, g->table, READ_ONLY), ASSIGN);
  add_index(d, c, g);
  if (one_in(d, 2)) set_value(c, "fill", draw_storable_scalar(d, dtype));
  add_output(c, draw_layout(d, dtype, g->moved, WRITABLE));
}

static dop_dtype draw_reducible_dtype(draw *d, reduction reduce) {
  if (reduce == ASSIGN) return draw_dtype(d, ALL_DTYPES);
  const dop_dtype dtype =
      draw_dtype(d, reduce == DIV || reduce == MEAN ? FLOAT_DTYPES : NUMBER_DTYPES);
  return dtype == DOP_BOOL && reduce == SUB ? DOP_U8 : dtype;
}

static dop_dtype draw_src_dtype(draw *d, dop_dtype dest, reduction reduce) {
  if (reduce != ADD || (dest != DOP_F32 && dest != DOP_F64) || !one_in(d, 3)) return dest;
  return dest == DOP_F64 ? DOP_F32 : one_in(d, 2) ? DOP_F16 : DOP_BF16;
}

void finish_write(draw *d, call *c, const geometry *g, target_finder *find_targets) {
  static const reduction reductions[] = {ASSIGN, ASSIGN, ASSIGN, ADD, ADD, ADD,
                                         SUB,    MUL,    DIV,    MIN, MAX, MEAN};
  const bool fills = strcmp(c->op, "scatter_fill") == 0;
  if (!fills && !g->only_assigns && strcmp(c->op, "scatter_add") != 0 && !one_in(d, 16)) {
    set_word(c, "reduce", reduction_names[g->ascends ? ADD : DRAW_FROM(d, reductions)]);
  }
  const reduction reduce = reduction_of(c);
  const dop_dtype dtype = draw_reducible_dtype(d, reduce);
  const bool in_place = one_in(d, 2);
  const bool relaxed = one_in(d, 4);
  if (relaxed || one_in(d, 4)) set_flag(c, "relaxed", relaxed);
  if (!fills && one_in(d, 2))
    set_flag(c, "include_self", reduce == SUB || reduce == DIV || one_in(d, 4));

  add_drawn_input(d, c, draw_layout(d, dtype, g->table, in_place ? WRITABLE : READ_ONLY), reduce);
  add_index(d, c, g);
  if (fills) {
    set_value(c, "value", draw_storable_scalar(d, dtype));
  } else {
    const extents shape = !relaxed && one_in(d, 24) ? (extents){0} : g->moved;
    const dop_dtype src_dtype = draw_src_dtype(d, dtype, reduce);
    add_drawn_input(d, c, draw_layout(d, src_dtype, shape, relaxed ? WRITABLE : READ_ONLY), reduce);
    if (relaxed) make_order_free(d, c, find_targets);
  }
  if (in_place) {
    add_output_in_place(c, 0);
  } else {
    add_output(c, draw_layout(d, dtype, g->table, WRITABLE));
  }
}
