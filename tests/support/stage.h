/* A call's operands on a device, among guard bytes; running it, and judging every byte after. */
#ifndef TESTS_SUPPORT_STAGE_H
#define TESTS_SUPPORT_STAGE_H

#include "support/call.h"
#include "support/rig.h"

typedef enum calling { ONE_SHOT, BY_PLAN } calling;
static inline const char *calling_name(calling way) {
  return way == BY_PLAN ? "by plan" : "one-shot";
}

typedef struct placement {
  /* Each operand and the workspace in an allocation of its own, with no guards to hide a stray
   * read from a sanitizer. */
  bool separate;
  /* If not 0, operand `far_operand` gets this stride on its first axis. See can_go_far. */
  int64_t far_stride;
  int far_operand;
  int poison; /* the byte that fills the workspace */
} placement;

typedef struct stage {
  rig *rig;
  const call *call;
  /* Images of the arena: the operands' spans at `offsets`, between guards. */
  size_t bytes;
  size_t *offsets;
  unsigned char *before;
  unsigned char *expected;
  unsigned char *after;

  placement placement;
  unsigned char **spans; /* on the device */
  void **data;           /* each operand's element [0, ..., 0] there */
  dop_context *context;
  dop_plan *plan;
  unsigned char *workspace;
  size_t workspace_bytes;

  uint64_t paths; /* that the last launch ran */
  char complaint[1400];
} stage;

/* Puts the operands on the device and into a new context. */
stage open_stage(rig *r, const call *c);
void close_stage(stage *s);
/* Puts the operands there afresh, and drops the plan. False if the device has no room. */
bool place(stage *s, placement where);
/* Changes to a call of the same layouts, whose data goes to the same addresses. */
void reload(stage *s, const call *c);
/* Whether the operand's first axis is its outermost, and short enough to copy slice by slice. */
bool can_go_far(const array *a);
dop_tensor staged_tensor(const stage *s, int operand);
/* As an input or an output of the context, by its number among the operands. */
void set_operand(const stage *s, int operand, const dop_tensor *tensor);
/* Drops the context and the plan. */
void unbind(stage *s);
/* Sets the call's attributes and operands on the context. */
void describe_call(const stage *s);
/* Makes a new context, and describes the call on it. */
dop_status bind_call(stage *s, dop_error *error);

/* Makes the plan and a guarded workspace of exactly its size. */
dop_status prepare(stage *s, dop_error *error);
/* The part of that which follows from the plan. */
void give_workspace(stage *s);
/* BY_PLAN prepares if there is no plan. It does not wait. */
dop_status launch(stage *s, calling way, dop_error *error);

/* These return false with `complaint` set. `judge` takes the launch's status and error, waits, and
 * compares the outcome and every byte with the call's. */
bool judge(stage *s, dop_status status, dop_error *error);
bool launch_and_judge(stage *s, calling way);
bool is_untouched(stage *s);
/* Whether a launch fails with that status, names the op and the word, and writes nothing. */
bool is_refused(stage *s, calling way, dop_status status, const char *word);
bool complain(stage *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
