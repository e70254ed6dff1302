/* Every reduction of every dtype as one of a few folds, so that loops are compiled for those alone.
 *
 *   total = include_self ? widen(dest ^ dest_mask) : widen(identity)
 *   total = fold(total, widen(term ^ term_mask))            for each term, in order
 *   dest  = narrow(total) ^ dest_mask                       then a NaN is made the plain one
 *
 * The masks are exact: a float's a - b is a + -b, and its min(a, b) is -max(-a, -b); an integer's
 * a - b is ~(~a + b), and flipping bits turns any integer min or max into the unsigned max. */
#ifndef DOP_LOOPS_REDUCTION_H
#define DOP_LOOPS_REDUCTION_H

#include "shape/dtype.h"

DOP_BEGIN_C

typedef enum dop_reduce {
  DOP_REDUCE_NONE,
  DOP_REDUCE_ADD,
  DOP_REDUCE_SUB,
  DOP_REDUCE_MUL,
  DOP_REDUCE_DIV,
  DOP_REDUCE_MIN,
  DOP_REDUCE_MAX,
  DOP_REDUCE_MEAN
} dop_reduce;

typedef enum dop_fold { DOP_FOLD_ADD, DOP_FOLD_MUL, DOP_FOLD_DIV, DOP_FOLD_MAX } dop_fold;

/* X(type, fold) for each pair that exists; the dtype is DOP_##type. */
#define DOP_INTEGER_FOLDS_OF(X, type) X(type, ADD) X(type, MUL) X(type, MAX)
#define DOP_FLOAT_FOLDS_OF(X, type) DOP_INTEGER_FOLDS_OF(X, type) X(type, DIV)
#define DOP_FOLDS_BY(type, X, folds_of) folds_of(X, type)
#define DOP_FOLDS(X)                                        \
  DOP_UNSIGNED_TYPES(DOP_FOLDS_BY, X, DOP_INTEGER_FOLDS_OF) \
  DOP_FLOAT_TYPES(DOP_FOLDS_BY, X, DOP_FLOAT_FOLDS_OF)
/* The terms that a sum takes into elements of twice their width. */
#define DOP_WIDENED_TYPES(X, ...) DOP_HALF_TYPES(X, __VA_ARGS__) X(F32, __VA_ARGS__)
DOP_INLINE dop_dtype dop_wider_type(dop_dtype terms) {
  return dop_is_half(terms) ? DOP_F32 : terms == DOP_F32 ? DOP_F64 : 0;
}

/* A case label for a pair. */
#define DOP_FOLD_CASE(type, fold) ((type) << 2 | (uint32_t)(fold))

typedef struct dop_reduction {
  dop_dtype type; /* a float dtype, or the unsigned one of the element's width */
  dop_fold fold;
  bool include_self;
  bool mean;    /* the total is an f64, which is divided by the number of terms and rounded once */
  bool to_bool; /* store dest != 0 */
  bool ordered; /* the order of the terms can change the result */
  /* 0, or for a sum of narrower terms, one of DOP_WIDENED_TYPES. Each is widened exactly. */
  dop_dtype term_type;
  /* Bits of one element. Folding a term into the identity gives that term. */
  uint64_t term_mask;
  uint64_t dest_mask;
  uint64_t identity;
} dop_reduction;

/* For a reduction other than none that the dtype has. */
dop_reduction dop_reduction_of(dop_dtype dtype, dop_reduce reduce, bool include_self);

DOP_END_C

#endif
