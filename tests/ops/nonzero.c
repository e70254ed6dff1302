#include <stdlib.h>
#include <string.h>

#include "records/record.h"

enum { ANY_RANK, MASKS, HOLLOW };
static const char *const kinds[] = {"any rank", "flat masks", "empty axes", NULL};

static void sample_nonzero(draw *d, int kind, call *c) {
  dop_dtype dtype = kind == MASKS ? DOP_BOOL : DOP_COMPLEX64;
  while (is_complex(dtype)) dtype = draw_dtype(d, ALL_DTYPES);
  const extents shape = kind == HOLLOW  ? draw_hollow_shape(d, (int)draw_below(d, 4))
                        : kind == MASKS ? EXTENTS(d->budget)
                                        : draw_shape(d, draw_rank(d, 1, DOP_MAX_RANK), d->budget);
  add_drawn_input(d, c, draw_layout(d, dtype, shape, READ_ONLY), ASSIGN);
  const array *x = &c->operands[0];
  const size_t width = width_of(dtype);
  draw data = data_stream(d);
  const int64_t odds[] = {1, 2, 2, 50, 20000};
  const int64_t kept = DRAW_FROM(&data, odds);
  for (unsigned char *at = x->span, *end = at + span_bytes(x); at < end; at += width) {
    if (one_in(&data, kept)) continue;
    memset(at, 0, width);
    if (!is_integral(dtype) && one_in(&data, 2)) at[width - 1] = 0x80;
  }
  int64_t size = element_count(x);
  if (one_in(d, 2)) {
    size = one_in(d, 8) ? 0 : draw_extent(d, 1, size + size / 4 + 1);
    set_value(c, "size", int_value(size));
  }
  add_output(c, draw_layout(d, DOP_I64, EXTENTS(size), WRITABLE));
  add_output(c, draw_layout(d, DOP_I64, (extents){0}, WRITABLE));
}

static void reference(call *c) {
  const array *x = &c->operands[0];
  const array *positions = output_of(c, 0);
  const int64_t size = element_count(positions);
  unsigned char *packed = pack_elements(x, x->span);
  memset(positions->result, 0xff, (size_t)size * 8);
  int64_t found = 0;
  for (int64_t i = 0, count = element_count(x); i < count; i++) {
    const unsigned char *element = packed + i * width_of(x->dtype);
    if (is_f8(x->dtype) ? *element % 0x80 == 0 : load_exact(x->dtype, element) == 0) continue;
    if (found < size) store_bits(DOP_I64, positions->result + found * 8, (uint64_t)i);
    found++;
  }
  store_bits(DOP_I64, output_of(c, 1)->result, (uint64_t)found);
  free(packed);
}

static const char *const examples[] = {
    "bool[4]={0,1,0,#02} -> i64[4]={1,3,-1,-1} i64[]={2}",
    "i32[2,2]/[1,2]={0,5,0,#80000000} size=3 -> i64[3]={1,3,-1} i64[]={2}",
    "f32[4]={-0.0,nan,#00000001,1} size=2 -> i64[2]={1,2} i64[]={3}",
    "u8[70000]/[0]={1} size=0 -> i64[0] i64[]={70000}",
    "f64[]={2} -> i64[1]={0} i64[]={1}",
    "f16[0,3] size=70000 -> i64[70000]={-1} i64[]={0}",
    NULL,
};

static const refusal refusals[] = {
    {"u8[3] size=-1 -> i64[3] i64[]", DOP_ERROR_VALUE, "size"},
    {"u8[3] -> i64[2] i64[]", DOP_ERROR_SHAPE, "positions"},
    {"u8[3] -> i32[3] i64[]", DOP_ERROR_TYPE, "positions"},
    {"complex64[3] -> i64[3] i64[]", DOP_ERROR_TYPE, "complex64"},
    {0},
};

static const plain_call oversized[] = {
    {"bool[65537] -> i64[65537] i64[]", 0},
    /* On a GPU, a block then takes more than one tile. */
    {"bool[257,65537]/[0,1] size=65537 -> i64[65537] i64[]", 0},
    {0},
};

const record nonzero_record = {
    .op = "nonzero",
    .kinds = kinds,
    .sample = sample_nonzero,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .oversized = oversized,
};
