/* gather, scatter, scatter_add and scatter_fill. */
#include <string.h>

#include "records/indexed.h"
#include "records/record.h"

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
static const char *const kinds[] = {"any rank",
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

static geometry draw_geometry(draw *d, int kind, call *c) {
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

static void sample_gather(draw *d, int kind, call *c) {
  const geometry g = draw_geometry(d, kind, c);
  finish_read(d, c, &g);
}

static void sample_scatter(draw *d, int kind, call *c) {
  const geometry g = draw_geometry(d, kind, c);
  finish_write(d, c, &g, element_targets);
}

static const char *const gather_examples[] = {
    "i32[2,3]={1,2,3,4,5,6} i64[2,2]={2,0,1,1} axis=1 -> i32[2,2]={3,1,5,5}",
    "i32[2,3]={1,2,3,4,5,6} i32[1,2]={1,0} -> i32[1,2]={4,2}",
    "u8[3]={1,2,3} i64[2]={-1,-3} index_mode=signed -> u8[2]={3,1}",
    "u8[3]={1,2,3} i64[2]={-100,2} index_mode=padded fill=9 -> u8[2]={9,3}",
    "u8[3]={1,2,3} i64[2]={-5,7} index_mode=clamp -> u8[2]={1,3}",
    "f32[3]={1,2,3} i32[3]={3,-1,1} index_mode=skip -> f32[3]={0,0,2}",
    "f16[2]={#7d01,#8000} i32[2]={1,0} -> f16[2]={#8000,#7d01}",
    "f32[2,0] i64[2,1]={0} axis=1 index_mode=skip fill=-1.5 -> f32[2,1]={-1.5}",
    NULL};

static const refusal gather_refusals[] = {
    {"f32[] i64[1] -> f32[1]", DOP_ERROR_SHAPE, "rank"},
    {"f32[] i64[] -> f32[]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2,3] i64[2] -> f32[2]", DOP_ERROR_SHAPE, "index"},
    {"f32[2,3] i64[3,3] axis=1 -> f32[3,3]", DOP_ERROR_SHAPE, "index"},
    {"f32[3] f32[2] -> f32[2]", DOP_ERROR_TYPE, "index"},
    {"f32[3] u32[2] -> f32[2]", DOP_ERROR_TYPE, "u32"},
    {"f32[3] i64[2] axis=1 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=-2 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=4294967296 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[3] i64[2] axis=0.0 -> f32[2]", DOP_ERROR_TYPE, "axis"},
    {"f32[3] i64[2] index_mode=wrap -> f32[2]", DOP_ERROR_VALUE, "strict"},
    {"u8[3] i64[2] fill=256 -> u8[2]", DOP_ERROR_VALUE, "fill"},
    {0}};

static const char *const scatter_examples[] = {
    "i32[2] i64[3]={1} i32[3]={5,6,7} -> @0={0,7}",
    "i32[2,3]={9} i64[2,1]={2,0} i32[2,1]={1,2} axis=1 -> i32[2,3]={9,9,1,2,9,9}",
    "f32[1]={1} i64[2] f32[2]={nan,2} reduce=max -> @0={#7fc00000}",
    "f32[2]={#ffc00123} i64[1] f32[1]={1} reduce=add -> @0={#7fc00000,#ffc00123}",
    "f16[1] i64[1] f16[1]={#fd01} reduce=add include_self=false -> @0={#7e00}",
    "f32[1] i64[2] f32[2]={-7,-2} reduce=max include_self=false -> @0={-2}",
    "f32[2]={0.0,-0.0} i64[2]={0,1} f32[2]={-0.0,0.0} reduce=min -> @0={-0.0}",
    "f32[2]={0.0,-0.0} i64[2]={0,1} f32[2]={-0.0,0.0} reduce=max -> @0={0.0}",
    "f32[1]={5} i64[1] f32[1]={-0.0} reduce=add include_self=false -> @0={-0.0}",
    "bf16[1] i64[600] bf16[600]={1,0} reduce=mean include_self=false -> @0={0.5}",
    /* A mean sums in f64, and rounds once. */
    "f32[1]={16777216} i64[3] f32[3]={1,-16777216,1} reduce=mean -> @0={0.5}",
    "f32[1]={3e38} i64[1] f32[1]={3e38} reduce=mean -> @0={3e38}",
    "bf16[1]={4} i64[3] bf16[3]={0.015625,1e-12,0} reduce=mean -> @0={#3f81}",
    "f16[1]={4} i64[3] f16[3]={#1800,#0001,0} reduce=mean -> @0={#3c01}",
    "f64[2]={3,8} i64[2] f64[2]={4,5} reduce=mean -> @0={4,8}",
    "f64[1]={24} i64[2] f64[2]={2,3} reduce=div -> @0={4}",
    "u8[1]={1} i64[2] u8[2]={2,3} reduce=sub -> @0={252}",
    "i8[1]={64} i64[1] i8[1]={2} reduce=mul -> @0={-128}",
    "u64[1]={1} i64[1] u64[1]={18446744073709551615} reduce=max -> @0={18446744073709551615}",
    "bool[3]={#00,#04,#07} i64[2]={0,1} bool[2]={#02,#02} reduce=min -> @0={0,1,#07}",
    "bool[1] i64[1] bool[1]={#82} -> @0={#82}",
    "f32[1]={#00000001} i64[1] f32[1]={#00000002} reduce=add -> @0={#00000003}", NULL};

static const refusal scatter_refusals[] = {
    {"f32[3] i64[2] f64[2] -> @0", DOP_ERROR_TYPE, "src"},
    {"f32[3] i64[2] f32[3] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[3] i64[2] f32[] -> @0", DOP_ERROR_SHAPE, "src"},
    {"f32[] i64[] f32[] -> @0", DOP_ERROR_SHAPE, "rank"},
    {"f32[3,2] i64[2,3] f32[2,3] -> @0", DOP_ERROR_SHAPE, "index"},
    {"i32[3] i64[2] i32[2] reduce=div -> @0", DOP_ERROR_TYPE, "div"},
    {"i32[3] i64[2] i32[2] reduce=mean -> @0", DOP_ERROR_TYPE, "mean"},
    {"bool[3] i64[2] bool[2] reduce=sub -> @0", DOP_ERROR_TYPE, "sub"},
    {"complex64[3] i64[2] complex64[2] reduce=add -> @0", DOP_ERROR_TYPE, "complex64"},
    {"f8_e5m2[3] i64[2] f8_e5m2[2] reduce=max -> @0", DOP_ERROR_TYPE, "f8_e5m2"},
    {"f32[3] i64[2] f32[2] reduce=sub include_self=false -> @0", DOP_ERROR_VALUE, "include_self"},
    {"f32[3] i64[2] f32[2] reduce=div include_self=false -> @0", DOP_ERROR_VALUE, "include_self"},
    {"f32[3] i64[2] f32[2] reduce=sum -> @0", DOP_ERROR_VALUE, "add"},
    {"f32[3] i64[2] f32[2] reduce=1 -> @0", DOP_ERROR_TYPE, "reduce"},
    {"f32[2] i64[2] f32[2] -> @2", DOP_ERROR_OVERLAP, "src"},
    {"f32[3]/[0] i64[2] f32[2] -> @0", DOP_ERROR_OVERLAP, "out"},
    {0}};

static const char *const scatter_add_examples[] = {
    "f32[2,2] i64[3,2]/[1,0]={1,1,0,0,1,1} f32[3,2]={1,2,3,4,5,6} -> @0={3,4,6,8}",
    "f32[1] i64[3] f32[3]={16777216,1,-16777216} -> @0={0}",
    "bf16[1] i64[300] bf16[300]={1} -> @0={300}",
    "f16[1] i64[4096] f16[4096]={1} -> @0={4096}",
    "i32[2] i64[100000]={0,1} i32[100000]={1} -> @0={50000}",
    NULL};

static const refusal scatter_add_refusals[] = {
    {"f32[3] i64[2] f32[2] reduce=add -> @0", DOP_ERROR_NOT_FOUND, "reduce"},
    {"complex128[3] i64[2] complex128[2] -> @0", DOP_ERROR_TYPE, "complex128"},
    {"f32[3] i64[2] f32[1] -> @0", DOP_ERROR_SHAPE, "src"},
    {0}};

static const char *const scatter_fill_examples[] = {
    "f32[2,3] i64[2,1]={2,0} value=-1.5 axis=1 -> @0={0,0,-1.5,-1.5,0,0}",
    "i64[1] i64[1] value=9007199254740993 -> @0={9007199254740993}",
    "u64[1] i64[1] value=18446744073709551615 -> @0={#ffffffffffffffff}",
    "i8[1] i64[1] value=-128.0 -> @0={#80}", "bool[1] i64[1] value=true -> @0={#01}",
    "bf16[1] i64[1] value=0.1 -> @0={#3dcd}",
    /* Each is just over a tie that rounding through a wider float would land on. */
    "bf16[1] i64[1] value=1.003906250001 -> @0={#3f81}",
    "f16[1] i64[1] value=1.000488281251 -> @0={#3c01}",
    "f32[1] i64[1] value=1152921573326323713 -> @0={#5d800001}",
    "f16[1] i64[1] value=2049 -> @0={#6800}", "f16[1] i64[1] value=65519.9 -> @0={#7bff}",
    "f16[1] i64[1] value=3e-8 -> @0={#0001}", "f16[1] i64[1] value=-1e-30 -> @0={#8000}",
    "f16[1] i64[1] value=-inf -> @0={#fc00}", "f64[1] i64[1] value=-nan -> @0={#7ff8000000000000}",
    "f8_e4m3fn[1] i64[1] value=464 -> @0={#7e}", "f8_e4m3fn[1] i64[1] value=nan -> @0={#7f}",
    "f8_e5m2[1] i64[1] value=-57344 -> @0={#fb}", "f8_e5m2[1] i64[1] value=nan -> @0={#7e}",
    "complex64[1] i64[1] value=1-2i -> @0={#c00000003f800000}",
    "i32[1] i64[1] value=3+0i -> @0={3}", NULL};

static const refusal scatter_fill_refusals[] = {
    {"f32[3] i64[2] -> @0", DOP_ERROR_TYPE, "value"},
    {"f32[3] i64[2] value=one -> @0", DOP_ERROR_TYPE, "value"},
    {"f32[3] i64[2,1] value=1 -> @0", DOP_ERROR_SHAPE, "index"},
    {"i32[3] i64[2] value=0.5 -> @0", DOP_ERROR_VALUE, "i32"},
    {"i32[3] i64[2] value=nan -> @0", DOP_ERROR_VALUE, "value"},
    {"i32[3] i64[2] value=2147483648 -> @0", DOP_ERROR_VALUE, "value"},
    {"i8[3] i64[2] value=-129 -> @0", DOP_ERROR_VALUE, "value"},
    {"u64[3] i64[2] value=-1 -> @0", DOP_ERROR_VALUE, "value"},
    {"u64[3] i64[2] value=0x1p64 -> @0", DOP_ERROR_VALUE, "value"},
    {"i64[3] i64[2] value=0x1p63 -> @0", DOP_ERROR_VALUE, "value"},
    {"i64[3] i64[2] value=9223372036854775808 -> @0", DOP_ERROR_VALUE, "value"},
    {"bool[3] i64[2] value=2 -> @0", DOP_ERROR_VALUE, "value"},
    {"f16[3] i64[2] value=65520 -> @0", DOP_ERROR_VALUE, "f16"},
    {"bf16[3] i64[2] value=3.4e38 -> @0", DOP_ERROR_VALUE, "value"},
    {"f32[3] i64[2] value=-1e39 -> @0", DOP_ERROR_VALUE, "value"},
    {"f32[3] i64[2] value=1+1i -> @0", DOP_ERROR_VALUE, "value"},
    {"complex64[3] i64[2] value=1+1e39i -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e4m3fn[3] i64[2] value=465 -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e4m3fn[3] i64[2] value=inf -> @0", DOP_ERROR_VALUE, "value"},
    {"f8_e5m2[3] i64[2] value=61440 -> @0", DOP_ERROR_VALUE, "value"},
    {0}};

const record gather_record = {"gather",         kinds,           sample_gather,
                              reference_gather, gather_examples, gather_refusals};
const record scatter_record = {"scatter",        kinds,           sample_scatter, reference_scatter,
                               scatter_examples, scatter_refusals};
const record scatter_add_record = {"scatter_add",        kinds,
                                   sample_scatter,       reference_scatter,
                                   scatter_add_examples, scatter_add_refusals};
const record scatter_fill_record = {"scatter_fill",        kinds,
                                    sample_scatter,        reference_scatter,
                                    scatter_fill_examples, scatter_fill_refusals};
