/* The layouts of pull_rows and push_rows. */
#include "records/indexed.h"

enum {
  ANY_RANK,
  ALONG,
  NARROW_ROWS,
  ODD_ROWS,
  WIDE_ROWS,
  FEW_ROWS,
  VAST_TABLE,
  COLUMNS,
  BATCHES,
  FLAT,
  HOLLOW,
  SORTED_IDS
};
const char *const row_kinds[] = {"any rank",
                                 "TADs along any axes",
                                 "narrow rows",
                                 "rows of odd width",
                                 "wide rows",
                                 "many picks of a few rows",
                                 "a table far larger than the index",
                                 "columns",
                                 "rows in batches",
                                 "flat",
                                 "empty axes",
                                 "sorted ids",
                                 NULL};

static geometry draw_tads(draw *d, call *c, bool hollow) {
  geometry g = {.lane_axis = WHOLE_INDEX};
  const int rank = hollow ? (int)draw_between(d, 1, 3) : draw_rank(d, 1, DOP_MAX_RANK - 3);
  g.table = hollow ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  bool spanned[DOP_MAX_RANK];
  extents tad = {0};
  g.limits = EXTENTS(1);
  for (int axis = 0; axis < rank; axis++) {
    spanned[axis] = one_in(d, 2);
    if (spanned[axis]) append_extents(&tad, &g.table, axis, axis + 1);
    if (!spanned[axis]) g.limits.at[0] *= g.table.at[axis];
  }
  const int index_rank = (int)draw_below(d, 4);
  g.index = hollow ? draw_hollow_shape(d, index_rank)
                   : draw_shape(d, index_rank, remaining_extent(d, product(&tad, 0, tad.rank)));
  g.moved = g.index;
  append_extents(&g.moved, &tad, 0, tad.rank);
  draw_along_spelling(d, c, spanned, rank);
  return g;
}

static int64_t draw_row_length(draw *d, int kind) {
  switch (kind) {
    case NARROW_ROWS: return one_in(d, 2) ? INT64_C(2) << draw_below(d, 5) : draw_between(d, 2, 16);
    case ODD_ROWS: return draw_extent(d, 3, smaller(d->budget, 700)) | 1;
    case WIDE_ROWS:
      return 8 * draw_extent(d, 4, smaller(d->budget / 16, one_in(d, 4) ? 40000 : 1200));
    case SORTED_IDS: return draw_between(d, 1, smaller(d->budget, 256));
    case COLUMNS:
    case FLAT: return 1;
    default: return draw_extent(d, 1, smaller(d->budget / 2, 300));
  }
}

geometry draw_row_geometry(draw *d, int kind, call *c) {
  if (kind == ALONG || (kind == HOLLOW && one_in(d, 3))) return draw_tads(d, c, kind == HOLLOW);
  geometry g = {.lane_axis = WHOLE_INDEX};
  int axis = 0;
  if (kind == HOLLOW) {
    g.table = draw_hollow_shape(d, (int)draw_between(d, 1, 3));
    g.index = draw_hollow_shape(d, (int)draw_below(d, 3));
    axis = (int)draw_below(d, g.table.rank);
  } else if (kind == ANY_RANK) {
    g.table = draw_shape(d, draw_rank(d, 1, DOP_MAX_RANK), d->budget);
    axis = (int)draw_below(d, g.table.rank);
    g.index = draw_shape(d, draw_rank(d, 0, DOP_MAX_RANK + 1 - g.table.rank),
                         draw_extent(d, 1, 2 * g.table.at[axis]));
    if (one_in(d, 4)) g.expanded = (uint32_t)draw_bits(d);
  } else {
    const int64_t length = draw_row_length(d, kind);
    axis = kind == COLUMNS || kind == BATCHES;
    const int64_t batches = axis ? draw_extent(d, 2, d->budget / length / 2) : 1;
    const int64_t picks = remaining_extent(d, batches * length * (kind == VAST_TABLE ? 16 : 1));
    int64_t n = draw_table_extent(d, picks, batches * length);
    if (kind == FEW_ROWS) n = draw_extent(d, 1, 64);
    if (kind == VAST_TABLE) n = draw_vast_extent(d, picks, length);
    if (kind == SORTED_IDS) {
      d->disorder = TIDY;
      g.ascends = true;
    }
    g.table = axis ? EXTENTS(batches, n, length) : EXTENTS(n, length);
    g.table.rank -= kind == COLUMNS || kind == FLAT;
    g.index = draw_shape(d, one_in(d, 4) ? 2 : 1, picks);
  }
  g.limits = EXTENTS(g.table.at[axis]);
  append_extents(&g.moved, &g.table, 0, axis);
  append_extents(&g.moved, &g.index, 0, g.index.rank);
  append_extents(&g.moved, &g.table, axis + 1, g.table.rank);
  draw_axis_spelling(d, c, axis, g.table.rank);
  return g;
}
