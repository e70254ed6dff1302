/* The calls that suites/paths.c aims at a path. */
#ifndef TESTS_AIMS_AIMS_H
#define TESTS_AIMS_AIMS_H

#include <stdint.h>

typedef enum filling {
  AS_WRITTEN,
  UNIFORM,
  POWERS, /* see samples/crowds.h for these */
  PHASES,
  ONE_HASH,
  IN_ORDER,
  STRAYS, /* in order, but for some */
  SPREAD,
  SPREAD_STRAYS,
  SPREAD_LOW, /* over the first quarter of the slots */
  OFFSETS_AS_WRITTEN,
  GRID_EDGES, /* these three are of the first input */
  SWINGS,
  LATE_NAN
} filling;

typedef struct aimed_call {
  const char *path; /* or, after a "!", one that it must not run */
  const char *op;
  const char *call;
  int64_t index_limit; /* 0 if it has no index */
  filling filling;
} aimed_call;

/* Calls that run with the same settings. Each list, and each list of these, ends with zeros. */
typedef struct aim_list {
  const aimed_call *aims;
  int32_t threads;
  const char *gpu_route; /* tried first, or NULL */
} aim_list;

extern const aim_list cpu_aims[];
extern const aim_list cuda_aims[];

#endif
