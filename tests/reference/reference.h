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

/* ---- Whole calls ---- */

/* Fill the call's results from a target_finder's list, which they free. */
void read_targets(call *c, int64_t *targets);
void write_targets(call *c, int64_t *targets);
/* Fills the results of a join, or else of a cut. */
void trade_pieces(const call *c, bool joining);

#endif
