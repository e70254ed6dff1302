/* All that the generic tests know of an op. */
#ifndef TESTS_RECORDS_RECORD_H
#define TESTS_RECORDS_RECORD_H

#include "samples/draw.h"

/* A call, in parse_call's notation, that the op must refuse with a word in its message. */
typedef struct refusal {
  const char *call;
  dop_status status;
  const char *word;
} refusal;

typedef struct record {
  const char *op;
  /* The kinds of layout that `sample` builds on purpose, then NULL. */
  const char *const *kinds;
  void (*sample)(draw *d, int kind, call *c);
  void (*reference)(call *c);
  /* Calls with known results, which check the reference too; then NULL. */
  const char *const *examples;
  /* Ends with a NULL call. */
  const refusal *refusals;
} record;

#define EVERY_RECORD(X) \
  X(gather)             \
  X(scatter)            \
  X(scatter_add)        \
  X(scatter_fill)       \
  X(pull_rows)          \
  X(push_rows)          \
  X(stack)              \
  X(unstack)            \
  X(scalar_bool)        \
  X(gather_nd) X(scatter_nd) X(concat) X(split) X(copy) X(where) X(group_index) X(pool_rows)

#define DECLARE_RECORD(op) extern const record op##_record;
EVERY_RECORD(DECLARE_RECORD)

extern const record *const records[];
extern const int record_count;

typedef struct sample {
  const record *record;
  const char *kind;
  int64_t number;
  call call; /* with the reference's outcome */
  draw draw; /* for a test's further choices */
} sample;

typedef enum sample_size {
  ANY_SIZE, /* up to 3 million elements, and mostly small */
  AMPLE,    /* enough to fill a GPU */
  LARGE,    /* past the highest thresholds */
  SAMPLE_SIZES
} sample_size;

typedef struct sample_options {
  int64_t most_elements; /* caps the budget */
  bool allows_bad_indices;
  uint64_t variant;
  sample_size size;
} sample_options;

/* The same seed, op and number always give the same sample. Kinds and sizes take turns, so that a
 * short run meets each. */
sample make_sample(const record *r, int64_t number, sample_options options);
/* A call in parse_call's notation, which also stands for its kind. The reference has not run. */
sample parse_sample(const char *op, const char *text, int64_t number);
int kind_count(const record *r);
const record *find_record(const char *op);

#endif
