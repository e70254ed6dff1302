/* All that the generic tests know of an op. */
#ifndef TESTS_RECORDS_RECORD_H
#define TESTS_RECORDS_RECORD_H

#include "record_list.h" /* EVERY_RECORD, which the build lists from tests/ops */
#include "samples/draw.h"

/* A call, in parse_call's notation, that the op must refuse with a word in its message. */
typedef struct refusal {
  const char *call;
  dop_status status;
  const char *word;
} refusal;

/* A call with a bad index, and the error that names it. */
typedef struct bad_index_call {
  const char *call;
  dop_error error;
} bad_index_call;
#define BAD_INDEX(input, position, value, lowest, limit) \
  { DOP_ERROR_INDEX, input, position, value, lowest, limit, "" }

/* A call whose data the test fills in, with any indices below `index_limit`. */
typedef struct plain_call {
  const char *call;
  int64_t index_limit;
} plain_call;

/* Each list of calls ends with a NULL one. */
typedef struct record {
  const char *op;
  /* The kinds of layout that `sample` builds on purpose, then NULL. */
  const char *const *kinds;
  void (*sample)(draw *d, int kind, call *c);
  /* What the op means, as a plain loop: it fills the call's results, or its bad index. */
  void (*reference)(call *c);
  /* Calls with known results, which check the reference too. */
  const char *const *examples;
  const refusal *refusals;
  /* For an op with an index; among them, calls in which nothing moves. */
  const bad_index_call *bad_indices;
  /* With 65,537 indices, rows or batches: one more than 16 bits or a grid's second axis hold. */
  const plain_call *oversized;
  /* With axes of 1,009, which suites/slow.c stretches until the call passes 2^31 elements. */
  const plain_call *giants;
} record;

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
