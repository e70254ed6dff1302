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
  dop_tracer *tracer;
  dop_footprint footprints[]; /* the inputs', then the outputs' */
};

/* Gives a reference to the cached plan, which it makes if there is none. */
dop_status dop_plan_acquire(dop_engine *engine, const dop_registered_op *op, dop_key signature,
                            dop_plan **plan, dop_error *error);

/* Checks the operands' addresses for null, alignment and overlap. Errors do not yet name the op. */
dop_status dop_check_addresses(const dop_plan *plan, const dop_launch *launch, dop_error *error);

/* A range from 1 up to half of memory is not null, and has not wrapped. */
DOP_INLINE bool dop_address_is_plain(const dop_footprint *footprint, uintptr_t address,
                                     const dop_launch *launch) {
  const uintptr_t low = address + (uintptr_t)footprint->low;
  const size_t workspace_bytes = launch->node->workspace_bytes;
  if (DOP_UNLIKELY(workspace_bytes > 0) && launch->workspace &&
      dop_ranges_touch(low, footprint->bytes, (uintptr_t)launch->workspace, workspace_bytes)) {
    return false;
  }
  return ((low - 1) | (address - 1)) <= UINTPTR_MAX / 2 &&
         (address & footprint->misalignment_mask) == 0;
}

/* The usual answer of dop_check_addresses, at a fraction of its cost: true if there is one output,
 * and every operand is plainly fine and clear of it and of the workspace. */
DOP_INLINE bool dop_addresses_are_plain(const dop_plan *plan, const dop_launch *launch) {
  const dop_node *node = launch->node;
  if (node->output_count != 1) return false;
  const dop_footprint *out = &plan->footprints[node->input_count];
  const uintptr_t out_address = (uintptr_t)launch->outputs[0];
  const uintptr_t out_low = out_address + (uintptr_t)out->low;
  for (int32_t i = 0; i < node->input_count; i++) {
    const dop_footprint *own = &plan->footprints[i];
    const uintptr_t address = (uintptr_t)launch->inputs[i];
    if (DOP_UNLIKELY(!dop_address_is_plain(own, address, launch))) return false;
    const bool touches =
        dop_ranges_touch(address + (uintptr_t)own->low, own->bytes, out_low, out->bytes);
    if (DOP_UNLIKELY(touches) &&
        (address != out_address || i >= DOP_MOST_DECLARED || !(out->may_equal >> i & 1))) {
      return false;
    }
  }
  return dop_address_is_plain(out, out_address, launch);
}

/* dop_plan_run with the queue's scratch as workspace, and as many operands as the plan has. */
dop_status dop_plan_run_once(const dop_plan *plan, dop_queue *queue, const void *const *inputs,
                             void *const *outputs, dop_error *error);

#endif
