#include <math.h>
#include <stdlib.h>

#include "records/record.h"
#include "records/segments.h"

enum { MISMATCH = -1 };

typedef struct grouping {
  int64_t *group; /* of each row: `size` if it is skipped, or if its id is bad */
  bool *is_bad;
  int64_t *order;
  int64_t *offsets; /* with an end for the skipped rows too */
} grouping;

static grouping group_rows(const call *c) {
  const int64_t rows = element_count(&c->operands[1]);
  const int64_t size = get_int(c, "size", 0);
  const index_mode mode = index_mode_of(c);
  const grouping g = {pack_integers(&c->operands[1]), allocate_zeroed(rows, sizeof(bool)),
                      allocate_zeroed(rows, sizeof(int64_t)),
                      allocate_zeroed(size + 3, sizeof(int64_t))};
  call trial = new_call(c->op);
  for (int64_t i = 0; i < rows; i++) {
    trial.error.status = DOP_OK;
    const int64_t slot = resolve_index(&trial, mode, 1, i, g.group[i], size);
    g.is_bad[i] = trial.error.status != DOP_OK;
    g.group[i] = slot == SKIPPED ? size : slot;
    g.offsets[g.group[i] + 2]++;
  }
  free_call(&trial);
  for (int64_t s = 0; s <= size; s++) g.offsets[s + 2] += g.offsets[s + 1];
  for (int64_t i = 0; i < rows; i++) g.order[g.offsets[g.group[i] + 1]++] = i;
  return g;
}

static void free_grouping(const grouping *g) {
  free(g->group);
  free(g->is_bad);
  free(g->order);
  free(g->offsets);
}

static void add_numbers(draw *d, call *c, const int64_t *numbers, int64_t count) {
  const dop_dtype dtype =
      draw_second_index_dtype(d, c->operands[1].dtype, element_count(&c->operands[1]));
  const array *a = add_input(c, draw_layout(d, dtype, EXTENTS(count), WRITABLE));
  draw data = data_stream(d);
  for (int64_t i = 0; i < count; i++)
    store_bits(dtype, a->span + byte_of(a, i), (uint64_t)numbers[i]);
  if (!d->allows_bad_indices || count == 0 || !one_in(&data, 8)) return;
  const int64_t at = draw_below(&data, count);
  const int64_t wrong[] = {-1, INT32_MAX, numbers[at] + 1, numbers[at] - 1, numbers[at / 2]};
  store_bits(dtype, a->span + byte_of(a, at), (uint64_t)DRAW_FROM(&data, wrong));
}

static void sample_segment_softmax(draw *d, int kind, call *c) {
  const segmenting s = draw_segmenting(d, kind);
  const dop_dtype dtype = draw_dtype(d, FLOAT_DTYPES);
  const dop_dtype index_dtype = draw_index_dtype(d, s.segments - 1);
  const extents shape = rows_of(s.terms, &s.row);
  set_value(c, "size", int_value(s.segments));
  if (one_in(d, 2)) set_flag(c, "log", !one_in(d, 4));
  draw_index_mode(d, c);
  add_scores(d, c, draw_layout(d, dtype, shape, READ_ONLY));
  add_drawn_index(d, c, draw_layout(d, index_dtype, EXTENTS(s.terms), READ_ONLY),
                  EXTENTS(s.segments), 0);
  c->index_elements += s.segments;
  if (one_in(d, 2)) {
    const grouping g = group_rows(c);
    add_numbers(d, c, g.offsets, s.segments + 1);
    add_numbers(d, c, g.order, s.terms);
    free_grouping(&g);
  }
  add_output(c, draw_layout(d, dtype, shape, WRITABLE));
}

/* A row is in its place if that lies in its group, and it comes after the row before it there. */
static bool is_in_place(const grouping *g, int64_t rows, int64_t size, const int64_t *offsets,
                        const int64_t *order, int64_t place) {
  const int64_t row = order[place];
  if (row < 0 || row >= rows) return false;
  if (g->is_bad[row]) return true; /* the id is what is reported */
  const int64_t begin = offsets[g->group[row]];
  const int64_t end = g->group[row] == size ? rows : offsets[g->group[row] + 1];
  return place >= begin && place < end && (place == begin || order[place - 1] < row);
}

static void check_operands(call *c, const grouping *g) {
  const int64_t rows = element_count(&c->operands[1]);
  const int64_t size = get_int(c, "size", 0);
  int64_t *ids = pack_integers(&c->operands[1]);
  int64_t *offsets = c->input_count > 2 ? checked_offsets(c, 2, rows) : NULL;
  int64_t *order = offsets ? pack_integers(&c->operands[3]) : NULL;
  for (int64_t i = 0; i < rows && c->error.status == DOP_OK; i++) {
    if (g->is_bad[i]) resolve_index(c, index_mode_of(c), 1, i, ids[i], size);
    if (order && !is_in_place(g, rows, size, offsets, order, i))
      note_bad_index(c, 3, i, order[i], 0, MISMATCH);
  }
  free(ids);
  free(offsets);
  free(order);
}

static double softmax_of(dop_dtype dtype, double term, normaliser n, bool logs) {
  if (n.peak == -INFINITY) return logs ? -INFINITY : 0;
  if (!isfinite(n.peak)) return NAN;
  if (logs) return term - n.peak - defined_log(n.sum);
  return softmax_weight(dtype, term, n.peak) * (1 / n.sum);
}

/* The results come from the ids alone, whatever grouping is given. */
static void reference(call *c) {
  const array *x = &c->operands[0];
  const int64_t width = (int64_t)width_of(x->dtype);
  const int64_t length = product(&x->shape, 1, x->shape.rank);
  const int64_t size = get_int(c, "size", 0);
  const bool logs = get_int(c, "log", false);
  const grouping g = group_rows(c);
  check_operands(c, &g);
  unsigned char *packed = pack_elements(x, x->span);
  for (int64_t s = 0; s <= size && c->error.status == DOP_OK; s++) {
    term_column terms = {x->dtype, g.offsets[s + 1] - g.offsets[s], g.order + g.offsets[s], packed,
                         length * width};
    for (int64_t k = 0; k < length; k++, terms.first += width) {
      const normaliser n = s < size ? normaliser_of(&terms) : (normaliser){-INFINITY, 0};
      for (int64_t i = 0; i < terms.count; i++) {
        const unsigned char *term = term_of(&terms, i);
        store_float(x->dtype, output_of(c, 0)->result + (term - packed),
                    softmax_of(x->dtype, load_float(x->dtype, term), n, logs));
      }
    }
  }
  free(packed);
  free_grouping(&g);
}

static const char *const examples[] = {
    "f32[3,2]={1,2,9,9,1,2} i64[3]={2,0,2} size=3 -> f32[3,2]={0.5,0.5,1,1,0.5,0.5}",
    "f32[3]={1,9,1} i32[3]={2,0,2} i32[4]={0,1,1,3} i32[3]={1,0,2} size=3 -> f32[3]={0.5,1,0.5}",
    "f16[3]={1,2,3} i64[3] size=1 -> f16[3]={0.09003057,0.24472847,0.66524096}",
    "f16[3]={1,2,3} i64[3] size=1 log=true -> f16[3]={-2.40760596,-1.40760596,-0.40760596}",
    "f32[2]={3e38,-3e38} i64[2] size=1 -> f32[2]={1,0}",
    "f64[4]={-inf,5,-inf,-inf} i64[4]={0,0,1,1} size=2 -> f64[4]={0,1,0,0}",
    "f64[4]={-inf,5,-inf,-inf} i64[4]={0,0,1,1} size=2 log=true -> f64[4]={-inf,0,-inf,-inf}",
    "f32[5]={nan,-inf,7,inf,1} i64[5]={0,0,1,2,2} size=3 -> f32[5]={nan,nan,1,nan,nan}",
    "f32[2]={nan,4} i64[2]={-1,0} size=1 index_mode=padded -> f32[2]={0,1}",
    ("f32[2]={1,4} i64[2]={7,0} i64[2]={0,1} i64[2]={1,0} size=1 index_mode=skip log=true -> "
     "f32[2]={-inf,0}"),
    "bf16[2]={1} i64[2] size=0 index_mode=skip -> bf16[2]",
    "bf16[4096]={3} i32[4096] size=1 -> bf16[4096]={0x1p-12}",
    "f32[3]={1,9,1} i8[3]={2,0,2} i64[4]={0,1,1,3} i64[3]={1,0,2} size=3 -> f32[3]={0.5,1,0.5}",
    NULL,
};

static const refusal refusals[] = {
    {"f32[3] i64[3] -> f32[3]", DOP_ERROR_TYPE, "size"},
    {"f32[3] i64[3] size=-1 -> f32[3]", DOP_ERROR_VALUE, "size"},
    {"i32[3] i64[3] size=1 -> i32[3]", DOP_ERROR_TYPE, "i32"},
    {"f32[3] i64[2] size=1 -> f32[3]", DOP_ERROR_SHAPE, "index"},
    {"f32[] i64[1] size=1 -> f32[]", DOP_ERROR_SHAPE, "rank"},
    {"f32[3] i64[3] i64[2] size=1 -> f32[3]", DOP_ERROR_ARGUMENT, "order"},
    {"f32[3] i64[3] i64[3] i64[3] size=1 -> f32[3]", DOP_ERROR_SHAPE, "offsets"},
    {"f32[3] i64[3] i64[2] i64[2] size=1 -> f32[3]", DOP_ERROR_SHAPE, "order"},
    {"f32[3] i64[3] i64[2] f32[3] size=1 -> f32[3]", DOP_ERROR_TYPE, "order"},
    {0},
};

static const bad_index_call bad_indices[] = {
    {"f32[2,0] i64[2]={0,3} size=3 -> f32[2,0]", BAD_INDEX(1, 1, 3, 0, 3)},
    {"f32[2] i64[2] size=0 -> f32[2]", BAD_INDEX(1, 0, 0, 0, 0)},
    {"f32[2] i64[2]={0,3} i64[2]={0,1} i64[2]={0,1} size=1 -> f32[2]", BAD_INDEX(1, 1, 3, 0, 1)},
    {"f32[2] i64[2] i64[2]={0,3} i64[2]={0,1} size=1 -> f32[2]", BAD_INDEX(2, 1, 3, 0, 3)},
    /* Another index's grouping, a row taken twice, an unstable order, and a row left out. */
    {"f32[2] i64[2]={1,0} i64[3]={0,1,2} i64[2]={0,1} size=2 -> f32[2]",
     BAD_INDEX(3, 0, 0, 0, MISMATCH)},
    {"f32[2] i64[2] i64[2]={0,2} i64[2]={0,0} size=1 -> f32[2]", BAD_INDEX(3, 1, 0, 0, MISMATCH)},
    {"f32[2] i64[2] i64[2]={0,2} i64[2]={1,0} size=1 -> f32[2]", BAD_INDEX(3, 1, 0, 0, MISMATCH)},
    {"f32[2,0] i64[2] i64[2]={0,1} i64[2]={0,1} size=1 -> f32[2,0]",
     BAD_INDEX(3, 1, 1, 0, MISMATCH)},
    {0},
};

static const plain_call oversized[] = {
    {"f32[65537,4] i64[65537] size=65537 -> f32[65537,4]", 65537},
    {"f32[65537] i64[65537] size=1 log=true -> f32[65537]", 1},
    {"f32[3,65537] i64[3] size=2 -> f32[3,65537]", 2},
    {0},
};

static const plain_call giants[] = {{"f16[1,1009] i32[1] size=1 -> f16[1,1009]", 1}, {0}};

const record segment_softmax_record = {
    .op = "segment_softmax",
    .kinds = segment_kinds,
    .sample = sample_segment_softmax,
    .reference = reference,
    .examples = examples,
    .refusals = refusals,
    .bad_indices = bad_indices,
    .oversized = oversized,
    .giants = giants,
};
