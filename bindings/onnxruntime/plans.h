/* The plans of one node, by input shapes. A cache serves one run at a time, so it has no lock. */
#ifndef DECLOPS_ONNXRUNTIME_PLANS_H
#define DECLOPS_ONNXRUNTIME_PLANS_H

#include "lowering.h"

#define PLANS_PER_NODE 16

typedef struct node_plan {
  dop_plan *plan;
  size_t workspace_bytes;
  wiring inputs;
  size_t output_rank;
  const int64_t *output_shapes; /* one after another, behind the key */
  int64_t key[];                /* each operand's rank, then its shape */
} node_plan;

OrtStatus *node_plan_create(const node_spec *node, const operand *inputs, size_t workspace_limit,
                            node_plan **plan);
void node_plan_destroy(node_plan *plan);

/* Zeroed is empty. */
typedef struct plan_cache {
  node_plan *plans[PLANS_PER_NODE]; /* the most recently used first */
} plan_cache;

HOT bool plan_matches(const node_plan *plan, const operand *inputs, int32_t count) {
  const int64_t *key = plan->key;
  for (const operand *x = inputs; x < inputs + count; x++) {
    if (*key++ != (int64_t)x->rank) return false;
    for (size_t d = 0; d < x->rank; d++) {
      if (*key++ != x->shape[d]) return false;
    }
  }
  return true;
}

/* Finds or prepares the plan, and makes it the cache's first. */
OrtStatus *plan_cache_choose(plan_cache *cache, const node_spec *node, const operand *inputs,
                             const node_plan **plan);
void plan_cache_clear(plan_cache *cache);

#endif
