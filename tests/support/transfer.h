/* Moving a stage's images to and from its device. */
#ifndef TESTS_SUPPORT_TRANSFER_H
#define TESTS_SUPPORT_TRANSFER_H

#include "support/stage.h"

enum { GUARD_BYTES = 256, WORKSPACE_GUARD = 0x3c };

/* The operand whose memory this one has: itself, unless it is in place. */
static inline int home_of(const call *c, int operand) {
  return operand >= c->input_count && c->in_place != NOT_IN_PLACE ? c->in_place : operand;
}

static inline bool is_far(const stage *s, int operand) {
  return s->placement.far_stride != 0 &&
         home_of(s->call, operand) == home_of(s->call, s->placement.far_operand);
}

/* The span of one position on the first axis. */
size_t slice_bytes(const array *a);
/* From `before`. */
void upload(stage *s);
/* To `after`. It waits. */
void download(stage *s);

#endif
