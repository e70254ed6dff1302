/* The layouts of gather, scatter, scatter_add and scatter_fill. */
#include <string.h>

#include "records/indexed.h"

enum {
  ANY_RANK,
  LANES,
  SHORT_LANES,
  LONG_LANES,
  MANY_LONG_LANES,
  FIRST_AXIS,
  UNCACHED_COLUMNS,
  MIDDLE_AXIS,
  EXPANDED_ROWS,
  SHARED_INDEX,
  FEW_BINS,
  MANY_BINS,
  UNCACHED_BINS,
  VAST_TABLE,
  HOLLOW
};
const char *const element_kinds[] = {"any rank",
                                     "lanes on the last axis",
                                     "many short lanes",
                                     "a few long lanes",
                                     "many long lanes",
                                     "a full index on the first axis",
                                     "the first axis of a table beyond the caches",
                                     "a full index on a middle axis",
                                     "an index expanded along rows",
                                     "an index shared by all lanes",
                                     "flat, few bins",
                                     "flat, many bins",
                                     "flat, assigned, with bins beyond the caches",
                                     "a table far larger than the index",
                                     "empty axes",
                                     NULL};

/* Sets the index's shape, the axis, and which axes are expanded. */
static void draw_index_shape(draw *d, int kind, geometry *g) {
  const bool is_ample = d->budget > 100000;
  int64_t a = draw_extent(d, 2, smaller(d->budget, 16384));
  switch (kind) {
    case ANY_RANK:
    case HOLLOW:
      g->index = kind == HOLLOW ? draw_hollow_shape(d, (int)draw_between(d, 1, 3))
                                : draw_shape(d, draw_rank(d, 1, DOP_MAX_RANK), d->budget);
      g->lane_axis = (int)draw_below(d, g->index.rank);
      if (one_in(d, 4)) g->expanded = (uint32_t)draw_bits(d);
      return;
    case SHORT_LANES:
    case LONG_LANES:
    case SHARED_INDEX:
    case LANES:
      if (kind == SHORT_LANES) a = draw_extent(d, 1, 40);
      if (kind == LONG_LANES) a = remaining_extent(d, draw_between(d, 2, 9));
      if (kind == LANES && a < 32)
        a = draw_extent(d, smaller(d->budget, 32), smaller(d->budget / 2, 8192));
      g->index = EXTENTS(remaining_extent(d, a), a);
      g->lane_axis = 1;
      g->expanded = kind == SHARED_INDEX;
      return;
    case MANY_LONG_LANES:
      g->index = EXTENTS(remaining_extent(d, a), a);
      if (is_ample && one_in(d, 2)) {
        a = draw_extent(d, 120, 400);
        g->index = EXTENTS(a, draw_extent(d, 400, 1000000 / a));
      } else if (is_ample) {
        a = draw_extent(d, 1000, 2500);
        g->index = EXTENTS(a, draw_extent(d, 200, 1200000 / a));
      }
      g->lane_axis = 1;
      return;
    case UNCACHED_COLUMNS:
      a = draw_extent(d, smaller(d->budget, 64), smaller(d->budget, 16384));
      g->index = EXTENTS(remaining_extent(d, a), a);
      /* The table is nearly four times this. Narrow dtypes need the most elements. */
      if (is_ample) g->index.at[0] = (d->budget > 300000 ? 2500000 : 700000) / a;
      return;
    case FIRST_AXIS: g->index = EXTENTS(remaining_extent(d, a), a); return;
    case MIDDLE_AXIS:
    case EXPANDED_ROWS: {
      a = draw_extent(d, 2, smaller(d->budget, 1024));
      const int64_t batches = kind == EXPANDED_ROWS && one_in(d, 2)
                                  ? 1
                                  : draw_extent(d, 2, smaller(d->budget / a, 300));
      g->index = EXTENTS(batches, remaining_extent(d, batches * a), a);
      g->lane_axis = 1;
      g->expanded = kind == EXPANDED_ROWS ? 4 : 0;
      return;
    }
    case VAST_TABLE:
      a = draw_extent(d, 1, 16);
      g->lane_axis = (int)draw_below(d, 2);
      g->index = EXTENTS(a, a);
      g->index.at[g->lane_axis] = remaining_extent(d, 16 * a);
      return;
    default: g->index = EXTENTS(d->budget); return;
  }
}

geometry draw_element_geometry(draw *d, int kind, call *c) {
  geometry g = {0};
  draw_index_shape(d, kind, &g);
  /* Millions of bins are dear, so only the op that has a path for them gets any. */
  g.only_assigns = kind == UNCACHED_BINS && d->budget > 500000 && strcmp(c->op, "scatter") == 0;
  if (g.only_assigns) g.index = EXTENTS(draw_between(d, 3400000, 3600000));
  const int axis = g.lane_axis;
  const int rank = g.index.rank;
  const int64_t picks = g.index.at[axis];
  g.table = g.moved = g.index;
  for (int wider = d->disorder != TIDY ? (int)draw_below(d, 3) : 0; wider > 0; wider--) {
    g.table.at[draw_below(d, rank)]++;
  }
  const int64_t lanes = product(&g.table, 0, axis) * product(&g.table, axis + 1, rank);
  int64_t n = draw_table_extent(d, picks, lanes);
  if (kind == MANY_LONG_LANES) n = draw_extent(d, picks / 2 + 1, 3 * picks);
  if (kind == UNCACHED_COLUMNS) n = draw_between(d, 7 * picks / 2, 4 * picks);
  if (kind == FEW_BINS) n = draw_extent(d, 1, 16384);
  if (kind == MANY_BINS) n = draw_extent(d, picks / 32 + 1, 2 * picks);
  if (kind == UNCACHED_BINS) n = draw_between(d, picks - picks / 10, picks);
  if (kind == VAST_TABLE) n = draw_vast_extent(d, picks, lanes);
  if (kind == HOLLOW) n = draw_below(d, 3);
  g.table.at[axis] = n;
  g.limits = EXTENTS(n);
  draw_axis_spelling(d, c, axis, rank);
  return g;
}
