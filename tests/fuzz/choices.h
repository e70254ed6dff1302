/* Reads a fuzzer's bytes as a series of choices. Past the end they are noise, seeded by the bytes.
 */
#ifndef FUZZ_CHOICES_H
#define FUZZ_CHOICES_H

#include <declops/declops.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

/* Aborts, which makes libFuzzer keep the input. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
static inline void require(bool holds, const char *condition, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: broken: %s\n", file, line, condition);
  abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct choices {
  const uint8_t *next, *end;
  uint64_t state;
} choices;

static inline uint64_t next_noise(uint64_t *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return *state ^ *state >> 32;
}

static inline uint64_t choose_bytes(choices *c, int count) {
  uint64_t value = 0;
  for (int i = 0; i < count; i++) {
    uint64_t byte = next_noise(&c->state) & 255;
    if (c->next < c->end) c->state += byte = *c->next++;
    value |= byte << 8 * i;
  }
  return value;
}

/* In [0, limit), for 0 < limit <= 65536. */
static inline int32_t choose_below(choices *c, int32_t limit) {
  return (int32_t)choose_bytes(c, limit > 256 ? 2 : 1) % limit;
}

static inline bool one_in(choices *c, int32_t n) { return choose_below(c, n) == n - 1; }

/* Any number at all, and often one next to a power of two, where overflows lie. */
static inline int64_t choose_wild(choices *c) {
  if (one_in(c, 4)) return (int64_t)choose_bytes(c, 8);
  const uint64_t power = (uint64_t)1 << choose_below(c, 64);
  const uint64_t near = power + (uint64_t)choose_below(c, 3) - 1;
  return (int64_t)(one_in(c, 3) ? -near : near);
}

#endif
