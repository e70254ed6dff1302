/* stack, unstack, concat, split and copy. */
#include <stdlib.h>

#include "records/record.h"

enum { ANY_RANK, FIRST_AXIS, FEW_PLANES, MANY_PLANES, CHUNKS, TRANSPOSED, MANY_PIECES, HOLLOW };
static const char *const kinds[] = {"any rank",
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

static void sample_pieces(draw *d, int kind, call *c, bool joining, bool keeps_axis) {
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

static void sample_stack(draw *d, int kind, call *c) { sample_pieces(d, kind, c, true, false); }
static void sample_unstack(draw *d, int kind, call *c) { sample_pieces(d, kind, c, false, false); }
static void sample_concat(draw *d, int kind, call *c) { sample_pieces(d, kind, c, true, true); }
static void sample_split(draw *d, int kind, call *c) { sample_pieces(d, kind, c, false, true); }

enum { COPY_ANY_RANK, COPY_ROWS, COPY_MATRIX, COPY_THIN_MATRIX, COPY_BATCHES, COPY_HOLLOW };
static const char *const copy_kinds[] = {
    "any rank",   "rows", "a transpose", "a thin transpose", "two of several axes swapped",
    "empty axes", NULL};

static void sample_copy(draw *d, int kind, call *c) {
  const dop_dtype dtype = draw_dtype(d, ALL_DTYPES);
  int rank = kind == COPY_BATCHES ? (int)draw_between(d, 3, 4) : 2;
  if (kind == COPY_ANY_RANK) rank = draw_rank(d, 0, DOP_MAX_RANK);
  extents shape = kind == COPY_HOLLOW ? draw_hollow_shape(d, rank) : draw_shape(d, rank, d->budget);
  if (kind == COPY_THIN_MATRIX || kind == COPY_MATRIX) {
    const int64_t side = kind == COPY_MATRIX
                             ? draw_extent(d, smaller(d->budget / 16 + 1, 16), d->budget / 16)
                             : draw_extent(d, 2, 20);
    shape = one_in(d, 2) ? EXTENTS(side, remaining_extent(d, side))
                         : EXTENTS(remaining_extent(d, side), side);
  }
  array layouts[] = {draw_layout(d, dtype, shape, READ_ONLY),
                     draw_layout(d, dtype, shape, WRITABLE)};
  if (kind == COPY_MATRIX || kind == COPY_THIN_MATRIX || kind == COPY_BATCHES) {
    const int first = (int)draw_below(d, rank - 1);
    const int second = one_in(d, 4) ? first + 1 : rank - 1;
    const bool swaps_output = one_in(d, 3);
    layouts[swaps_output] = draw_transposed_layout(d, dtype, shape, first, second);
  }
  add_drawn_input(d, c, layouts[0], ASSIGN);
  add_output(c, layouts[1]);
}

static const char *const stack_examples[] = {
    "i32[]={1} i32[]={2} i32[]={3} axis=-1 -> i32[3]={1,2,3}",
    "u8[2]={1,2} u8[2]/[-1]={3,4} -> u8[2,2]={1,2,3,4}",
    "u8[2]={1,2} u8[2]/[3]={3,4} axis=1 -> u8[2,2]={1,3,2,4}", NULL};

static const refusal stack_refusals[] = {
    {"f32[2] f32[3] -> f32[2,2]", DOP_ERROR_SHAPE, "3"},
    {"f32[2] f32[2,1] -> f32[2,2]", DOP_ERROR_SHAPE, "1"},
    {"f32[2] i32[2] -> f32[2,2]", DOP_ERROR_TYPE, "i32"},
    {"f32[2] f32[2] axis=2 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"f32[2] f32[2] axis=-3 -> f32[2,2]", DOP_ERROR_VALUE, "axis"},
    {"u8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1] -> u8[1]",
     DOP_ERROR_SHAPE, "32"},
    {"-> f32[0]", DOP_ERROR_ARGUMENT, "input"},
    {0}};

static const char *const unstack_examples[] = {
    "i32[3]={1,2,3} axis=-1 -> i32[]={1} i32[]={2} i32[]={3}",
    "u8[2,2]={1,2,3,4} axis=1 -> u8[2]={1,3} u8[2]={2,4}", "f32[0,3] ->", NULL};

static const refusal unstack_refusals[] = {
    {"f32[] -> f32[]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2,3] axis=2 -> f32[2]", DOP_ERROR_VALUE, "axis"},
    {"f32[2,3] -> f32[3]", DOP_ERROR_ARGUMENT, "output"},
    {"f32[2,3] -> f32[3] f32[3] f32[3]", DOP_ERROR_ARGUMENT, "output"},
    {0}};

static const char *const concat_examples[] = {
    "u8[2,1]={1,2} u8[2,0] u8[2,2]={3,4,5,6} axis=1 -> u8[2,3]={1,3,4,2,5,6}",
    "u8[1,2]={1,2} u8[2,2]={3,4,5,6} -> u8[3,2]={1,2,3,4,5,6}", NULL};

static const refusal concat_refusals[] = {
    {"f32[2,3] f32[2,4] -> f32[4,3]", DOP_ERROR_SHAPE, "4"},
    {"f32[2,3] f32[0] -> f32[2,3]", DOP_ERROR_SHAPE, "1"},
    {"f32[] f32[] -> f32[2]", DOP_ERROR_SHAPE, "rank"},
    {"f32[2] f16[2] -> f32[4]", DOP_ERROR_TYPE, "f16"},
    {"f32[2] f32[2] axis=1 -> f32[4]", DOP_ERROR_VALUE, "axis"},
    {0}};

static const char *const split_examples[] = {
    "u8[2,3]={1,2,3,4,5,6} axis=1 sizes=(1,0,2) -> u8[2,1]={1,4} u8[2,0] u8[2,2]={2,3,5,6}", NULL};

static const refusal split_refusals[] = {
    {"f32[4] -> f32[4]", DOP_ERROR_TYPE, "sizes"},
    {"f32[4] sizes=(1,2) -> f32[1] f32[2]", DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(5,-1) -> f32[5] f32[1]", DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(9223372036854775807,9223372036854775807,6) -> f32[1] f32[1] f32[2]",
     DOP_ERROR_VALUE, "sizes"},
    {"f32[4] sizes=(4) axis=1 -> f32[4]", DOP_ERROR_VALUE, "axis"},
    {0}};

static const char *const copy_examples[] = {"u8[2,3]/[1,2]={1,2,3,4,5,6} -> u8[2,3]={1,2,3,4,5,6}",
                                            "f32[]={#ff800001} -> f32[]={#ff800001}",
                                            "bool[3]/[0]={#42} -> bool[3]/[-2]={#42}", NULL};

static const refusal copy_refusals[] = {{"f32[2,3] -> f32[3,2]", DOP_ERROR_SHAPE, "out"},
                                        {"f32[3] -> f32[2,3]", DOP_ERROR_SHAPE, "out"},
                                        {"f32[2,2] -> f32[2,2]/[1,1]", DOP_ERROR_OVERLAP, "out"},
                                        {0}};

const record stack_record = {"stack",         kinds,          sample_stack,
                             reference_stack, stack_examples, stack_refusals};
const record unstack_record = {"unstack",        kinds,           sample_unstack, reference_unstack,
                               unstack_examples, unstack_refusals};
const record concat_record = {"concat",         kinds,           sample_concat,
                              reference_concat, concat_examples, concat_refusals};
const record split_record = {"split",         kinds,          sample_split,
                             reference_split, split_examples, split_refusals};
const record copy_record = {"copy",         copy_kinds,    sample_copy,
                            reference_copy, copy_examples, copy_refusals};
