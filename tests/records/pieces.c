#include "records/pieces.h"

#include <stdlib.h>

enum { ANY_RANK, FIRST_AXIS, FEW_PLANES, MANY_PLANES, CHUNKS, TRANSPOSED, MANY_PIECES, HOLLOW };
const char *const piece_kinds[] = {"any rank",
                                   "whole blocks on the first axis",
                                   "2 to 8 planes interleaved",
                                   "up to 200 planes interleaved",
                                   "chunks on a middle axis",
                                   "transposed pieces",
                                   "hundreds of pieces",
                                   "empty axes",
                                   NULL};

typedef struct cut {
  extents whole;
  int axis;
  int count;
  int64_t *sizes; /* along the axis; NULL if the pieces lack it */
} cut;

/* Gives the shape around an axis whose extent is the number of pieces. */
static cut draw_cut(draw *d, int kind) {
  cut k = {.count = (int)draw_extent(d, 1, smaller(d->budget, 70))};
  if (kind == FEW_PLANES) k.count = (int)draw_between(d, 2, one_in(d, 2) ? 4 : 8);
  if (kind == MANY_PLANES) k.count = (int)draw_extent(d, 5, 200);
  if (kind == MANY_PIECES) k.count = (int)draw_extent(d, 60, smaller(larger(d->budget, 200), 2500));
  if (kind == TRANSPOSED || kind == HOLLOW) k.count = (int)draw_between(d, 1, 5);
  int rank = kind == TRANSPOSED || kind == CHUNKS ? 2 : (int)draw_between(d, 1, 2);
  if (kind == ANY_RANK) rank = draw_rank(d, 0, DOP_MAX_RANK - 1);
  const extents rest = kind == HOLLOW ? draw_hollow_shape(d, rank)
                                      : draw_shape(d, rank, remaining_extent(d, k.count));
  k.axis = (int)draw_below(d, rank + 1);
  if (kind == FIRST_AXIS || (kind == TRANSPOSED && one_in(d, 2))) k.axis = 0;
  if (kind == FEW_PLANES || kind == MANY_PLANES) k.axis = rank;
  if (kind == CHUNKS) k.axis = 1;
  append_extents(&k.whole, &rest, 0, k.axis);
  k.whole.at[k.whole.rank++] = k.count;
  append_extents(&k.whole, &rest, k.axis, rank);
  return k;
}

/* Gives the pieces lengths along the axis, taken from another so that the budget holds. */
static void draw_sizes(draw *d, int kind, cut *k) {
  int64_t typical = 1;
  int64_t *donor = &k->whole.at[k->axis + 1 < k->whole.rank ? k->axis + 1 : 0];
  if (k->whole.rank > 1) {
    typical =
        draw_extent(d, 1, kind == FEW_PLANES || kind == MANY_PLANES ? smaller(*donor, 3) : *donor);
    *donor /= typical;
  }
  const bool equal = one_in(d, 3);
  k->sizes = allocate_zeroed(k->count, sizeof *k->sizes);
  k->whole.at[k->axis] = 0;
  for (int i = 0; i < k->count; i++) {
    k->sizes[i] = equal ? typical : one_in(d, 8) ? 0 : draw_between(d, 1, 2 * typical);
    k->whole.at[k->axis] += k->sizes[i];
  }
}

static array draw_piece(draw *d, int kind, const cut *k, int i, dop_dtype dtype,
                        access_kind access) {
  extents shape = {0};
  append_extents(&shape, &k->whole, 0, k->axis);
  if (k->sizes) shape.at[shape.rank++] = k->sizes[i];
  append_extents(&shape, &k->whole, k->axis + 1, k->whole.rank);
  if (kind == TRANSPOSED && (d->disorder == TIDY || !one_in(d, 4))) {
    return draw_transposed_layout(d, dtype, shape, shape.rank - 2, shape.rank - 1);
  }
  return draw_layout(d, dtype, shape, access);
}

void sample_pieces(draw *d, int kind, call *c, bool joining, bool keeps_axis) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  cut k = draw_cut(d, kind);
  if (kind == HOLLOW && !joining && one_in(d, 4)) k.whole.at[k.axis] = k.count = 0;
  if (keeps_axis) draw_sizes(d, kind, &k);
  draw_axis_spelling(d, c, k.axis, k.whole.rank);
  if (joining) {
    for (int i = 0; i < k.count; i++)
      add_drawn_input(d, c, draw_piece(d, kind, &k, i, dtype, READ_ONLY), ASSIGN);
    add_output(c, draw_layout(d, dtype, k.whole, WRITABLE));
  } else {
    add_drawn_input(d, c, draw_layout(d, dtype, k.whole, READ_ONLY), ASSIGN);
    for (int i = 0; i < k.count; i++) add_output(c, draw_piece(d, kind, &k, i, dtype, WRITABLE));
    if (keeps_axis) set_list(c, "sizes", k.sizes, k.count);
  }
  free(k.sizes);
}
