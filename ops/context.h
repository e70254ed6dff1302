/* A context keeps each attribute and operand as its words of a signature. */
#ifndef DOP_OPS_CONTEXT_H
#define DOP_OPS_CONTEXT_H

#include "ops/plan.h"

/* A usual call fits in the context itself, which then takes one allocation. */
#define DOP_INLINE_OPERANDS 4
#define DOP_INLINE_WORDS 64

/* Some words of the context's pool. A count of 0 is unset. */
typedef struct dop_span {
  uint32_t start;
  uint32_t count;
  uint32_t capacity;
} dop_span;

typedef struct dop_words {
  int64_t *words;
  size_t count;
  size_t capacity;
  int64_t inline_words[DOP_INLINE_WORDS];
} dop_words;

typedef struct dop_operands {
  void **data;
  dop_span *spans;
  int32_t count;   /* one past the last that is set */
  int32_t spanned; /* so many spans are valid, and keep their room when they are unset */
  int32_t capacity;
  int32_t wanted; /* one past the last whose setter failed */
  void *inline_data[DOP_INLINE_OPERANDS];
  dop_span inline_spans[DOP_INLINE_OPERANDS];
} dop_operands;

#define DOP_UNMENDABLE ((uint64_t)1 << 63)

struct dop_context {
  dop_engine *engine;
  const dop_registered_op *op;
  dop_plan *plan;           /* of the last run */
  dop_owned_node *inferred; /* of the last inference */
  uint64_t given;           /* a bit for each attribute, and DOP_LIMIT_IS_GIVEN */
  uint64_t spanned; /* a bit for each attribute whose span is valid, though it may be unset */
  uint64_t refused; /* a bit for each attribute whose last setter failed, and DOP_UNMENDABLE */
  size_t workspace_limit; /* if it is given */
  bool has_grown;         /* it may hold more memory than at the last reset */
  dop_operands inputs;
  dop_operands outputs;
  dop_words pool;
  dop_words signature;
  dop_error kept;       /* only the status is valid while that is DOP_OK */
  dop_error unmendable; /* the first refusal of something that the op does not have */
  dop_span attributes[DOP_MOST_DECLARED];
};

/* Makes room for `count` more words, keeping those there are. */
dop_status dop_words_grow(dop_context *context, dop_words *words, size_t count, dop_error *error);

#endif
