/* The layouts of gather_nd and scatter_nd. */
#include "records/indexed.h"

enum { ANY_RANK, ROWS, SINGLE_ELEMENTS, FEW_TARGETS, VAST_TABLE, HOLLOW };
const char *const tuple_kinds[] = {"any rank",
                                   "rows",
                                   "single elements",
                                   "many picks of a few slices",
                                   "a table far larger than the index",
                                   "empty axes",
                                   NULL};

geometry draw_tuple_geometry(draw *d, int kind, int batch_rank) {
  extents batch;
  extents slice;
  extents picks;
  geometry g = {.lane_axis = WHOLE_INDEX};
  const int depth = kind == ANY_RANK ? draw_rank(d, 1, 20) : (int)draw_between(d, 1, 3);
  if (kind == HOLLOW) {
    batch = draw_hollow_shape(d, batch_rank);
    slice = draw_hollow_shape(d, (int)draw_below(d, 2));
    picks = draw_hollow_shape(d, (int)draw_below(d, 3));
    g.limits = draw_hollow_shape(d, depth);
  } else {
    const int slice_rank = kind == ANY_RANK ? draw_rank(d, 0, 10) : kind != SINGLE_ELEMENTS;
    slice = draw_shape(d, slice_rank, draw_extent(d, 1, smaller(d->budget, 2048)));
    const int64_t length = product(&slice, 0, slice.rank);
    batch = draw_shape(d, batch_rank, draw_extent(d, 1, d->budget / length));
    const int64_t stride = length * product(&batch, 0, batch.rank);
    const int64_t count =
        remaining_extent(d, larger(stride, depth) * (kind == VAST_TABLE ? 16 : 1));
    picks = draw_shape(d, kind == ANY_RANK ? (int)draw_below(d, 4) : 1, count);
    int64_t n = draw_table_extent(d, count, stride);
    if (kind == FEW_TARGETS) n = smaller(n, draw_extent(d, 1, 64));
    if (kind == VAST_TABLE) n = draw_vast_extent(d, count, stride);
    g.limits = draw_shape(d, depth, n);
  }
  g.table = g.index = batch;
  append_extents(&g.table, &g.limits, 0, depth);
  append_extents(&g.table, &slice, 0, slice.rank);
  append_extents(&g.index, &picks, 0, picks.rank);
  g.moved = g.index;
  append_extents(&g.moved, &slice, 0, slice.rank);
  g.index.at[g.index.rank++] = depth;
  return g;
}
