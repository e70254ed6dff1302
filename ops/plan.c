#include "ops/plan.h"

static void destroy_plan(dop_cache_entry *entry) { dop_node_destroy(((dop_plan *)entry)->owned); }

static dop_footprint footprint_of(const dop_owned_node *owned, const dop_tensor *layout) {
  const dop_reach reach = dop_reach_of(layout);
  const int32_t alignment = dop_takes_any_address(owned) ? 1 : dop_alignment(layout->dtype);
  return (dop_footprint){reach.low, (size_t)(reach.high - reach.low), (uint32_t)alignment - 1, 0};
}

static uint32_t inputs_it_may_equal(const dop_node *node, int32_t output) {
  uint32_t inputs = dop_operand_at(dop_operands_of(node->schema, true), output)->in_place_inputs;
  for (int32_t i = 0; i < DOP_MOST_DECLARED && inputs >> i; i++) {
    if (i >= node->input_count || !dop_same_layout(&node->inputs[i], &node->outputs[output])) {
      inputs &= ~(1U << i);
    }
  }
  return inputs;
}

static dop_status finish_plan(dop_owned_node *owned, dop_plan **plan, dop_error *error) {
  dop_node *node = &owned->node;
  DOP_TRY(dop_node_prepare(owned, error));
  const size_t operands = (size_t)node->input_count + (size_t)node->output_count;
  dop_plan *made = dop_node_allocate(node, sizeof *made + operands * sizeof(dop_footprint), error);
  if (!made) return DOP_ERROR_MEMORY;
  made->entry.key = owned->signature;
  made->entry.bytes = dop_node_bytes(owned);
  made->entry.destroy = destroy_plan;
  made->owned = owned;
  for (int32_t i = 0; i < node->input_count; i++) {
    made->footprints[i] = footprint_of(owned, &node->inputs[i]);
  }
  for (int32_t i = 0; i < node->output_count; i++) {
    dop_footprint *footprint = &made->footprints[node->input_count + i];
    *footprint = footprint_of(owned, &node->outputs[i]);
    footprint->may_equal = inputs_it_may_equal(node, i);
  }
  *plan = made;
  return DOP_OK;
}

dop_status dop_plan_acquire(dop_engine *engine, const dop_registered_op *op, dop_key signature,
                            dop_plan **plan, dop_error *error) {
  const uint64_t hash = dop_key_hash(signature);
  *plan = (dop_plan *)dop_cache_find(engine->plans, signature, hash);
  if (*plan) return DOP_OK;
  dop_error cause;
  cause.status = DOP_OK;
  dop_owned_node *owned = NULL;
  dop_plan *made = NULL;
  dop_status status = dop_node_infer(engine, op, signature, &owned, &cause);
  if (status == DOP_OK) status = finish_plan(owned, &made, &cause);
  if (status != DOP_OK) {
    dop_node_destroy(owned);
    return dop_error_from_op(error, op->schema.name, status, &cause);
  }
  made->tracer = engine->tracer;
  *plan = (dop_plan *)dop_cache_insert(engine->plans, &made->entry, hash);
  return DOP_OK;
}

void dop_plan_destroy(dop_plan *plan) {
  if (plan) dop_cache_entry_release(&plan->entry);
}

size_t dop_plan_workspace_bytes(const dop_plan *plan) {
  return plan ? plan->owned->node.workspace_bytes : 0;
}
