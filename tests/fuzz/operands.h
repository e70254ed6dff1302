/* Tensors for the context fuzzer. Most fit their op, so that kernels are reached, but any part of
 * one may be anything at all. */
#ifndef FUZZ_OPERANDS_H
#define FUZZ_OPERANDS_H

#include "choices.h"

enum { MAX_AXES = DOP_MAX_RANK + 2, EXTENT_POOL = 3 };

typedef struct operand {
  dop_dtype dtype;
  dop_device device;
  int32_t rank;
  bool has_strides;
  int64_t shape[MAX_AXES];
  int64_t strides[MAX_AXES];
  /* Once it is backed: a block that holds its elements and not a byte more. */
  uint8_t *block;
  size_t block_bytes;
  size_t origin; /* where element [0, ..., 0] lies in the block */
} operand;

/* A call's extents come from a small pool, so that its operands often agree. */
void choose_extents(choices *c, int64_t *pool);

/* Chooses inputs[position], after those before it. */
void choose_input(choices *c, const dop_operand_schema *schema, const int64_t *pool,
                  operand *inputs, int32_t position);
void choose_output(choices *c, const dop_tensor *inferred, operand *output);

dop_tensor tensor_of(const operand *o);

/* Sets block_bytes and origin. False if the operand is malformed, or too large to run on. */
bool measure_operand(operand *o);
/* Fills the block with noise, or an index with values that are mostly in range. */
void fill_operand(choices *c, const int64_t *pool, const operand *o);

#endif
