/* gather_nd and scatter_nd. */
#include "records/indexed.h"
#include "records/record.h"

enum { ANY_RANK, ROWS, SINGLE_ELEMENTS, FEW_TARGETS, VAST_TABLE, HOLLOW };
static const char *const kinds[] = {"any rank",
                                    "rows",
                                    "single elements",
                                    "many picks of a few slices",
                                    "a table far larger than the index",
                                    "empty axes",
                                    NULL};

static geometry draw_geometry(draw *d, int kind, int batch_rank) {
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

static void sample_gather_nd(draw *d, int kind, call *c) {
  const int batch_rank = one_in(d, 2) ? 0 : (int)draw_between(d, 1, 2);
  const geometry g = draw_geometry(d, kind, batch_rank);
  if (batch_rank > 0 || one_in(d, 2)) set_value(c, "batch_dims", int_value(batch_rank));
  finish_read(d, c, &g);
}

static void sample_scatter_nd(draw *d, int kind, call *c) {
  const geometry g = draw_geometry(d, kind, 0);
  finish_write(d, c, &g, tuple_targets);
}

static const char *const gather_nd_examples[] = {
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={1,2,0,1} -> i32[2]={6,2}",
    "i32[2,3]={1,2,3,4,5,6} i64[1]={1} -> i32[3]={4,5,6}",
    "i32[2,3]={1,2,3,4,5,6} i64[2,1]={2,0} batch_dims=1 -> i32[2]={3,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={1,3,1,0} index_mode=skip fill=-1 -> i32[2]={-1,4}",
    "i32[2,3]={1,2,3,4,5,6} i64[2]={-2,-1} index_mode=signed -> i32[]={3}",
    NULL};

static const refusal gather_nd_refusals[] = {
    {"f32[2,3] i64[4,3] -> f32[4]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[4,0] -> f32[4,2,3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[] -> f32[3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[3,1] batch_dims=1 -> f32[3]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[2,2] batch_dims=1 -> f32[2]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[2,1] batch_dims=-1 -> f32[2]", DOP_ERROR_VALUE, "batch_dims"},
    {"f32[2,3] i64[2,1] batch_dims=2 -> f32[2]", DOP_ERROR_VALUE, "batch_dims"},
    {"f32[2,3] u8[2,1] -> f32[2,3]", DOP_ERROR_TYPE, "index"},
    {0}};

static const char *const scatter_nd_examples[] = {
    "i32[2,2] i64[3,2]={1,0,0,1,1,0} i32[3]={5,6,7} -> @0={0,6,7,0}",
    "i32[2,2]={1} i64[2,1]={1} i32[2,2]={2,3,4,5} reduce=mul -> i32[2,2]={1,1,8,15}",
    "i32[2,2] i64[2,2]={0,-1,1,1} i32[2]={5,6} index_mode=padded -> @0={0,0,0,6}", NULL};

static const refusal scatter_nd_refusals[] = {
    {"f32[2,3] i64[4,1] f32[4] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[2,3] i64[4,3] f32[4] -> @0", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[4,2] i32[4] -> @0", DOP_ERROR_TYPE, "src"},
    {"f32[2,3] i64[4,2] f32[4] axis=0 -> @0", DOP_ERROR_NOT_FOUND, "axis"},
    {"i64[2,3] i64[4,2] i64[4] reduce=div -> @0", DOP_ERROR_TYPE, "div"},
    {0}};

const record gather_nd_record = {"gather_nd",        kinds,
                                 sample_gather_nd,   reference_gather_nd,
                                 gather_nd_examples, gather_nd_refusals};
const record scatter_nd_record = {"scatter_nd",        kinds,
                                  sample_scatter_nd,   reference_scatter_nd,
                                  scatter_nd_examples, scatter_nd_refusals};
