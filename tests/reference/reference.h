/* The plain loops that the references in tests/ops share. They share no code with the library. */
#ifndef TESTS_REFERENCE_REFERENCE_H
#define TESTS_REFERENCE_REFERENCE_H

#include "support/call.h"

typedef enum index_mode { STRICT, SIGNED, PADDED, CLAMP, SKIP, INDEX_MODES } index_mode;
typedef enum reduction { ASSIGN, ADD, SUB, MUL, DIV, MIN, MAX, MEAN, REDUCTIONS } reduction;

extern const char *const index_mode_names[];
extern const char *const reduction_names[];

index_mode index_mode_of(const call *c);
reduction reduction_of(const call *c);

/* ---- Where indices lead ---- */

enum { SKIPPED = -1 };

/* Keeps the call's first bad index. */
void note_bad_index(call *c, int input, int64_t position, int64_t value, int64_t lowest,
                    int64_t limit);
/* In [0, n), or SKIPPED. A bad one is noted and skipped. */
int64_t resolve_index(call *c, index_mode mode, int input, int64_t position, int64_t value,
                      int64_t n);
/* Which axes of input 0 a TAD spans, by the attribute "along". */
void spanned_axes(const call *c, bool spanned[DOP_MAX_RANK]);

/* For each element that an op reads or writes, in order, its row-major position in input 0, or
 * SKIPPED. They allocate. */
typedef int64_t *target_finder(call *c);
int64_t *element_targets(call *c); /* gather and scatter */
int64_t *row_targets(call *c);     /* pull_rows and push_rows */
int64_t *tuple_targets(call *c);   /* gather_nd and scatter_nd */

/* ---- Running totals ---- */

typedef struct total {
  union {
    double real;
    uint64_t integer;
  };
  int64_t terms;
} total;

/* Rounds to f32, unless the dtype is f64. */
double to_accumulator(dop_dtype dtype, double value);
/* The first term is taken as it is. */
void combine_real(total *t, dop_dtype dtype, reduction reduce, double term);
void combine(total *t, dop_dtype dtype, reduction reduce, const void *term);
void store_total(const total *t, dop_dtype dtype, reduction reduce, void *element);

/* ---- Segments ---- */

/* An input's offsets into `count` terms. A bad one is noted. It allocates. */
int64_t *checked_offsets(call *c, int input, int64_t count);

/* One column of one segment, without the terms that are skipped. */
typedef struct term_column {
  dop_dtype dtype;
  int64_t count;
  const int64_t *rows;
  const unsigned char *first; /* the column's element in row 0 of x, which is packed */
  int64_t row_bytes;
} term_column;
static inline const unsigned char *term_of(const term_column *terms, int64_t i) {
  return terms->first + terms->rows[i] * terms->row_bytes;
}

/* For segment_reduce and segment_arg: visits each element of the result, by its position. */
void visit_columns(call *c, void (*visit)(call *c, const term_column *terms, int64_t position));

/* The definitions of exp, for x <= 0, and of log, for x >= 1: results have these very bits.
 * suites/exponential.c compares them with the C library's. */
float defined_exp_f32(float x);
double defined_exp_f64(double x);
double defined_log(double x);

typedef struct normaliser {
  double peak; /* NaN if any term is */
  double sum;  /* of the weights, if the peak is finite */
} normaliser;
double softmax_weight(dop_dtype dtype, double term, double peak);
normaliser normaliser_of(const term_column *terms);

/* ---- Whole calls ---- */

/* Fill the call's results from a target_finder's list, which they free. */
void read_targets(call *c, int64_t *targets);
void write_targets(call *c, int64_t *targets);
/* Fills the results of a join, or else of a cut. */
void trade_pieces(const call *c, bool joining);

#endif
