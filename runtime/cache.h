/* A thread-safe cache of reference-counted entries, bounded in bytes. The least recently used go
 * first, and an evicted entry lives on for whoever holds it. */
#ifndef DOP_RUNTIME_CACHE_H
#define DOP_RUNTIME_CACHE_H

#include <stdatomic.h>

#include "runtime/runtime.h"

typedef struct dop_key {
  const int64_t *words;
  size_t count;
} dop_key;

/* Embedded in what is cached. The maker fills the first three fields. */
typedef struct dop_cache_entry {
  dop_key key;
  size_t bytes;
  void (*destroy)(struct dop_cache_entry *self);

  atomic_size_t references;
  uint64_t hash;
  uint64_t epoch; /* the cache's own while it is cached there, else 0 */
  struct dop_cache_entry *next_in_bucket;
  struct dop_cache_entry *newer;
  struct dop_cache_entry *older;
} dop_cache_entry;

typedef struct dop_cache dop_cache;

/* The cache lives as long as the runtime. Entries hold the runtime, so its owner must clear it. */
dop_status dop_cache_create(dop_runtime *runtime, size_t limit_bytes, dop_cache **cache,
                            dop_error *error);
void dop_cache_clear(dop_cache *cache);
dop_runtime *dop_cache_runtime(const dop_cache *cache);
dop_cache_stats dop_cache_read_stats(dop_cache *cache);

uint64_t dop_key_hash(dop_key key);
/* These two take that hash, and return a reference. `insert` takes a new entry, and may give an
 * equal one instead. */
dop_cache_entry *dop_cache_find(dop_cache *cache, dop_key key, uint64_t hash);
dop_cache_entry *dop_cache_insert(dop_cache *cache, dop_cache_entry *entry, uint64_t hash);
/* Counts memory that an entry has taken on since it was inserted. */
void dop_cache_charge(dop_cache *cache, dop_cache_entry *entry, size_t bytes);

size_t dop_cache_entry_bytes(dop_cache *cache, const dop_cache_entry *entry);
void dop_cache_entry_retain(dop_cache_entry *entry);
void dop_cache_entry_release(dop_cache_entry *entry);

static inline bool dop_keys_equal(dop_key a, dop_key b) {
  return a.count == b.count && memcmp(a.words, b.words, a.count * sizeof *a.words) == 0;
}

#endif
