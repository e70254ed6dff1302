/* Host memory that is taken piece by piece and freed all at once. */
#ifndef DOP_RUNTIME_ARENA_H
#define DOP_RUNTIME_ARENA_H

#include "runtime/runtime.h"

/* Starts as {runtime}. */
typedef struct dop_arena {
  dop_runtime *runtime;
  struct dop_arena_block *blocks;
  size_t bytes; /* taken from the allocator */
} dop_arena;

/* Zeroed; NULL, with `error` set, on failure. */
void *dop_arena_allocate(dop_arena *arena, size_t count, size_t item_bytes, dop_error *error);
void *dop_arena_copy(dop_arena *arena, const void *items, size_t count, size_t item_bytes,
                     dop_error *error);
/* The arena itself may lie in the memory that this frees. */
void dop_arena_free(dop_arena *arena);

#endif
