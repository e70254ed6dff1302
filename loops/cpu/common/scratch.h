/* Scratch memory: the run's workspace, or the stack when little is needed. */
#ifndef DOP_LOOPS_CPU_COMMON_SCRATCH_H
#define DOP_LOOPS_CPU_COMMON_SCRATCH_H

#include "loops/cpu/tuning.h"
#include "runtime/base.h"

typedef struct dop_stack_scratch {
  _Alignas(DOP_CPU_LINE_BYTES) char bytes[DOP_CPU_STACK_BYTES];
} dop_stack_scratch;

static inline void dop_reserve_scratch(dop_node *node, size_t bytes) {
  if (bytes > DOP_CPU_STACK_BYTES && bytes > node->workspace_bytes) node->workspace_bytes = bytes;
}

static inline char *dop_scratch_of(const dop_launch *launch, dop_stack_scratch *stack) {
  return launch->node->workspace_bytes > 0 ? launch->workspace : stack->bytes;
}

#endif
