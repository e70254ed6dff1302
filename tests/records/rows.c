/* pull_rows and push_rows. */
#include "records/indexed.h"
#include "records/record.h"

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
  HOLLOW
};
static const char *const kinds[] = {"any rank",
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
    case COLUMNS:
    case FLAT: return 1;
    default: return draw_extent(d, 1, smaller(d->budget / 2, 300));
  }
}

static geometry draw_geometry(draw *d, int kind, call *c) {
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

static void sample_pull_rows(draw *d, int kind, call *c) {
  const geometry g = draw_geometry(d, kind, c);
  finish_read(d, c, &g);
}

static void sample_push_rows(draw *d, int kind, call *c) {
  const geometry g = draw_geometry(d, kind, c);
  finish_write(d, c, &g, row_targets);
}

static const char *const pull_rows_examples[] = {
    "i32[3,2]={1,2,3,4,5,6} i64[2]={2,0} -> i32[2,2]={5,6,1,2}",
    "i32[3,2]={1,2,3,4,5,6} i64[2]={2,0} along=(1) -> i32[2,2]={5,6,1,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={2,0} axis=1 -> i32[2,2]={3,1,6,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={2,0} along=(0) -> i32[2,2]={3,6,1,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={5,1} along=() -> i32[2]={6,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[]={1} -> i32[3]={4,5,6}",
    "u8[2,2,2]={0,1,2,3,4,5,6,7} i32[1]={1} along=(2,0) -> u8[1,2,2]={2,3,6,7}",
    "f32[2,5] i64[0] -> f32[0,5]",
    NULL};

static const refusal pull_rows_refusals[] = {
    {"f32[3,2] i64[2] axis=0 along=(1) -> f32[2,2]", DOP_ERROR_VALUE, "along"},
    {"f32[3,2] i64[2] axis=0 along=() -> f32[2]", DOP_ERROR_VALUE, "along"},
    {"f32[3,2] i64[2] along=(2) -> f32[2,2]", DOP_ERROR_VALUE, "2"},
    {"f32[3,2] i64[2] along=(1,-1) -> f32[2,2]", DOP_ERROR_VALUE, "1"},
    {"f32[3,2] i64[2] axis=2 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"f32[] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i16[2] -> f32[2,2]", DOP_ERROR_TYPE, "i16"},
    {"u8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] i64[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] -> u8[1]",
     DOP_ERROR_SHAPE, "32"},
    {0}};

static const char *const push_rows_examples[] = {
    "i32[3,2]={9} i64[2]={2,0} i32[2,2]={1,2,3,4} -> i32[3,2]={3,4,9,9,1,2}",
    "i32[2,3] i64[2]={2,2} i32[2,2]={1,2,3,4} axis=1 reduce=add -> @0={0,0,3,0,0,7}",
    "i32[2,3] i64[2]={2,2} i32[2,2]={1,2,3,4} along=(0) reduce=add -> @0={0,0,4,0,0,6}",
    ("f32[2,1]={7} i64[3]={1,-1,1} f32[3,1]={1,50,2} reduce=mean include_self=false "
     "index_mode=padded -> @0={7,1.5}"),
    "f32[1,9]={16777216} i64[3] f32[3,9]={1} reduce=mean -> @0={4194305}",
    "f32[1,9]={3e38} i64[1] f32[1,9]={3e38} reduce=mean -> @0={3e38}",
    ("f32[2,8]/[9,1]={1} i64[3]={1,0,1} f32[3,8]/[9,1]={2} reduce=add -> "
     "@0={3,3,3,3,3,3,3,3,5,5,5,5,5,5,5,5}"),
    NULL};

static const refusal push_rows_refusals[] = {
    {"f32[3,2] i64[2] f32[2,3] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3,2] i64[2] f32[2] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3,2] i64[2] f16[2,2] -> @0", DOP_ERROR_TYPE, "f16"},
    {"f32[3,2] i64[2] f32[2,2] axis=0 along=(1) -> @0", DOP_ERROR_VALUE, "along"},
    {"u8[3,2] i64[2] u8[2,2] reduce=mean -> @0", DOP_ERROR_TYPE, "mean"},
    {"f32[3,2] i64[2] f32[2,2] reduce=sub include_self=false -> @0", DOP_ERROR_VALUE,
     "include_self"},
    {0}};

const record pull_rows_record = {"pull_rows",        kinds,
                                 sample_pull_rows,   reference_pull_rows,
                                 pull_rows_examples, pull_rows_refusals};
const record push_rows_record = {"push_rows",        kinds,
                                 sample_push_rows,   reference_push_rows,
                                 push_rows_examples, push_rows_refusals};
