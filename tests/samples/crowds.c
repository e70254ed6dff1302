#include "samples/crowds.h"

#include <stdlib.h>

static void put(const array *a, int64_t position, int64_t value) {
  store_bits(a->dtype, a->span + byte_of(a, position), (uint64_t)value);
}

static int64_t length_beside_power(int64_t nth) { return (INT64_C(2) << nth / 3) + nth % 3 - 1; }

/* How many of those lengths fit in `count` together. */
static int64_t fitting_lengths(int64_t count) {
  int64_t fitting = 0;
  while (length_beside_power(fitting) <= count) count -= length_beside_power(fitting++);
  return fitting;
}

void crowd_by_powers(draw *d, const array *index, int64_t limit) {
  const int64_t count = element_count(index);
  const int64_t crowded = fitting_lengths(count);
  int64_t *keys = allocate_zeroed(count, sizeof *keys);
  int64_t done = 0;
  for (int64_t key = 0; key < crowded; key++) {
    for (int64_t left = length_beside_power(key); left > 0; left--) keys[done++] = key;
  }
  while (done < count) keys[done++] = draw_between(d, crowded, limit - 1);
  shuffle(d, keys, count);
  for (int64_t i = 0; i < count; i++) put(index, i, keys[i]);
  free(keys);
}

void bag_by_powers(const array *offsets, int64_t index_count) {
  int64_t left = fitting_lengths(index_count);
  for (int64_t i = element_count(offsets) - 1, offset = index_count; i >= 0; i--) {
    put(offsets, i, offset);
    if (left > 0) offset -= length_beside_power(--left);
  }
}

void crowd_in_phases(draw *d, const array *index, int64_t limit) {
  const int64_t steps = index->shape.at[index->shape.rank - 1];
  /* Lanes of stride 0 are one lane. */
  const int64_t count = index->strides[0] == 0 ? steps : element_count(index);
  for (int64_t i = 0; i < count; i++) {
    const int64_t quarter = i % steps * 4 / steps;
    const bool is_hot = (quarter == 1 || quarter == 2) && one_in(d, 2);
    put(index, i, is_hot ? quarter - 1 : draw_below(d, quarter == 3 ? smaller(limit, 8) : limit));
  }
}

void spread_evenly(const array *index, int64_t limit) {
  for (int64_t i = 0; i < element_count(index); i++) {
    const uint32_t fraction = (uint32_t)i * 0x9e3779b9U;
    put(index, i, (int64_t)((uint64_t)fraction * (uint64_t)limit >> 32));
  }
}

void crowd_one_hash(const array *index, int64_t limit) {
  for (int64_t i = 0, key = 0; i < element_count(index); i++) {
    do key = (key + 1) % limit;
    while ((uint32_t)key * 0x9e3779b9U >> 24 != 0);
    put(index, i, key);
  }
}

void crowd_in_order(draw *d, const array *index, int64_t limit) {
  const int64_t count = element_count(index);
  for (int64_t i = 0, key = 0; i < count; i++) {
    if (one_in(d, 2)) key = i * limit / count;
    put(index, i, key);
  }
}

void add_strays(draw *d, const array *index, int64_t lowest, int64_t limit) {
  for (int64_t i = 1; i < element_count(index); i += 2) {
    if (one_in(d, 50)) put(index, i, draw_between(d, lowest, limit - 1));
  }
}

void skip_stretches(const array *index) {
  const int64_t count = element_count(index);
  for (int64_t i = 0; i < count; i++) {
    if (i * 4 / count == 1 || i * 5 / count == 4) put(index, i, -1);
  }
}
