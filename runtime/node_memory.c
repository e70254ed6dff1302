#include "runtime/node_memory.h"

void *dop_node_allocate(dop_node *node, size_t bytes, dop_error *error) {
  return dop_arena_allocate(&((dop_node_memory *)node)->arena, 1, bytes, error);
}
