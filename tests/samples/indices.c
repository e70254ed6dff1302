/* Random indices. */
#include <math.h>
#include <stdlib.h>

#include "samples/draw.h"

typedef enum spread { UNIFORM, HOT_KEY, ZIPF, PERMUTATION, RUNS, ASCENDING, ONE_KEY } spread;

typedef struct key_source {
  spread spread;
  int64_t n;
  int64_t step; /* coprime to n, so that its multiples visit every key */
  int64_t hot;
  int64_t lane_length;
  int64_t lane_stride;
  int64_t longest_run;
  int64_t run_left;
} key_source;

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static int64_t next_key(draw *d, key_source *s, int64_t position) {
  const int64_t place = position / s->lane_stride % s->lane_length;
  switch (s->spread) {
    case UNIFORM: return draw_below(d, s->n);
    case HOT_KEY: return one_in(d, 2) ? s->hot : draw_below(d, s->n);
    case ZIPF: return (int64_t)pow((double)s->n + 1, draw_fraction(d)) * s->step % s->n;
    case PERMUTATION: {
      const uint64_t lane = (uint64_t)(position - place * s->lane_stride);
      return (place * s->step + (int64_t)(scramble(lane + 1) >> 2)) % s->n;
    }
    case RUNS:
      if (s->run_left-- == 0) {
        s->run_left = draw_extent(d, 1, s->longest_run) - 1;
        s->hot = (s->hot + s->step) % s->n;
      }
      return s->hot;
    case ASCENDING: return place * s->n / s->lane_length;
    default: return s->hot;
  }
}

static int64_t draw_outsider(draw *d, dop_dtype dtype, int64_t n) {
  const int64_t near[] = {-1, -1, n, n, -n - 1, n + 1, -100, INT32_MAX, INT32_MIN};
  /* Some of these look valid once cut to 32 bits. */
  const int64_t far[] = {INT64_C(1) << 32, -(INT64_C(1) << 32), INT64_C(1) << 31, INT64_MAX,
                         INT64_MIN};
  return width_of(dtype) == 8 && one_in(d, 3) ? DRAW_FROM(d, far) : DRAW_FROM(d, near);
}

static int64_t highest_index(dop_dtype dtype) {
  const int bits = 8 * (int)width_of(dtype) - is_signed(dtype);
  return bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
}

/* An index outside [0, n) that the mode accepts, or else the key. */
static int64_t disguise(draw *d, dop_dtype dtype, index_mode mode, int64_t key, int64_t n) {
  if (mode == STRICT || (!is_signed(dtype) && (mode == SIGNED || mode == PADDED))) return key;
  if (mode == SIGNED && key - n < ~highest_index(dtype)) return key;
  if (mode == SIGNED) return key - n;
  const int64_t outsider = draw_outsider(d, dtype, n);
  return mode == PADDED && (outsider >= 0 || outsider < ~highest_index(dtype)) ? -1 : outsider;
}

dop_dtype draw_index_dtype(draw *d, int64_t highest) {
  static const dop_dtype others[] = {DOP_I8, DOP_I16, DOP_U8, DOP_U16, DOP_U32, DOP_U64};
  /* One draw, of which each choice takes other bits. */
  const uint64_t bits = draw_bits(d);
  const dop_dtype other = others[(bits >> 8) % LENGTH(others)];
  if ((bits >> 1) % 4 == 0 && highest <= highest_index(other)) return other;
  return bits % 2 == 0 ? DOP_I32 : DOP_I64;
}

dop_dtype draw_second_index_dtype(draw *d, dop_dtype first, int64_t highest) {
  draw aside = {.state = ~d->state};
  const bool differs = one_in(&aside, 6) || highest > highest_index(first);
  return differs ? draw_index_dtype(&aside, highest) : first;
}

void draw_index_mode(draw *d, call *c) {
  if (!one_in(d, 4)) set_word(c, "index_mode", index_mode_names[draw_below(d, INDEX_MODES)]);
}

static key_source draw_key_source(draw *d, int64_t n, const extents *shape, int lane_axis) {
  static const spread spreads[] = {UNIFORM,     UNIFORM,     UNIFORM, HOT_KEY, ZIPF,      ZIPF,
                                   PERMUTATION, PERMUTATION, RUNS,    RUNS,    ASCENDING, ONE_KEY};
  key_source s = {.spread = DRAW_FROM(d, spreads), .n = n, .lane_stride = 1};
  s.lane_length = product(shape, 0, shape->rank);
  if (lane_axis != WHOLE_INDEX) {
    s.lane_length = shape->at[lane_axis];
    s.lane_stride = product(shape, lane_axis + 1, shape->rank);
  }
  s.hot = one_in(d, 3) ? n - 1 : draw_below(d, n);
  s.step = draw_between(d, 1, n);
  while (common_divisor(s.step, n) != 1) s.step++;
  s.longest_run = draw_extent(d, 2, s.lane_length);
  return s;
}

static void plant_bad_indices(draw *d, const array *index, const extents *limits) {
  const int64_t count = element_count(index);
  const int64_t first = one_in(d, 4) ? count - 1 : draw_below(d, count);
  for (int64_t left = one_in(d, 2) ? 1 : draw_extent(d, 2, 300); left > 0; left--) {
    const int64_t position = draw_between(d, first, count - 1);
    store_bits(index->dtype, index->span + byte_of(index, position),
               (uint64_t)draw_outsider(d, index->dtype, limits->at[position % limits->rank]));
  }
}

void add_drawn_index(draw *d, call *c, array layout, extents limits, int lane_axis) {
  static const int64_t disguise_odds[] = {0, 1, 2, 2, 8, 8, 8, 1000};
  draw data = data_stream(d);
  d = &data;
  const array *index = add_input(c, layout);
  const size_t width = width_of(index->dtype);
  const int depth = limits.rank;
  const index_mode mode = index_mode_of(c);
  /* An axis of stride 0 is drawn once. Off the lanes' axis, it also counts once for workspace. */
  array stored = *index;
  c->index_elements = 1;
  for (int axis = 0; axis < stored.shape.rank; axis++) {
    const bool repeats = stored.strides[axis] == 0 && stored.shape.at[axis] > 1;
    if (!repeats || axis == lane_axis || lane_axis == WHOLE_INDEX)
      c->index_elements *= stored.shape.at[axis];
    if (repeats) stored.shape.at[axis] = 1;
  }
  if (element_count(index) == 0) return;
  /* A gap holds a bad index, so that reading one shows. */
  for (size_t at = 0, bytes = span_bytes(index); at < bytes; at++) index->span[at] = 0x5b;

  const int64_t count = element_count(&stored);
  const int64_t odds = DRAW_FROM(d, disguise_odds);
  key_source source =
      draw_key_source(d, larger(product(&limits, 0, depth), 1), &stored.shape, lane_axis);
  unsigned char *packed = allocate_zeroed(count + depth, width);
  for (int64_t tuple = 0; tuple * depth < count; tuple++) {
    int64_t key = next_key(d, &source, tuple);
    for (int k = depth - 1; k >= 0; k--) {
      const int64_t n = limits.at[k];
      int64_t value = k == 0 ? key : key % larger(n, 1);
      if (k > 0) key /= larger(n, 1);
      if (mode != STRICT && odds > 0 && one_in(d, odds))
        value = disguise(d, index->dtype, mode, value, n);
      store_bits(index->dtype, packed + (tuple * depth + k) * width, (uint64_t)value);
    }
  }
  unpack_elements(&stored, index->span, packed);
  free(packed);
  if (d->allows_bad_indices && one_in(d, 5)) plant_bad_indices(d, index, &limits);
}
