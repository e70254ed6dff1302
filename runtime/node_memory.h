/* The part of a node that every layer may use: memory that lives as long as it does. */
#ifndef DOP_RUNTIME_NODE_MEMORY_H
#define DOP_RUNTIME_NODE_MEMORY_H

#include "runtime/arena.h"

/* What a built-in op's CPU helper may spare the engine. */
typedef struct dop_cpu_habits {
  bool takes_workspace_itself; /* in a call by name, where the queue offers it */
  bool only_moves;             /* it computes with no floats, so their mode is nothing to it */
} dop_cpu_habits;

/* Every dop_node is the start of one. */
typedef struct dop_node_memory {
  dop_node node;
  dop_arena arena;
  dop_cpu_habits habits;
} dop_node_memory;

static inline dop_cpu_habits *dop_habits_of(dop_node *node) {
  return &((dop_node_memory *)node)->habits;
}

static inline dop_runtime *dop_node_runtime(const dop_node *node) {
  return ((const dop_node_memory *)node)->arena.runtime;
}

#endif
