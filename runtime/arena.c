#include "runtime/arena.h"

#include "runtime/error.h"

#define SMALLEST_BLOCK ((size_t)2048)

typedef struct dop_arena_block {
  struct dop_arena_block *next;
  size_t used;
  size_t capacity;
  _Alignas(max_align_t) char bytes[];
} block;

static block *add_block(dop_arena *arena, size_t bytes, dop_error *error) {
  const size_t usual = SMALLEST_BLOCK + arena->bytes / 4;
  const size_t capacity = bytes > usual ? bytes : usual;
  block *added = dop_allocate(arena->runtime, sizeof *added + capacity, error);
  if (!added) return NULL;
  /* A block that one request fills goes behind the one that still has room. */
  block **link = capacity == bytes && arena->blocks ? &arena->blocks->next : &arena->blocks;
  *added = (block){*link, 0, capacity};
  *link = added;
  arena->bytes += sizeof *added + capacity;
  return added;
}

void *dop_arena_allocate(dop_arena *arena, size_t count, size_t item_bytes, dop_error *error) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2) {
    dop_error_set(error, DOP_ERROR_MEMORY, "cannot allocate %zu times %zu bytes", count,
                  item_bytes);
    return NULL;
  }
  bytes = dop_round_up(bytes, _Alignof(max_align_t));
  block *open = arena->blocks;
  if (!open || open->capacity - open->used < bytes) open = add_block(arena, bytes, error);
  if (!open) return NULL;
  char *memory = open->bytes + open->used;
  open->used += bytes;
  return memset(memory, 0, bytes);
}

void *dop_arena_copy(dop_arena *arena, const void *items, size_t count, size_t item_bytes,
                     dop_error *error) {
  void *copy = dop_arena_allocate(arena, count, item_bytes, error);
  if (copy && count > 0) memcpy(copy, items, count * item_bytes);
  return copy;
}

void dop_arena_free(dop_arena *arena) {
  dop_runtime *runtime = arena->runtime;
  block *next = arena->blocks;
  *arena = (dop_arena){.runtime = runtime};
  while (next) {
    block *freed = next;
    next = freed->next;
    dop_free(runtime, freed);
  }
}
