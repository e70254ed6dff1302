#include "shape/tad.h"

#include "runtime/cuda.h"
#include "runtime/device.h"
#include "shape/shape_info.h"

typedef struct offset_table {
  struct offset_table *next;
  dop_device device;
  void *offsets;
} offset_table;

typedef struct cached_pack {
  dop_cache_entry entry;
  dop_tad_pack pack;
  dop_cache *cache;
  _Atomic(offset_table *) tables;
  int64_t words[]; /* the key, the TAD's shapeInfo, the remaining extents and strides */
} cached_pack;

static cached_pack *owner_of(const dop_tad_pack *pack) {
  return (cached_pack *)((char *)pack - offsetof(cached_pack, pack));
}

static void free_table(dop_runtime *runtime, offset_table *table) {
  dop_free_on(runtime, table->device, table->offsets);
  dop_free(runtime, table);
}

static void destroy_pack(dop_cache_entry *entry) {
  cached_pack *owner = (cached_pack *)entry;
  dop_runtime *runtime = dop_cache_runtime(owner->cache);
  for (offset_table *next = atomic_load(&owner->tables); next;) {
    offset_table *table = next;
    next = table->next;
    free_table(runtime, table);
  }
  dop_free(runtime, owner);
  dop_runtime_release(runtime);
}

/* The key is the axes, then the shapeInfo. */
static cached_pack *make_pack(dop_cache *cache, dop_key key, dop_error *error) {
  const dop_axes axes = (dop_axes)key.words[0];
  const int64_t *whole = key.words + 1;
  const int32_t rank = __builtin_popcountll(axes);
  const int32_t remaining = dop_shape_info_rank(whole) - rank;
  const size_t info_words = dop_shape_info_words_at_rank(rank);
  const size_t bytes =
      sizeof(cached_pack) + (key.count + info_words + 2 * (size_t)remaining) * sizeof(int64_t);
  cached_pack *owner = dop_allocate(dop_cache_runtime(cache), bytes, error);
  if (!owner) return NULL;
  int64_t *info = owner->words + key.count;
  int64_t *rest = info + info_words;
  *owner = (cached_pack){
      .entry = {.key = {owner->words, key.count}, .bytes = bytes, .destroy = destroy_pack},
      .pack = {1, rank, remaining, info + 1, info + 1 + rank, rest, rest + remaining, info,
               info_words},
      .cache = cache};
  memcpy(owner->words, key.words, key.count * sizeof(int64_t));
  int64_t shape[DOP_MAX_RANK];
  int64_t strides[DOP_MAX_RANK];
  dop_tensor tad = {.dtype = dop_shape_info_dtype(whole), .shape = shape, .strides = strides};
  for (int32_t d = 0; d < dop_shape_info_rank(whole); d++) {
    const int64_t extent = dop_shape_info_shape(whole)[d];
    const int64_t stride = dop_shape_info_strides(whole)[d];
    if (axes >> d & 1) {
      shape[tad.rank] = extent;
      strides[tad.rank++] = stride;
    } else {
      rest[d - tad.rank] = extent;
      rest[d - tad.rank + remaining] = stride;
      owner->pack.count *= extent;
    }
  }
  dop_shape_info_fill(&tad, dop_shape_info_order(whole),
                      dop_shape_info_flags(whole) & DOP_SHAPE_INFO_BYTE_STRIDES, info);
  dop_runtime_retain(dop_cache_runtime(cache));
  return owner;
}

dop_status dop_tad_acquire(dop_cache *cache, const int64_t *shape_info, const int64_t *axes,
                           int32_t axis_count, const dop_tad_pack **pack, dop_error *error) {
  dop_axes spanned = 0;
  DOP_TRY(dop_resolve_axes(axes, axis_count, dop_shape_info_rank(shape_info), &spanned, error));
  int64_t words[1 + DOP_SHAPE_INFO_MAX_WORDS];
  const dop_key key = {words, 1 + dop_shape_info_words(shape_info)};
  words[0] = (int64_t)spanned;
  memcpy(words + 1, shape_info, (key.count - 1) * sizeof *words);
  const uint64_t hash = dop_key_hash(key);
  dop_cache_entry *entry = dop_cache_find(cache, key, hash);
  if (!entry) {
    cached_pack *made = make_pack(cache, key, error);
    if (!made) return DOP_ERROR_MEMORY;
    entry = dop_cache_insert(cache, &made->entry, hash);
  }
  *pack = &((cached_pack *)entry)->pack;
  return DOP_OK;
}

size_t dop_tad_pack_bytes(const dop_tad_pack *pack) {
  cached_pack *owner = owner_of(pack);
  return dop_cache_entry_bytes(owner->cache, &owner->entry);
}

void dop_tad_pack_release(const dop_tad_pack *pack) {
  if (pack) dop_cache_entry_release(&owner_of(pack)->entry);
}

int64_t dop_tad_pack_offset(const dop_tad_pack *pack, int64_t tad) {
  if (!pack || tad < 0 || tad >= pack->count || pack->remaining_rank == 0) return 0;
  int64_t offset = 0;
  for (int32_t d = pack->remaining_rank - 1; d > 0; d--) {
    offset += tad % pack->remaining_shape[d] * pack->remaining_strides[d];
    tad /= pack->remaining_shape[d];
  }
  return offset + tad * pack->remaining_strides[0];
}

/* Each dimension, from the innermost, repeats the table so far at its stride. */
static void list_offsets(const dop_tad_pack *pack, int64_t *offsets) {
  if (pack->count == 0) return;
  int64_t filled = 1;
  offsets[0] = 0;
  for (int32_t d = pack->remaining_rank - 1; d >= 0; d--) {
    const int64_t end = filled * pack->remaining_shape[d];
    for (int64_t i = filled; i < end; i++) {
      offsets[i] = offsets[i - filled] + pack->remaining_strides[d];
    }
    filled = end;
  }
}

static dop_status fill_table(dop_runtime *runtime, const dop_tad_pack *pack, size_t bytes,
                             offset_table *table, dop_error *error) {
  DOP_TRY(dop_allocate_on(runtime, table->device, bytes, &table->offsets, error));
  if (table->device.type == DOP_DEVICE_CPU) {
    list_offsets(pack, table->offsets);
    return DOP_OK;
  }
  int64_t *staged = dop_allocate(runtime, bytes, error);
  if (!staged) return DOP_ERROR_MEMORY;
  list_offsets(pack, staged);
  const dop_status status =
      dop_cuda_initialise(table->device.id, table->offsets, staged, bytes, error);
  dop_free(runtime, staged);
  return status;
}

static offset_table *find_table(offset_table *table, dop_device device) {
  while (table && !dop_devices_equal(table->device, device)) table = table->next;
  return table;
}

/* Threads may build a table at the same time. The first to add its own wins. */
static offset_table *add_table(cached_pack *owner, offset_table *table, size_t bytes) {
  table->next = atomic_load(&owner->tables);
  do {
    offset_table *rival = find_table(table->next, table->device);
    if (rival) {
      free_table(dop_cache_runtime(owner->cache), table);
      return rival;
    }
  } while (!atomic_compare_exchange_weak(&owner->tables, &table->next, table));
  dop_cache_charge(owner->cache, &owner->entry, sizeof *table + bytes);
  return table;
}

dop_status dop_tad_pack_offsets(const dop_tad_pack *pack, dop_device device,
                                const int64_t **offsets, dop_error *error) {
  DOP_REQUIRE(offsets, error);
  *offsets = NULL;
  DOP_REQUIRE(pack, error);
  cached_pack *owner = owner_of(pack);
  dop_runtime *runtime = dop_cache_runtime(owner->cache);
  device = dop_device_normalised(device);
  offset_table *table = find_table(atomic_load(&owner->tables), device);
  if (!table) {
    DOP_TRY(dop_device_check(device, error));
    const size_t bytes = (size_t)dop_min(pack->count, INT64_MAX / 8) * sizeof(int64_t);
    table = dop_allocate(runtime, sizeof *table, error);
    if (!table) return DOP_ERROR_MEMORY;
    *table = (offset_table){.device = device};
    const dop_status status = fill_table(runtime, pack, bytes, table, error);
    if (status != DOP_OK) {
      free_table(runtime, table);
      return status;
    }
    table = add_table(owner, table, bytes);
  }
  *offsets = table->offsets;
  return DOP_OK;
}
