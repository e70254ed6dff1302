/* What the context fuzzer keeps through one input. */
#ifndef FUZZ_CALLER_H
#define FUZZ_CALLER_H

#include <string.h>

#include "operands.h"

enum { MAX_INPUTS = 70, MAX_OUTPUTS = 70, MAX_ALLOCATION = 32 << 20 };

typedef struct caller {
  choices *c;
  dop_error error;
  dop_engine *engine;
  dop_queue *serial, *pooled;
  const dop_schema *schema;
  dop_context *context;
  int32_t allocations_to_failure; /* 0: none fails */
  bool may_be_relaxed;
  int64_t pool[EXTENT_POOL];
  /* The inputs, then the outputs. Each count only grows until they are unset, as the context's
   * does. */
  operand operands[MAX_INPUTS + MAX_OUTPUTS];
  int32_t input_count, output_count;
  int32_t host[MAX_OUTPUTS]; /* the input in whose block each output lies, or -1 */
} caller;

/* Passes on the status of a call that was given &k->error, which a failure must have filled. */
static inline dop_status checked(const caller *k, dop_status status) {
  if (status != DOP_OK) {
    REQUIRE(k->error.status == status);
    REQUIRE(k->error.message[0] && memchr(k->error.message, 0, sizeof k->error.message));
  }
  return status;
}

static inline void *allocate_exactly(size_t bytes, size_t alignment) {
  void *memory = NULL;
  REQUIRE(posix_memalign(&memory, alignment < 8 ? 8 : alignment, bytes) == 0);
  return memory;
}

/* Mostly by its own name, and to a value of its type. */
void set_attribute(caller *k, const dop_attribute_schema *attribute);

/* Sets the first `count` operands on the context, inputs first. */
void set_operands(caller *k, int32_t count);
/* Infers, chooses outputs to match, prepares, and runs if it can. */
void try_call(caller *k);

#endif
