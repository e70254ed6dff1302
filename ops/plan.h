/* A prepared node, with what each run needs to check its pointers. */
#ifndef DOP_OPS_PLAN_H
#define DOP_OPS_PLAN_H

#include "ops/node.h"
#include "shape/overlap.h"

typedef struct dop_footprint {
  int64_t low;  /* its lowest byte, from element [0, ..., 0] */
  size_t bytes; /* from there to its highest; 0 if it is empty */
  uint32_t misalignment_mask;
  uint32_t may_equal; /* bit i: an output that may be exactly input i, and has its layout */
} dop_footprint;

struct dop_plan {
  dop_cache_entry entry;
  dop_owned_node *owned;
  dop_footprint footprints[]; /* the inputs', then the outputs' */
};

/* Gives a reference to the cached plan, which it makes if there is none. */
dop_status dop_plan_acquire(dop_engine *engine, const dop_registered_op *op, dop_key signature,
                            dop_plan **plan, dop_error *error);

/* Checks the operands' addresses for null, alignment and overlap. Errors do not yet name the op. */
dop_status dop_check_addresses(const dop_plan *plan, const dop_launch *launch, dop_error *error);

/* dop_plan_run with the queue's scratch as workspace, and as many operands as the plan has. */
dop_status dop_plan_run_once(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                             void *const *outputs, dop_error *error);

#endif
