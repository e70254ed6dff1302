#include <stdlib.h>

#include "records/indexed.h"
#include "records/record.h"

enum { FEW_GROUPS, MANY_GROUPS, SPARSE_GROUPS, NO_GROUPS };
static const char *const kinds[] = {"a few groups", "many groups", "far more groups than indices",
                                    "no groups or no indices", NULL};

static void sample_group_index(draw *d, int kind, call *c) {
  int64_t count = d->budget;
  int64_t size = draw_extent(d, 1, 4096);
  if (kind == MANY_GROUPS) size = draw_extent(d, count / 32 + 1, 2 * count);
  if (kind == SPARSE_GROUPS) {
    count = remaining_extent(d, 16);
    size = draw_vast_extent(d, count, 1);
  }
  if (kind == NO_GROUPS) {
    count = one_in(d, 2) ? 0 : smaller(count, 5000);
    size *= count == 0 && one_in(d, 2);
  }
  set_value(c, "size", int_value(size));
  draw_index_mode(d, c);
  const dop_dtype given = draw_index_dtype(d, size - 1);
  const dop_dtype dtype = given == DOP_I32 ? DOP_I32 : DOP_I64;
  const extents shape =
      count > 0 && one_in(d, 4) ? draw_shape(d, (int)draw_below(d, 4), count) : EXTENTS(count);
  count = product(&shape, 0, shape.rank);
  add_drawn_index(d, c, draw_layout(d, given, shape, READ_ONLY), EXTENTS(size), WHOLE_INDEX);
  add_output(c, draw_layout(d, dtype, EXTENTS(count), WRITABLE));
  add_output(c, draw_layout(d, dtype, EXTENTS(size + 1), WRITABLE));
}

static void reference(call *c) {
  const dop_dtype dtype = output_of(c, 0)->dtype;
  const size_t width = width_of(dtype);
  const int64_t count = element_count(&c->operands[0]);
  const int64_t size = get_int(c, "size", 0);
  const index_mode mode = index_mode_of(c);
  int64_t *groups = pack_integers(&c->operands[0]);
  int64_t *next = allocate_zeroed(size + 2, sizeof *next);
  for (int64_t i = 0; i < count; i++) {
    const int64_t group = resolve_index(c, mode, 0, i, groups[i], size);
    groups[i] = group == SKIPPED ? size : group;
    next[groups[i] + 1]++;
  }
  for (int64_t group = 0; group <= size; group++) {
    next[group + 1] += next[group];
    store_bits(dtype, output_of(c, 1)->result + group * width, (uint64_t)next[group]);
  }
  for (int64_t i = 0; i < count; i++) {
    store_bits(dtype, output_of(c, 0)->result + next[groups[i]]++ * width, (uint64_t)i);
  }
  free(next);
  free(groups);
}

static const char *const examples[] = {
    "i64[5]={2,0,2,0,3} size=5 -> i64[5]={1,3,0,2,4} i64[6]={0,2,2,4,5,5}",
    "i32[4]={7,1,-1,0} size=2 index_mode=skip -> i32[4]={3,1,0,2} i32[3]={0,1,2}",
    "i32[2]={-1,0} size=2 index_mode=signed -> i32[2]={1,0} i32[3]={0,1,2}",
    "i32[0] size=0 -> i32[0] i32[1]={0}",
    "i8[2,2]/[1,2]={1,-1,0,1} size=2 index_mode=padded -> i64[4]={2,0,3,1} i64[3]={0,1,3}",
    "u16[]={1} size=2 -> i64[1] i64[3]={0,0,1}",
    NULL,
};

static const refusal refusals[] = {
    {"i64[2] -> i64[2] i64[3]", DOP_ERROR_TYPE, "size"},
    {"i64[2] size=-1 -> i64[2] i64[0]", DOP_ERROR_VALUE, "size"},
    {"i64[2,1] size=2 -> i64[2,1] i64[3]", DOP_ERROR_SHAPE, "order"},
    {"u8[2] size=2 -> u8[2] u8[3]", DOP_ERROR_TYPE, "u8"},
    {"i64[2] size=2 -> i64[2]", DOP_ERROR_ARGUMENT, "output"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"i32[2]={0,2} size=2 -> i32[2] i32[3]", BAD_INDEX(0, 1, 2, 0, 2)},
    {0},
};

static const plain_call oversized[] = {
    {"i32[65537] size=65537 -> i32[65537] i32[65538]", 65537},
    {0},
};

const record group_index_record = {
    .op = "group_index",
    .kinds = kinds,
    .sample = sample_group_index,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
};
