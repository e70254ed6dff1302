#include "runtime/cache.h"

#include "runtime/fork.h"

#define BYTES_PER_BUCKET 2048
#define MOST_BUCKETS 65536

struct dop_cache {
  dop_finalizer finalizer;
  dop_runtime *runtime;
  dop_lock lock;
  uint64_t epoch;
  dop_cache_stats stats;
  dop_cache_entry *newest;
  dop_cache_entry *oldest;
  size_t bucket_count;
  dop_cache_entry *buckets[];
};

static void free_cache(dop_finalizer *finalizer) {
  dop_cache *cache = (dop_cache *)finalizer;
  dop_free(cache->runtime, cache);
}

static void start_empty(dop_cache *cache) {
  memset(cache->buckets, 0, cache->bucket_count * sizeof(dop_cache_entry *));
  cache->newest = cache->oldest = NULL;
  cache->stats.entries = cache->stats.bytes = 0;
  cache->epoch++;
}

dop_status dop_cache_create(dop_runtime *runtime, size_t limit_bytes, dop_cache **cache,
                            dop_error *error) {
  size_t buckets = 16;
  while (buckets < MOST_BUCKETS && buckets * BYTES_PER_BUCKET < limit_bytes) buckets *= 2;
  dop_cache *made =
      dop_allocate(runtime, sizeof *made + buckets * sizeof(dop_cache_entry *), error);
  if (!made) return DOP_ERROR_MEMORY;
  *made = (dop_cache){.finalizer.run = free_cache,
                      .runtime = runtime,
                      .stats = {.struct_size = sizeof made->stats, .limit_bytes = limit_bytes},
                      .bucket_count = buckets};
  start_empty(made);
  dop_runtime_add_finalizer(runtime, &made->finalizer);
  *cache = made;
  return DOP_OK;
}

dop_runtime *dop_cache_runtime(const dop_cache *cache) { return cache->runtime; }

static void lock(dop_cache *cache) {
  /* A fork in mid-change leaves links that cannot be followed, so the child abandons them. */
  if (!dop_lock_acquire(&cache->lock)) start_empty(cache);
}

uint64_t dop_key_hash(dop_key key) {
  /* Each word is mixed on its own, so the multiplications overlap. */
  uint64_t hash = 0;
  uint64_t salt = 0;
  for (size_t i = 0; i < key.count; i++) {
    salt += 0x9e3779b97f4a7c15ULL;
    const uint64_t mixed = ((uint64_t)key.words[i] ^ salt) * 0xff51afd7ed558ccdULL;
    hash += mixed ^ mixed >> 29;
  }
  return hash ^ hash >> 32;
}

static dop_cache_entry **bucket_of(dop_cache *cache, uint64_t hash) {
  return &cache->buckets[hash & (cache->bucket_count - 1)];
}

static void unlink_from_order(dop_cache *cache, dop_cache_entry *entry) {
  *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
  *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
}

static void link_as_newest(dop_cache *cache, dop_cache_entry *entry) {
  entry->newer = NULL;
  entry->older = cache->newest;
  *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
  cache->newest = entry;
}

static dop_cache_entry *take(dop_cache *cache, dop_key key, uint64_t hash) {
  dop_cache_entry *entry = *bucket_of(cache, hash);
  while (entry && !(entry->hash == hash && dop_keys_equal(entry->key, key))) {
    entry = entry->next_in_bucket;
  }
  if (!entry) return NULL;
  unlink_from_order(cache, entry);
  link_as_newest(cache, entry);
  dop_cache_entry_retain(entry);
  return entry;
}

/* Moves the entry to a list, to be released once the lock is. */
static void evict(dop_cache *cache, dop_cache_entry *entry, dop_cache_entry **evicted) {
  dop_cache_entry **link = bucket_of(cache, entry->hash);
  while (*link != entry) link = &(*link)->next_in_bucket;
  *link = entry->next_in_bucket;
  unlink_from_order(cache, entry);
  entry->epoch = 0;
  entry->next_in_bucket = *evicted;
  *evicted = entry;
  cache->stats.bytes -= entry->bytes;
  cache->stats.entries--;
  cache->stats.evictions++;
}

/* `grown`, if it is too large by itself, goes first rather than push all others out. */
static void shrink_and_unlock(dop_cache *cache, uint64_t limit, dop_cache_entry *grown) {
  dop_cache_entry *evicted = NULL;
  if (grown && grown->bytes > limit) evict(cache, grown, &evicted);
  while (cache->oldest && cache->stats.bytes > limit) evict(cache, cache->oldest, &evicted);
  dop_lock_release(&cache->lock);
  while (evicted) {
    dop_cache_entry *entry = evicted;
    evicted = entry->next_in_bucket;
    dop_cache_entry_release(entry);
  }
}

void dop_cache_clear(dop_cache *cache) {
  lock(cache);
  shrink_and_unlock(cache, 0, NULL);
}

dop_cache_stats dop_cache_read_stats(dop_cache *cache) {
  lock(cache);
  const dop_cache_stats stats = cache->stats;
  dop_lock_release(&cache->lock);
  return stats;
}

dop_cache_entry *dop_cache_find(dop_cache *cache, dop_key key, uint64_t hash) {
  lock(cache);
  dop_cache_entry *entry = take(cache, key, hash);
  ++*(entry ? &cache->stats.hits : &cache->stats.misses);
  dop_lock_release(&cache->lock);
  return entry;
}

dop_cache_entry *dop_cache_insert(dop_cache *cache, dop_cache_entry *entry, uint64_t hash) {
  entry->hash = hash;
  lock(cache);
  dop_cache_entry *rival = take(cache, entry->key, entry->hash);
  if (rival) {
    dop_lock_release(&cache->lock);
    entry->destroy(entry);
    return rival;
  }
  atomic_init(&entry->references, 2);
  entry->epoch = cache->epoch;
  dop_cache_entry **bucket = bucket_of(cache, entry->hash);
  entry->next_in_bucket = *bucket;
  *bucket = entry;
  link_as_newest(cache, entry);
  cache->stats.bytes += entry->bytes;
  cache->stats.entries++;
  shrink_and_unlock(cache, cache->stats.limit_bytes, entry);
  return entry;
}

void dop_cache_charge(dop_cache *cache, dop_cache_entry *entry, size_t bytes) {
  lock(cache);
  const bool cached = entry->epoch == cache->epoch;
  entry->bytes += bytes;
  if (cached) cache->stats.bytes += bytes;
  shrink_and_unlock(cache, cache->stats.limit_bytes, cached ? entry : NULL);
}

size_t dop_cache_entry_bytes(dop_cache *cache, const dop_cache_entry *entry) {
  lock(cache);
  const size_t bytes = entry->bytes;
  dop_lock_release(&cache->lock);
  return bytes;
}

void dop_cache_entry_retain(dop_cache_entry *entry) {
  atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
}

void dop_cache_entry_release(dop_cache_entry *entry) {
  if (atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1) {
    entry->destroy(entry);
  }
}
