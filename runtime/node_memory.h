/* The part of a node that every layer may use: memory that lives as long as it does. */
#ifndef DOP_RUNTIME_NODE_MEMORY_H
#define DOP_RUNTIME_NODE_MEMORY_H

#include "runtime/arena.h"

/* Every dop_node is the start of one. */
typedef struct dop_node_memory {
  dop_node node;
  dop_arena arena;
  bool takes_workspace_itself; /* in a call by name, where the queue offers it */
} dop_node_memory;

static inline dop_runtime *dop_node_runtime(const dop_node *node) {
  return ((const dop_node_memory *)node)->arena.runtime;
}

#endif
