#include "plans.h"

#include <declops/op.h>
#include <stdlib.h>

/* Holds the key and the outputs' shapes, and no plan yet. NULL if there is no memory. */
static node_plan *record_shapes(const node_spec *node, const operand *inputs,
                                const dop_tensor *outputs, int32_t output_count) {
  const size_t output_rank = (size_t)outputs[0].rank;
  size_t words = output_rank * (size_t)output_count;
  for (int32_t i = 0; i < operand_count(node); i++) words += 1 + inputs[i].rank;
  node_plan *plan = malloc(sizeof *plan + words * sizeof *plan->key);
  if (plan == NULL) return NULL;

  int64_t *word = plan->key;
  for (int32_t i = 0; i < operand_count(node); i++) {
    *word++ = (int64_t)inputs[i].rank;
    for (size_t d = 0; d < inputs[i].rank; d++) *word++ = inputs[i].shape[d];
  }
  plan->output_rank = output_rank;
  plan->output_shapes = word;
  for (int32_t i = 0; i < output_count; i++) {
    for (size_t d = 0; d < output_rank; d++) *word++ = outputs[i].shape[d];
  }
  return plan;
}

/* NULL, with `error` set, on failure. */
static node_plan *prepare_in(dop_context *context, const node_spec *node, const operand *inputs,
                             dop_error *error) {
  lowered call;
  const dop_tensor *outputs = NULL;
  int32_t output_count = 0;
  if (node_lower(node, inputs, context, &call, error) != DOP_OK ||
      dop_context_infer(context, &outputs, &output_count, error) != DOP_OK) {
    return NULL;
  }
  const dop_tensor reshaped = {.rank = call.rank, .shape = call.shape};
  node_plan *plan = call.is_reshaped ? record_shapes(node, inputs, &reshaped, 1)
                                     : record_shapes(node, inputs, outputs, output_count);
  if (plan == NULL) {
    dop_error_set(error, DOP_ERROR_MEMORY, "out of memory");
    return NULL;
  }
  if (dop_context_prepare(context, &plan->plan, error) != DOP_OK) {
    free(plan);
    return NULL;
  }
  plan->workspace_bytes = dop_plan_workspace_bytes(plan->plan);
  plan->inputs = call.inputs;
  return plan;
}

OrtStatus *node_plan_create(const node_spec *node, const operand *inputs, size_t workspace_limit,
                            node_plan **plan) {
  dop_error error;
  dop_context *context = NULL;
  TRY(host_status(dop_context_create(node->engine, node->onnx->op, &context, &error), &error));
  dop_context_set_workspace_limit(context, workspace_limit);
  *plan = prepare_in(context, node, inputs, &error);
  dop_context_destroy(context);
  return *plan != NULL ? NULL : host_status(error.status, &error);
}

void node_plan_destroy(node_plan *plan) {
  if (plan != NULL) dop_plan_destroy(plan->plan);
  free(plan);
}

OrtStatus *plan_cache_choose(plan_cache *cache, const node_spec *node, const operand *inputs,
                             const node_plan **plan) {
  node_plan **plans = cache->plans;
  node_plan *found = NULL;
  int place = 0;
  for (; place < PLANS_PER_NODE && plans[place] != NULL; place++) {
    if (plan_matches(plans[place], inputs, operand_count(node))) {
      found = plans[place];
      break;
    }
  }
  if (found == NULL) {
    TRY(node_plan_create(node, inputs, SIZE_MAX, &found));
    if (place == PLANS_PER_NODE) node_plan_destroy(plans[--place]);
  }
  for (; place > 0; place--) plans[place] = plans[place - 1];
  *plan = plans[0] = found;
  return NULL;
}

void plan_cache_clear(plan_cache *cache) {
  for (int i = 0; i < PLANS_PER_NODE; i++) node_plan_destroy(cache->plans[i]);
  *cache = (plan_cache){0};
}
