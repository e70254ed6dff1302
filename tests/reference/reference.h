/* What each op means, as a plain loop. Each fills its call's results, or its bad index. */
#ifndef TESTS_REFERENCE_REFERENCE_H
#define TESTS_REFERENCE_REFERENCE_H

#include "support/call.h"

typedef enum index_mode { STRICT, SIGNED, PADDED, CLAMP, SKIP, INDEX_MODES } index_mode;
typedef enum reduction { ASSIGN, ADD, SUB, MUL, DIV, MIN, MAX, MEAN, REDUCTIONS } reduction;
typedef enum predicate {
  EQ,
  NE,
  LT,
  LE,
  GT,
  GE,
  AND,
  OR,
  XOR,
  CLOSE,
  NOT_CLOSE,
  ABS_LT,
  ABS_LE,
  ABS_GT,
  ABS_GE,
  IS_NAN,
  IS_INF,
  IS_FINITE,
  NOT_FINITE,
  PREDICATES
} predicate;

extern const char *const index_mode_names[];
extern const char *const reduction_names[];
extern const char *const predicate_names[];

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

/* ---- The ops ---- */

void reference_gather(call *c);
void reference_pull_rows(call *c);
void reference_gather_nd(call *c);
void reference_scatter(call *c); /* scatter_add and scatter_fill too */
void reference_push_rows(call *c);
void reference_scatter_nd(call *c);
void reference_stack(call *c);
void reference_unstack(call *c);
void reference_concat(call *c);
void reference_split(call *c);
void reference_copy(call *c);
void reference_where(call *c);
void reference_scalar_bool(call *c);
void reference_group_index(call *c);
void reference_pool_rows(call *c);

#endif
